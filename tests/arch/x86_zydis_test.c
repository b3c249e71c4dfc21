/* Our decoder against an independent one. */
#include "arch/x86/decode.h"
#include "support/test.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <gelf.h>

static enum insn_class class_of(const ZydisDecodedInstruction *theirs)
{
	bool far = theirs->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	bool direct = theirs->raw.imm[0].is_relative;
	switch (theirs->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return far ? INSN_FAR_JUMP : direct ? INSN_JUMP : INSN_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return far ? INSN_FAR_CALL : direct ? INSN_CALL : INSN_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return far ? INSN_FAR_RETURN : INSN_RETURN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
		return INSN_INTERRUPT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return INSN_INTERRUPT_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return INSN_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSN_SYSRET;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return INSN_VM_ENTRY;
	case ZYDIS_MNEMONIC_XBEGIN:
		return INSN_PLAIN;
	default:
		return direct ? INSN_CONDITIONAL : INSN_PLAIN;
	}
}

static ZydisDecoder decoder_for(enum code_mode mode)
{
	ZydisDecoder decoder;
	if (mode == CODE_MODE_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (mode == CODE_MODE_32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	return decoder;
}

/* Zydis also knows the Xeon Phi coprocessor, which has no Processor Trace. */
static bool is_knights_corner(const ZydisDecodedInstruction *theirs)
{
	return theirs->meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
	       theirs->meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
	       theirs->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

/* The length on which both agree, or 0 if Zydis finds no instruction. */
static size_t compare(const ZydisDecoder *decoder, enum code_mode mode, const uint8_t *code,
		      size_t size)
{
	ZydisDecodedInstruction theirs;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, code, size, &theirs)) ||
	    is_knights_corner(&theirs))
		return 0;
	enum insn_class class = class_of(&theirs);
	bool direct = class != INSN_PLAIN && class < INSN_INDIRECT_JUMP;

	struct insn ours;
	if (x86_decode(code, size, mode, &ours) && ours.length == theirs.length &&
	    ours.class == class && ours.displacement == (direct ? theirs.raw.imm[0].value.s : 0))
		return ours.length;
	const char *bytes = "";
	for (size_t i = 0; i < theirs.length; i++)
		bytes = format("%s %02x", bytes, code[i]);
	fail_test("mode %d,%s (%s, class %d): length %u, class %u, displacement %d", mode, bytes,
		  ZydisMnemonicGetString(theirs.mnemonic), class, ours.length, ours.class,
		  ours.displacement);
}

static size_t compare_section(const Elf_Data *data)
{
	ZydisDecoder decoder = decoder_for(CODE_MODE_64);
	size_t count = 0;
	for (size_t at = 0; at < data->d_size;) {
		const uint8_t *code = (const uint8_t *)data->d_buf + at;
		size_t length = compare(&decoder, CODE_MODE_64, code, data->d_size - at);
		count += length > 0;
		at += max_u64(length, 1);
	}
	return count;
}

static void compare_file(const char *gcc_option)
{
	need_program("gcc");
	const char *path = run_ok("printf %%s \"$(gcc %s)\"", gcc_option);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64) {
		elf_end(elf);
		skip_test("needs the x86-64 compiler and its libraries");
	}
	size_t count = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr about;
		if (gelf_getshdr(section, &about) && about.sh_flags & SHF_EXECINSTR)
			count += compare_section(elf_getdata(section, NULL));
	}
	elf_end(elf);
	assert_true(count > 100000);
}

static void agrees_on_libc(void **state)
{
	compare_file("-print-file-name=libc.so.6");
}

static void agrees_on_the_cxx_library(void **state)
{
	compare_file("-print-file-name=libstdc++.so.6");
}

static void agrees_on_the_compiler(void **state)
{
	compare_file("-print-prog-name=cc1");
}

/* Uniform bytes would seldom get past the first opcode map. */
static void make_random_code(uint64_t *seed, uint8_t *code, size_t size)
{
	static const uint8_t leaders[] = { 0x0f, 0x0f, 0x0f, 0x38, 0x3a, 0x01, 0x66, 0x67, 0xf2,
					   0xf3, 0x2e, 0x48, 0x41, 0xc4, 0xc5, 0x62, 0x8f };
	for (size_t i = 0; i < size; i += 8)
		memcpy(code + i, &(uint64_t){ random_next(seed) }, 8);
	for (size_t i = random_below(seed, 5); i--;)
		code[i] = leaders[random_below(seed, COUNT_OF(leaders))];
}

static void agrees_on_random_bytes(void **state)
{
	enum { TRIES = 1500000 };
	uint64_t seed = 1;
	for (enum code_mode mode = CODE_MODE_64; mode <= CODE_MODE_16; mode++) {
		ZydisDecoder decoder = decoder_for(mode);
		size_t count = 0;
		for (size_t i = 0; i < TRIES; i++) {
			uint8_t code[32];
			make_random_code(&seed, code, sizeof(code));
			count += compare(&decoder, mode, code, sizeof(code)) > 0;
		}
		assert_true(count > TRIES / 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_on_libc),
		cmocka_unit_test(agrees_on_the_cxx_library),
		cmocka_unit_test(agrees_on_the_compiler),
		cmocka_unit_test(agrees_on_random_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

static void agrees_with_zydis(void **state)
{
	skip_test("needs Zydis 4 at build time");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_zydis) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
