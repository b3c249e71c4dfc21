/* Where the functions of a file are, by its unwind entries or else its symbols. Offsets are file
 * offsets. */
#ifndef IMAGE_BOUNDS_H
#define IMAGE_BOUNDS_H

#include "image/binary.h"

/* As binary_offset_of(), but false for an address that holds no code. */
bool code_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);

/* False unless @symbol, from any table of @code or its debug file, is a function there. */
bool function_offset_of(const struct binary *code, const GElf_Sym *symbol, uint64_t *offset);

bool function_starts_at(struct image *image, uint64_t offset);
/* Of the function that holds @offset, or @offset + 1 if none is known to. */
uint64_t function_end(struct image *image, uint64_t offset);

#endif
