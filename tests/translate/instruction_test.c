/* What the translator believes of an instruction, against Zydis, on random bytes. */
#include "support/test.h"
#include "translate/runtime/instruction.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

enum { ARITHMETIC_FLAGS = 0x8d5 };

struct operand_facts {
	bool uses_r11, writes_r11, touches_memory, is_rip_relative, stores_elsewhere;
	int64_t displacement;
};

static bool is_r11(ZydisRegister which)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, which) ==
	       ZYDIS_REGISTER_R11;
}

static struct operand_facts facts_of(const ZydisDecodedInstruction *theirs,
				     const ZydisDecodedOperand *operands)
{
	struct operand_facts facts = { 0 };
	for (const ZydisDecodedOperand *at = operands; at < operands + theirs->operand_count;
	     at++) {
		bool writes = at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		if (at->type == ZYDIS_OPERAND_TYPE_REGISTER && is_r11(at->reg.value)) {
			facts.uses_r11 = true;
			facts.writes_r11 |= writes;
		}
		if (at->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		facts.touches_memory = true;
		facts.uses_r11 |= is_r11(at->mem.base) || is_r11(at->mem.index);
		facts.stores_elsewhere |= writes && at->mem.base != ZYDIS_REGISTER_RSP &&
					  at->mem.base != ZYDIS_REGISTER_ESP;
		if (at->mem.base == ZYDIS_REGISTER_RIP || at->mem.base == ZYDIS_REGISTER_EIP) {
			facts.is_rip_relative = true;
			facts.displacement = at->mem.disp.value;
		}
	}
	return facts;
}

/* Gives the first thing that is wrong, or NULL. */
static const char *compare(const struct instruction *ours, const ZydisDecodedInstruction *theirs,
			   const ZydisDecodedOperand *operands)
{
	struct operand_facts facts = facts_of(theirs, operands);
	const ZydisAccessedFlags *flags = theirs->cpu_flags;
	uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
	bool is_relative = theirs->raw.imm[0].is_relative;

	if (ours->length != theirs->length)
		return "its length";
	if (ours->kind != KIND_SYSCALL &&
	    (facts.uses_r11 > ours->uses_r11 || facts.writes_r11 > ours->may_write_r11))
		return "its use of r11";
	if (facts.is_rip_relative != ours->is_rip_relative ||
	    (facts.is_rip_relative && facts.displacement != ours->displacement))
		return "its rip-relative operand";
	if (is_relative != is_direct_branch(ours) ||
	    (is_relative && theirs->raw.imm[0].value.s != ours->displacement))
		return "its target";
	if (ours->replaces_flags &&
	    ((written & ARITHMETIC_FLAGS) != ARITHMETIC_FLAGS || flags->tested ||
	     facts.touches_memory || ours->length > LONGEST_FLAG_REPLACER))
		return "what it does to the flags";
	if (ours->kind == KIND_PLAIN && facts.stores_elsewhere && !may_change_code(ours))
		return "its store";
	return NULL;
}

static void random_instruction(uint64_t *seed, uint8_t bytes[32])
{
	static const uint8_t starts[] = { 0x41, 0x44, 0x48, 0x49, 0x4b, 0x4c, 0x4f, 0x0f,
					  0x0f, 0x66, 0xf2, 0xf3, 0xc4, 0xc5, 0x62, 0x67 };
	for (size_t i = 0; i < 32; i++)
		bytes[i] = random_next(seed) >> 24;
	for (size_t i = random_below(seed, 4); i--;)
		bytes[i] = starts[random_below(seed, COUNT_OF(starts))];
}

static bool are_same(const struct instruction *a, const struct instruction *b)
{
	return a->length == b->length && a->kind == b->kind && a->opcode == b->opcode &&
	       a->displacement == b->displacement && a->modrm_at == b->modrm_at &&
	       a->extension == b->extension && a->uses_r11 == b->uses_r11 &&
	       a->may_write_r11 == b->may_write_r11 && a->is_plain_lea == b->is_plain_lea &&
	       a->is_rip_relative == b->is_rip_relative && a->replaces_flags == b->replaces_flags;
}

static void agrees_with_zydis(void **state)
{
	ZydisDecoder decoder;
	uint64_t seed = 3, compared = 0, rounds = rounds_or(2000000);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (uint64_t round = 0; round < rounds; round++) {
		uint8_t bytes[32];
		struct instruction ours = { 0 }, slowly = { 0 };
		ZydisDecodedInstruction theirs;
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		random_instruction(&seed, bytes);
		assert_true(decode_instruction(bytes, sizeof(bytes), 0, &ours) &&
			    decode_any_instruction(bytes, sizeof(bytes), 0, &slowly));
		const char *wrong = are_same(&ours, &slowly) ? NULL : "the shortcut";
		if (!wrong && ours.kind != KIND_UNTRANSLATABLE &&
		    ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof(bytes), &theirs,
							operands)) &&
		    theirs.meta.category != ZYDIS_CATEGORY_IOSTRINGOP &&
		    theirs.meta.category != ZYDIS_CATEGORY_PADLOCK &&
		    theirs.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX &&
		    !(theirs.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
		    theirs.meta.isa_ext != ZYDIS_ISA_EXT_KNC &&
		    theirs.meta.isa_ext != ZYDIS_ISA_EXT_KNCV) {
			wrong = compare(&ours, &theirs, operands);
			compared++;
		}
		if (wrong)
			fail_test("%s is wrong for %016llx", wrong,
				  (unsigned long long)__builtin_bswap64(load_u64(bytes)));
	}
	assert_true(compared > rounds / 3);
}
#else
static void agrees_with_zydis(void **state)
{
	skip_test("Zydis is not installed");
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_zydis) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
