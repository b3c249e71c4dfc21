/* How an A64 instruction branches. */
#ifndef ARCH_ARM64_DECODE_H
#define ARCH_ARM64_DECODE_H

#include "arch/instruction.h"

enum { ARM64_INSTRUCTION_SIZE = 4 };

/* False only if @size is too small: a word that is no branch counts as plain. */
bool arm64_decode(const uint8_t *code, size_t size, struct insn *out);

#endif
