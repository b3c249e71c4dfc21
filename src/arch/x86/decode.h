/* The length of an x86 instruction and how it branches: all that following a trace needs. */
#ifndef ARCH_X86_DECODE_H
#define ARCH_X86_DECODE_H

#include "arch/instruction.h"

enum { X86_LONGEST_INSTRUCTION = 15 };

/* False if the @size bytes at @code do not start with a whole instruction. */
bool x86_decode(const uint8_t *code, size_t size, enum code_mode mode, struct insn *out);

/* Straight-line code up to and including its first branch. */
struct x86_stretch {
	uint32_t instructions;
	uint32_t size;
	struct insn last;
};

/* Decodes until a branch, @most instructions, an instruction that starts at or after @stop, or
 * bytes that are no instruction. Reads only the @size bytes at @code. */
void x86_scan(const uint8_t *code, size_t size, size_t stop, uint32_t most, enum code_mode mode,
	      struct x86_stretch *out);

#endif
