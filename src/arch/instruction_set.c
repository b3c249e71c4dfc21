#include "arch/instruction_set.h"

#include <elf.h>

#include "arch/arm64/decode.h"
#include "arch/x86/decode.h"

enum instruction_set isa_of_machine(uint16_t machine)
{
	return machine == EM_X86_64    ? ISA_X86_64
	       : machine == EM_386     ? ISA_X86_32
	       : machine == EM_AARCH64 ? ISA_ARM64
				       : ISA_UNKNOWN;
}

enum instruction_set isa_of_name(const char *name)
{
	if (strstr(name, "86"))
		return *name == 'i' ? ISA_X86_32 : ISA_X86_64;
	return !strcmp(name, "aarch64") || !strcmp(name, "arm64") ? ISA_ARM64 : ISA_UNKNOWN;
}

bool isa_decode(enum instruction_set isa, const uint8_t *code, size_t size, struct insn *out)
{
	if (!code || isa == ISA_UNKNOWN)
		return false;
	return isa == ISA_ARM64 ? arm64_decode(code, size, out)
				: x86_decode(code, size, (enum code_mode)isa, out);
}

bool isa_is_padding(enum instruction_set isa, const uint8_t *code, size_t size)
{
	enum { OPERAND_SIZE = 0x66, SEGMENT = 0x2e, NOP = 0x90, INT3 = 0xcc, LONG_NOP = 0x1f0f };

	if (isa == ISA_ARM64)
		return load_u32(code) == 0xd503201f;
	for (; size > 1 && (*code == OPERAND_SIZE || *code == SEGMENT); size--)
		code++;
	return size == 1 ? *code == NOP || *code == INT3 : load_u16(code) == LONG_NOP;
}
