/* x86 instructions as text, if the build has Zydis. */
#ifndef ARCH_X86_DISASSEMBLE_H
#define ARCH_X86_DISASSEMBLE_H

#include "base/text.h"
#include "arch/x86/instruction.h"

bool can_disassemble(void);

/* Appends the instruction at @address in AT&T syntax, or "(bad)". A direct branch ends with a
 * space and its target. */
void disassemble(const uint8_t *code, size_t size, enum x86_mode mode, uint64_t address,
		 struct text *text);

#endif
