/* Bytes in hexadecimal, in the columns of perf report -D. */
#ifndef BASE_HEXDUMP_H
#define BASE_HEXDUMP_H

#include "base/text.h"

enum { DUMP_LINE_BYTES = 16 };

/* Starts a line with @offset and up to DUMP_LINE_BYTES bytes, padded up to where their meaning
 * goes. */
void text_dump_columns(struct text *text, uint64_t offset, const uint8_t *bytes, size_t size);

#endif
