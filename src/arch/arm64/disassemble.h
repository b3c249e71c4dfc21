/* A64 instructions as text, if the build had Capstone's header and its library is installed. */
#ifndef ARCH_ARM64_DISASSEMBLE_H
#define ARCH_ARM64_DISASSEMBLE_H

#include "base/text.h"

struct arm64_disassembler;

/* NULL without Capstone. */
struct arm64_disassembler *arm64_disassembler_open(void);
/* Accepts NULL. */
void arm64_disassembler_close(struct arm64_disassembler *disassembler);

/* Appends the instruction at @address, or its number if @disassembler is NULL or does not
 * know it. */
void arm64_disassemble(struct arm64_disassembler *disassembler, const uint8_t code[4],
		       uint64_t address, struct text *text);

#endif
