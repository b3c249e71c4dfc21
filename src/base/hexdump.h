/* Bytes in hexadecimal. */
#ifndef BASE_HEXDUMP_H
#define BASE_HEXDUMP_H

#include "base/text.h"

enum { DUMP_LINE_BYTES = 16 };

/* Two digits for each byte, with @before in front of each pair. */
void text_hex_bytes(struct text *text, const uint8_t *bytes, size_t size, const char *before);

/* Starts a line of perf report -D with @offset and up to DUMP_LINE_BYTES bytes, padded up to where
 * their meaning goes. */
void text_dump_columns(struct text *text, uint64_t offset, const uint8_t *bytes, size_t size);

#endif
