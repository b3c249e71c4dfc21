/* Bytes as pairs of hexadecimal digits. */
#ifndef BASE_HEX_BYTES_H
#define BASE_HEX_BYTES_H

#include "base/text.h"

/* @before goes in front of each pair. */
static inline void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size,
				  const char *before)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		text_string(text, before);
		text_bytes(text, (char[]){ digits[bytes[i] >> 4], digits[bytes[i] & 15] }, 2);
	}
}

#endif
