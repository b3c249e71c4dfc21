/* Machine code of any processor that we can list. */
#ifndef ARCH_INSTRUCTION_SET_H
#define ARCH_INSTRUCTION_SET_H

#include "arch/instruction.h"

/* Those of x86 are in the order of enum code_mode. */
enum instruction_set { ISA_X86_64, ISA_X86_32, ISA_X86_16, ISA_ARM64, ISA_UNKNOWN };

static inline enum instruction_set isa_of_mode(enum code_mode mode)
{
	return (enum instruction_set)mode;
}

/* From an ELF header's e_machine. */
enum instruction_set isa_of_machine(uint16_t machine);
/* From the name that uname gives. */
enum instruction_set isa_of_name(const char *name);

/* False if the @size bytes at @code, which may be NULL, do not start with a whole instruction. */
bool isa_decode(enum instruction_set isa, const uint8_t *code, size_t size, struct insn *out);
/* Whether the instruction of @size bytes is a `nop` or a trap that aligns what follows it. */
bool isa_is_padding(enum instruction_set isa, const uint8_t *code, size_t size);

#endif
