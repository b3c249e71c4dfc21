#include "arch/arm64/disassemble.h"

#include "arch/arm64/decode.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>

#include "base/on_demand.h"

#define QUOTED(text) #text
#define LIBRARY_OF_VERSION(major) "libcapstone.so." QUOTED(major)

#define FUNCTIONS(each) each(cs_open) each(cs_disasm) each(cs_free) each(cs_close)

struct arm64_disassembler {
	struct {
		FUNCTIONS(ON_DEMAND_MEMBER)
	} library;
	csh handle;
};

struct arm64_disassembler *arm64_disassembler_open(void)
{
	static const char *const names[] = { FUNCTIONS(ON_DEMAND_NAME) NULL };
	struct arm64_disassembler *opened = calloc(1, sizeof(*opened));

	if (opened &&
	    !load_on_demand(LIBRARY_OF_VERSION(CS_API_MAJOR), names, NULL, &opened->library) &&
	    opened->library.cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &opened->handle) == CS_ERR_OK)
		return opened;
	free(opened);
	return NULL;
}

void arm64_disassembler_close(struct arm64_disassembler *disassembler)
{
	if (disassembler)
		disassembler->library.cs_close(&disassembler->handle);
	free(disassembler);
}

static bool add_words(struct arm64_disassembler *disassembler, const uint8_t *code,
		      uint64_t address, struct text *text)
{
	cs_insn *instruction;
	if (!disassembler ||
	    !disassembler->library.cs_disasm(disassembler->handle, code, ARM64_INSTRUCTION_SIZE,
					     address, 1, &instruction))
		return false;
	text_printf(text, "%s%s%s", instruction->mnemonic, *instruction->op_str ? " " : "",
		    instruction->op_str);
	disassembler->library.cs_free(instruction, 1);
	return true;
}

#else

struct arm64_disassembler *arm64_disassembler_open(void)
{
	return NULL;
}

void arm64_disassembler_close(struct arm64_disassembler *disassembler)
{
	(void)disassembler;
}

static bool add_words(struct arm64_disassembler *disassembler, const uint8_t *code,
		      uint64_t address, struct text *text)
{
	(void)disassembler;
	(void)code;
	(void)address;
	(void)text;
	return false;
}

#endif

void arm64_disassemble(struct arm64_disassembler *disassembler, const uint8_t code[4],
		       uint64_t address, struct text *text)
{
	if (!add_words(disassembler, code, address, text))
		text_printf(text, ".inst 0x%08x", load_u32(code));
}
