#include "record/translator/runtime/instruction.h"

#include "pt/x86_opcodes.h"

enum opcode_map { MAP_PLAIN, MAP_0F, MAP_OTHER };
enum { R11_LOW_BITS = R11 & 7, HAS_SIB = 4, MOD_REGISTER = 3 };

/* An instruction up to and including its opcode. */
struct opcode {
	enum opcode_map map;
	uint8_t byte;
	uint8_t end; /* its length so far */
	bool is_vector, has_modrm;
	bool has_gs_prefix, has_size_prefix, has_rep_prefix, is_apx;
};

static unsigned read_prefixes(struct instruction *in, struct opcode *opcode)
{
	for (unsigned at = 0;; at++) {
		uint8_t byte = in->bytes[at];
		if ((byte & 0xf0) == REX) {
			in->extension = byte & 0xf;
			continue;
		}
		if (x86_forms[byte] != FORM_PREFIX)
			return at;
		in->extension = 0; /* a REX prefix counts only if it is the last */
		in->has_fs_prefix |= byte == 0x64;
		in->has_address_prefix |= byte == 0x67;
		opcode->has_gs_prefix |= byte == 0x65;
		opcode->has_size_prefix |= byte == 0x66;
		opcode->has_rep_prefix |= byte == 0xf3;
	}
}

/* VEX, EVEX or XOP, whose bits are inverted. Gives the length of the prefix. */
static unsigned read_vector_prefix(struct instruction *in, const uint8_t *prefix,
				   struct opcode *opcode)
{
	enum { VZEROUPPER = 0x77, APX_MAP = 4 };
	bool is_short = prefix[0] == 0xc5, is_evex = prefix[0] == 0x62;
	unsigned length = is_short ? 2 : is_evex ? 4 : 3;
	unsigned map = is_short ? 1 : prefix[1] & (is_evex ? 7 : 0x1f);

	in->extension = ~prefix[1] >> 5 & (is_short ? REX_R : REX_R | REX_X | REX_B);
	in->third_register = ~prefix[is_short ? 1 : 2] >> 3 & 15;
	opcode->is_vector = true;
	opcode->is_apx = is_evex && (map == APX_MAP || prefix[1] & 8);
	opcode->map = map == 1 ? MAP_0F : MAP_OTHER;
	opcode->has_modrm = map != 1 || prefix[length] != VZEROUPPER;
	return length;
}

static struct opcode read_opcode(struct instruction *in)
{
	struct opcode opcode = { 0 };
	const uint8_t *at = in->bytes + read_prefixes(in, &opcode);
	if (*at == 0xc4 || *at == 0xc5 || *at == 0x62 || (*at == 0x8f && (at[1] & 0x1f) >= 8)) {
		at += read_vector_prefix(in, at, &opcode);
	} else if (*at != 0x0f) {
		opcode.is_apx = *at == 0xd5;
		opcode.has_modrm = x86_forms[*at] & FORM_MODRM || *at == 0x8f || *at == 0xf6 ||
				   *at == 0xf7 || *at == 0xff;
	} else if (at[1] == 0x38 || at[1] == 0x3a) {
		opcode.map = MAP_OTHER;
		opcode.has_modrm = true;
		at += 2;
	} else {
		opcode.map = MAP_0F;
		opcode.has_modrm = x86_forms[X86_ESCAPED + *++at] & (FORM_MODRM | FORM_IRREGULAR);
	}
	opcode.byte = *at;
	opcode.end = at + 1 - in->bytes;
	return opcode;
}

static bool is_r11(unsigned low_bits, bool extension)
{
	return extension && (low_bits & 7) == R11_LOW_BITS;
}

/* No instruction but syscall uses r11 without naming it. */
static bool names_r11(const struct instruction *in, const struct opcode *opcode)
{
	if (!opcode->has_modrm)
		return is_r11(opcode->byte, in->extension & REX_B);
	uint8_t modrm = in->bytes[in->modrm_at];
	if (is_r11(modrm >> 3, in->extension & REX_R) || in->third_register == R11)
		return true;
	if (modrm >> 6 == MOD_REGISTER || (modrm & 7) != HAS_SIB)
		return is_r11(modrm, in->extension & REX_B);
	uint8_t sib = in->bytes[in->modrm_at + 1];
	return is_r11(sib, in->extension & REX_B) || is_r11(sib >> 3, in->extension & REX_X);
}

/* add, or, and, sub, xor, cmp and test, if their operands are registers or immediates. */
static bool replaces_flags(const struct opcode *opcode, uint8_t modrm)
{
	enum { ADC = 2, SBB = 3 };
	uint8_t byte = opcode->byte;
	unsigned operation = (byte < 0x40 ? byte : modrm) >> 3 & 7;
	if (opcode->map != MAP_PLAIN || (opcode->has_modrm && modrm >> 6 != MOD_REGISTER))
		return false;
	if (byte < 0x40 || (byte >= 0x80 && byte <= 0x83))
		return operation != ADC && operation != SBB;
	return byte == 0x84 || byte == 0x85 || byte == 0xa8 || byte == 0xa9 ||
	       ((byte == 0xf6 || byte == 0xf7) && operation == 0);
}

static bool only_reads_operand(const struct opcode *opcode, unsigned operation)
{
	enum { CMP = 7, NOT = 2, NEG = 3, INC = 0, DEC = 1 };
	uint8_t byte = opcode->byte;
	if (opcode->map == MAP_0F)
		return byte == 0x10 || byte == 0x28 || byte == 0xaf ||
		       (byte >= 0x18 && byte <= 0x1f) || (byte >= 0x2c && byte <= 0x6f) ||
		       (byte >= 0xb6 && byte <= 0xb8) || (byte >= 0xbc && byte <= 0xbf);
	if (opcode->map != MAP_PLAIN)
		return false;
	switch (byte) {
	case 0x00 ... 0x3f:
		return byte & 2 || byte >> 3 == CMP;
	case 0x80 ... 0x83:
		return operation == CMP;
	case 0xf6 ... 0xf7:
		return operation != NOT && operation != NEG;
	case 0xff:
		return operation != INC && operation != DEC;
	default:
		return byte == 0x63 || byte == 0x69 || byte == 0x6b || byte == 0x84 ||
		       byte == 0x85 || byte == 0x8a || byte == 0x8b || byte == 0x8d;
	}
}

/* A store through rsp is taken to leave the running code alone. */
static bool may_change_code(const struct instruction *in, const struct opcode *opcode,
			    uint8_t modrm)
{
	enum { CPUID = 0xa2, SYSTEM_GROUP = 0x01, MASKMOV = 0xf7, RSP_ALONE = 0x24 };
	uint8_t byte = opcode->byte;
	if (opcode->map == MAP_0F && (byte == CPUID || byte == SYSTEM_GROUP || byte == MASKMOV))
		return true;
	if (!opcode->has_modrm)
		return opcode->map == MAP_PLAIN &&
		       ((byte >= 0xa2 && byte <= 0xa5) || byte == 0xaa || byte == 0xab);
	bool through_rsp = (modrm & 7) == HAS_SIB && !(in->extension & (REX_X | REX_B));
	return modrm >> 6 != MOD_REGISTER && !only_reads_operand(opcode, modrm >> 3 & 7) &&
	       !(through_rsp && in->bytes[in->modrm_at + 1] == RSP_ALONE);
}

static bool touches_gs(const struct opcode *opcode, uint8_t modrm)
{
	enum { GS = 5, RDGSBASE = 1, WRGSBASE = 3, POP_GS = 0xa9, LGS = 0xb5 };
	unsigned operation = modrm >> 3 & 7;
	if (opcode->has_gs_prefix)
		return true;
	if (opcode->map == MAP_PLAIN)
		return opcode->byte == 0x8e && operation == GS;
	if (opcode->map != MAP_0F || opcode->is_vector)
		return false;
	return opcode->byte == POP_GS || opcode->byte == LGS ||
	       (opcode->byte == 0xae && opcode->has_rep_prefix && modrm >> 6 == MOD_REGISTER &&
		(operation == RDGSBASE || operation == WRGSBASE));
}

static enum leave_reason obstacle(const struct instruction *in, const struct opcode *opcode,
				  enum x86_class class, uint8_t modrm)
{
	enum { XBEGIN = 0xc7, XBEGIN_MODRM = 0xf8, INT = 0xcd, SYSENTER = 0x34 };
	bool is_plain = opcode->map == MAP_PLAIN;
	if (opcode->is_apx)
		return LEAVE_UNKNOWN_INSTRUCTION;
	if (touches_gs(opcode, modrm))
		return LEAVE_GS;
	if (is_plain && opcode->byte == XBEGIN && modrm == XBEGIN_MODRM)
		return LEAVE_TRANSACTION;
	switch (class) {
	case X86_PLAIN:
		return LEAVE_NEVER;
	case X86_INTERRUPT:
		return opcode->byte == INT && in->bytes[opcode->end] == 0x80 ? LEAVE_32_BIT_SYSCALL
									     : LEAVE_NEVER;
	case X86_SYSCALL:
		return opcode->byte == SYSENTER ? LEAVE_32_BIT_SYSCALL : LEAVE_NEVER;
	case X86_CONDITIONAL ... X86_RETURN:
		/* Intel and AMD disagree on what a 16-bit branch does. */
		return opcode->has_size_prefix && !(in->extension & REX_W)
			       ? LEAVE_UNKNOWN_INSTRUCTION
			       : LEAVE_NEVER;
	default:
		return LEAVE_FAR_BRANCH;
	}
}

static enum instruction_kind kind_of(const struct opcode *opcode, enum x86_class class)
{
	enum { POPF = 0x9d, HLT = 0xf4, UD2 = 0x0b };
	static const uint8_t kinds[] = {
		[X86_CONDITIONAL] = KIND_CONDITIONAL,
		[X86_JUMP] = KIND_JUMP,
		[X86_CALL] = KIND_CALL,
		[X86_INDIRECT_JUMP] = KIND_INDIRECT_JUMP,
		[X86_INDIRECT_CALL] = KIND_INDIRECT_CALL,
		[X86_RETURN] = KIND_RETURN,
		[X86_INTERRUPT] = KIND_TRAP,
		[X86_SYSCALL] = KIND_SYSCALL,
	};
	if (opcode->map == MAP_PLAIN) {
		if (opcode->byte == POPF || opcode->byte == HLT)
			return opcode->byte == POPF ? KIND_POP_FLAGS : KIND_FAULT;
		if (opcode->byte >= 0xe0 && opcode->byte <= 0xe3)
			return KIND_COUNTING;
	} else if (opcode->map == MAP_0F && opcode->byte == UD2 && !opcode->is_vector) {
		return KIND_FAULT;
	}
	return kinds[class];
}

/* The processor may know more instructions than we do, so only sure cases are made to fault. */
static bool describe_undecodable(struct instruction *in, size_t size)
{
	const uint8_t *bytes = in->bytes;
	bool is_invalid =
		size >= 2 && ((x86_forms[bytes[0]] & FORM_NOT_64 && (bytes[0] & 0xf0) != REX) ||
			      (bytes[0] == 0xff && (bytes[1] >> 3 & 7) == 7));
	in->length = 1;
	in->kind = is_invalid ? KIND_INVALID : KIND_UNTRANSLATABLE;
	in->reason = LEAVE_UNKNOWN_INSTRUCTION;
	return is_invalid || size >= X86_LONGEST_INSTRUCTION;
}

bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t ip, struct instruction *out)
{
	enum { RIP_RELATIVE = 0x05, LEA = 0x8d };
	struct x86_instruction found;
	bool is_known = x86_decode(bytes, size, X86_MODE_64, &found);
	*out = (struct instruction){ bytes, ip, found.displacement, found.length };
	if (!is_known)
		return describe_undecodable(out, size);

	struct opcode opcode = read_opcode(out);
	uint8_t modrm = opcode.has_modrm ? bytes[opcode.end] : 0;
	out->opcode = opcode.byte;
	out->reason = obstacle(out, &opcode, found.class, modrm);
	if (out->reason) {
		out->kind = KIND_UNTRANSLATABLE;
		return true;
	}
	out->kind = kind_of(&opcode, found.class);
	out->modrm_at = opcode.has_modrm ? opcode.end : 0;
	out->uses_r11 = (out->extension | out->third_register) && names_r11(out, &opcode);
	out->is_rip_relative = (modrm & 0xc7) == RIP_RELATIVE;
	if (out->is_rip_relative) {
		out->displacement = (int32_t)load_u32(bytes + opcode.end + 1);
		out->is_plain_lea = opcode.end == 2 && out->extension & REX_W && opcode.byte == LEA;
	}
	/* Of the prefixes, lock would make it fault. */
	out->replaces_flags = opcode.end == 1 + ((bytes[0] & 0xf0) == REX) && !out->uses_r11 &&
			      replaces_flags(&opcode, modrm);
	out->may_change_code = may_change_code(out, &opcode, modrm);
	return true;
}

uint16_t released_by_return(const struct instruction *instruction)
{
	enum { RETURN_AND_RELEASE = 0xc2 };
	return instruction->opcode == RETURN_AND_RELEASE
		       ? load_u16(instruction->bytes + instruction->length - 2)
		       : 0;
}
