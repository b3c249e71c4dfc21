#include "base/hexdump.h"

static const char hex_digits[] = "0123456789abcdef";

void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size, const char *before)
{
	size_t length = size * (strlen(before) + 2);
	char *at = text_reserve(text, length);
	if (!at)
		return;

	for (size_t i = 0; i < size; i++) {
		for (const char *character = before; *character; character++)
			*at++ = *character;
		*at++ = hex_digits[bytes[i] >> 4];
		*at++ = hex_digits[bytes[i] & 15];
	}
	text->size += length;
}

void text_dump_columns(struct text *text, uint64_t offset, const uint8_t *bytes, size_t size)
{
	enum {
		INDENT = 3,
		AFTER_OFFSET = 3 + 3 * DUMP_LINE_BYTES,
		LONGEST = INDENT + 16 + AFTER_OFFSET
	};
	char *line = text_reserve(text, LONGEST);
	if (!line)
		return;
	memset(line, ' ', LONGEST);
	line[0] = '.';

	int digits = offset >> 32 ? 16 - __builtin_clzll(offset) / 4 : 8;
	char *at = line + INDENT;
	for (int i = digits; i--;)
		*at++ = hex_digits[offset >> 4 * i & 15];
	at[0] = ':';
	for (size_t i = 0; i < size; i++) {
		at[3 + 3 * i] = hex_digits[bytes[i] >> 4];
		at[4 + 3 * i] = hex_digits[bytes[i] & 15];
	}
	text->size += INDENT + digits + AFTER_OFFSET;
}
