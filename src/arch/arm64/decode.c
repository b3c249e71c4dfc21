#include "arch/arm64/decode.h"

/* The first that matches counts. A direct branch has a signed count of words in `bits` bits from
 * bit `lowest` on. */
static const struct {
	uint32_t mask, value;
	uint8_t class, lowest, bits;
} encodings[] = {
	{ 0xfc000000, 0x14000000, INSN_JUMP, 0, 26 },		 /* b */
	{ 0xfc000000, 0x94000000, INSN_CALL, 0, 26 },		 /* bl */
	{ 0xff00000e, 0x5400000e, INSN_JUMP, 5, 19 },		 /* b.al */
	{ 0xff000000, 0x54000000, INSN_CONDITIONAL, 5, 19 },	 /* b.cond, bc.cond */
	{ 0x7e000000, 0x34000000, INSN_CONDITIONAL, 5, 19 },	 /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, INSN_CONDITIONAL, 5, 14 },	 /* tbz, tbnz */
	{ 0xfeff0000, 0xd61f0000, INSN_INDIRECT_JUMP, 0, 0 },	 /* br, braa */
	{ 0xfeff0000, 0xd63f0000, INSN_INDIRECT_CALL, 0, 0 },	 /* blr, blraa */
	{ 0xffff0000, 0xd65f0000, INSN_RETURN, 0, 0 },		 /* ret, retaa */
	{ 0xffff0000, 0xd69f0000, INSN_INTERRUPT_RETURN, 0, 0 }, /* eret */
	{ 0xffe0001f, 0xd4000001, INSN_SYSCALL, 0, 0 },		 /* svc */
	{ 0xffe0001f, 0xd4200000, INSN_INTERRUPT, 0, 0 },	 /* brk */
};

bool arm64_decode(const uint8_t *code, size_t size, struct insn *out)
{
	if (size < ARM64_INSTRUCTION_SIZE)
		return false;

	uint32_t word = load_u32(code);
	*out = (struct insn){ .length = ARM64_INSTRUCTION_SIZE, .class = INSN_PLAIN };
	for (size_t i = 0; i < COUNT_OF(encodings) && out->class == INSN_PLAIN; i++) {
		if ((word & encodings[i].mask) != encodings[i].value)
			continue;
		out->class = encodings[i].class;
		if (!encodings[i].bits)
			continue;
		int32_t sign = 1 << (encodings[i].bits - 1);
		int32_t words =
			((int32_t)(word >> encodings[i].lowest & (2 * sign - 1)) ^ sign) - sign;
		out->displacement = (words - 1) * ARM64_INSTRUCTION_SIZE;
	}
	return true;
}
