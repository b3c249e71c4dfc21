#include "arch/arm64/disassemble.h"

#include "arch/arm64/decode.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>
#include <dlfcn.h>

#define QUOTED(text) #text
#define LIBRARY_OF_VERSION(major) "libcapstone.so." QUOTED(major)

/* The library is not linked, because relocating its tables would slow the start of every command.
 */
struct arm64_disassembler {
	void *library;
	csh handle;
	__typeof__(cs_disasm) *disassemble;
	__typeof__(cs_free) *free;
	__typeof__(cs_close) *close;
};

struct arm64_disassembler *arm64_disassembler_open(void)
{
	struct arm64_disassembler *opened = calloc(1, sizeof(*opened));
	if (!opened)
		return NULL;

	opened->library = dlopen(LIBRARY_OF_VERSION(CS_API_MAJOR), RTLD_NOW);
	if (opened->library) {
		__typeof__(cs_open) *open = dlsym(opened->library, "cs_open");
		opened->disassemble = dlsym(opened->library, "cs_disasm");
		opened->free = dlsym(opened->library, "cs_free");
		opened->close = dlsym(opened->library, "cs_close");
		if (open(CS_ARCH_ARM64, CS_MODE_ARM, &opened->handle) == CS_ERR_OK)
			return opened;
		dlclose(opened->library);
	}
	free(opened);
	return NULL;
}

void arm64_disassembler_close(struct arm64_disassembler *disassembler)
{
	if (!disassembler)
		return;
	disassembler->close(&disassembler->handle);
	dlclose(disassembler->library);
	free(disassembler);
}

static bool add_words(struct arm64_disassembler *disassembler, const uint8_t *code,
		      uint64_t address, struct text *text)
{
	cs_insn *instruction;
	if (!disassembler ||
	    !disassembler->disassemble(disassembler->handle, code, ARM64_INSTRUCTION_SIZE, address,
				       1, &instruction))
		return false;
	text_printf(text, "%s%s%s", instruction->mnemonic, *instruction->op_str ? " " : "",
		    instruction->op_str);
	disassembler->free(instruction, 1);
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
