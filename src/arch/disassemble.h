/* Instructions as text, if the build has Zydis. */
#ifndef ARCH_DISASSEMBLE_H
#define ARCH_DISASSEMBLE_H

#include "arch/instruction.h"
#include "base/text.h"

bool can_disassemble(void);

/* Appends the instruction at @address in AT&T syntax, or "(bad)". A direct branch ends with a
 * space and its target. */
void disassemble(const uint8_t *code, size_t size, enum code_mode mode, uint64_t address,
		 struct text *text);

#endif
