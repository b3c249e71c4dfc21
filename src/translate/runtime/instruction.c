#include "translate/runtime/instruction.h"

#include "arch/x86/opcodes.h"

enum opcode_map { MAP_PLAIN, MAP_0F, MAP_OTHER };
enum { R11_LOW_BITS = R11 & 7, HAS_SIB = 4, MOD_REGISTER = 3, RIP_RELATIVE = 0x05, LEA = 0x8d };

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

static ALWAYS_INLINE bool is_r11(unsigned low_bits, unsigned extension, unsigned bit)
{
	return ((low_bits & 7) == R11_LOW_BITS) & !!(extension & bit);
}

/* No instruction but syscall uses r11 without naming it. @operands has the ModRM and SIB bytes. */
static ALWAYS_INLINE void find_r11(struct instruction *in, uint16_t operands)
{
	uint8_t modrm = operands, sib = operands >> 8;
	unsigned extension = in->extension;
	bool is_register = modrm >> 6 == MOD_REGISTER,
	     has_sib = !is_register & ((modrm & 7) == HAS_SIB);
	/* With no ModRM byte, the opcode may name a register. */
	bool is_base = is_r11(has_sib ? sib : in->modrm_at ? modrm : in->opcode, extension, REX_B);
	is_register |= !in->modrm_at;
	in->may_write_r11 = is_r11(modrm >> 3, extension, REX_R) | (in->third_register == R11) |
			    (is_register & is_base);
	in->uses_r11 = in->may_write_r11 | is_base | (has_sib & is_r11(sib >> 3, extension, REX_X));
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
		return byte == 0x10 || byte == 0x28 || byte == 0xaf || byte == 0x18 ||
		       byte == 0x1e || byte == 0x1f || (byte >= 0x2c && byte <= 0x6f) ||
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
bool may_change_code(const struct instruction *instruction)
{
	enum { CPUID = 0xa2, SYSTEM_GROUP = 0x01, MASKMOV = 0xf7, RSP_ALONE = 0x24 };
	struct instruction in = { .bytes = instruction->bytes };
	struct opcode opcode = read_opcode(&in);
	uint8_t byte = opcode.byte;
	if (opcode.map == MAP_0F && (byte == CPUID || byte == SYSTEM_GROUP || byte == MASKMOV))
		return true;
	if (!opcode.has_modrm)
		return opcode.map == MAP_PLAIN &&
		       ((byte >= 0xa2 && byte <= 0xa5) || byte == 0xaa || byte == 0xab);
	uint8_t modrm = in.bytes[opcode.end];
	bool through_rsp = (modrm & 7) == HAS_SIB && !(in.extension & (REX_X | REX_B));
	return modrm >> 6 != MOD_REGISTER && !only_reads_operand(&opcode, modrm >> 3 & 7) &&
	       !(through_rsp && in.bytes[opcode.end + 1] == RSP_ALONE);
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
				  enum insn_class class, uint8_t modrm)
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
	case INSN_PLAIN:
		return LEAVE_NEVER;
	case INSN_INTERRUPT:
		return opcode->byte == INT && in->bytes[opcode->end] == 0x80 ? LEAVE_32_BIT_SYSCALL
									     : LEAVE_NEVER;
	case INSN_SYSCALL:
		return opcode->byte == SYSENTER ? LEAVE_32_BIT_SYSCALL : LEAVE_NEVER;
	case INSN_CONDITIONAL ... INSN_RETURN:
		/* Intel and AMD disagree on what a 16-bit branch does. */
		return opcode->has_size_prefix && !(in->extension & REX_W)
			       ? LEAVE_UNKNOWN_INSTRUCTION
			       : LEAVE_NEVER;
	default:
		return LEAVE_FAR_BRANCH;
	}
}

static enum instruction_kind kind_of(const struct opcode *opcode, enum insn_class class)
{
	enum { POPF = 0x9d, HLT = 0xf4, UD2 = 0x0b };
	static const uint8_t kinds[] = {
		[INSN_CONDITIONAL] = KIND_CONDITIONAL,
		[INSN_JUMP] = KIND_JUMP,
		[INSN_CALL] = KIND_CALL,
		[INSN_INDIRECT_JUMP] = KIND_INDIRECT_JUMP,
		[INSN_INDIRECT_CALL] = KIND_INDIRECT_CALL,
		[INSN_RETURN] = KIND_RETURN,
		[INSN_INTERRUPT] = KIND_TRAP,
		[INSN_SYSCALL] = KIND_SYSCALL,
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

bool decode_any_instruction(const uint8_t *bytes, size_t size, uint64_t ip, struct instruction *out)
{
	struct insn found;
	bool is_known = x86_decode(bytes, size, CODE_MODE_64, &found);
	*out = (struct instruction){
		.bytes = bytes, .ip = ip, .displacement = found.displacement, .length = found.length
	};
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
	find_r11(out, modrm | (opcode.has_modrm && opcode.end + 1 < found.length
				       ? bytes[opcode.end + 1] << 8
				       : 0));
	out->is_rip_relative = (modrm & 0xc7) == RIP_RELATIVE;
	if (out->is_rip_relative) {
		out->displacement = (int32_t)load_u32(bytes + opcode.end + 1);
		out->is_plain_lea = opcode.end == 2 && out->extension & REX_W && opcode.byte == LEA;
	}
	/* Of the prefixes, lock would make it fault. */
	out->replaces_flags = opcode.end == 1 + ((bytes[0] & 0xf0) == REX) && !out->uses_r11 &&
			      replaces_flags(&opcode, modrm);
	return true;
}

/* What the shortcut has to know of an opcode, beside its form. */
enum {
	IS_USUAL = 1,
	REPLACES = 2,	       /* the flags, if its operand is a register */
	REPLACES_BY_GROUP = 4, /* the same, unless it is adc or sbb */
	IS_CONDITIONAL = 8,
	ARITHMETIC = IS_USUAL | REPLACES,
};

static const uint8_t traits[2 * 256] = {
	[0x00 ... 0x05] = ARITHMETIC,
	[0x08 ... 0x0d] = ARITHMETIC,
	[0x10 ... 0x15] = IS_USUAL,
	[0x18 ... 0x1d] = IS_USUAL,
	[0x20 ... 0x25] = ARITHMETIC,
	[0x28 ... 0x2d] = ARITHMETIC,
	[0x30 ... 0x35] = ARITHMETIC,
	[0x38 ... 0x3d] = ARITHMETIC,
	[0x50 ... 0x5f] = IS_USUAL,
	[0x63] = IS_USUAL,
	[0x68 ... 0x6b] = IS_USUAL,
	[0x70 ... 0x7f] = IS_USUAL | IS_CONDITIONAL,
	[0x80 ... 0x81] = IS_USUAL | REPLACES_BY_GROUP,
	[0x83] = IS_USUAL | REPLACES_BY_GROUP,
	[0x84 ... 0x85] = ARITHMETIC,
	[0x86 ... 0x8b] = IS_USUAL,
	[0x8d] = IS_USUAL,
	[0x90 ... 0x99] = IS_USUAL,
	[0xa8 ... 0xa9] = ARITHMETIC,
	[0xb8 ... 0xbf] = IS_USUAL,
	[0xc0 ... 0xc1] = IS_USUAL,
	[0xc6 ... 0xc7] = IS_USUAL,
	[0xd0 ... 0xd3] = IS_USUAL,
	[X86_ESCAPED + 0x10 ... X86_ESCAPED + 0x1f] = IS_USUAL,
	[X86_ESCAPED + 0x28 ... X86_ESCAPED + 0x2f] = IS_USUAL,
	[X86_ESCAPED + 0x40 ... X86_ESCAPED + 0x5f] = IS_USUAL,
	[X86_ESCAPED + 0x80 ... X86_ESCAPED + 0x8f] = IS_USUAL | IS_CONDITIONAL,
	[X86_ESCAPED + 0x90 ... X86_ESCAPED + 0x9f] = IS_USUAL,
	[X86_ESCAPED + 0xaf] = IS_USUAL,
	[X86_ESCAPED + 0xb6 ... X86_ESCAPED + 0xb7] = IS_USUAL,
	[X86_ESCAPED + 0xbe ... X86_ESCAPED + 0xbf] = IS_USUAL,
};

/* Most have no prefix but REX. Their mix is unpredictable, so this computes where it
 * could branch. */
bool decode_instruction(const uint8_t *bytes, size_t size, uint64_t ip, struct instruction *out)
{
	enum { MOVE_CONSTANT = 0xb8, XBEGIN = 0xf8c7, NO_BASE_MASK = 0x07c7, NO_BASE = 0x0504 };
	if (size <= X86_LONGEST_INSTRUCTION)
		return decode_any_instruction(bytes, size, ip, out);
	uint64_t word = load_u64(bytes);
	unsigned has_rex = (word & 0xf0) == REX, extension = word & 0xf & -has_rex;
	word >>= 8 * has_rex;
	unsigned is_escaped = (uint8_t)word == 0x0f, end = has_rex + is_escaped + 1;
	word >>= 8 * is_escaped;
	unsigned index = is_escaped * X86_ESCAPED + (uint8_t)word, trait = traits[index];
	if (!trait || (uint16_t)word == XBEGIN)
		return decode_any_instruction(bytes, size, ip, out);

	opcode_form form = x86_forms[index];
	unsigned has_modrm = !!(form & FORM_MODRM), operands = (uint16_t)(word >> 8) & -has_modrm;
	unsigned immediate = (index & ~7U) == MOVE_CONSTANT ? 4 + (extension & REX_W) / 2
							    : form & FORM_IMMEDIATE;
	unsigned modrm_length =
		x86_modrm_lengths[(uint8_t)operands] + 4 * ((operands & NO_BASE_MASK) == NO_BASE);
	bool is_conditional = trait & IS_CONDITIONAL,
	     is_rip_relative = (operands & 0xc7) == RIP_RELATIVE;
	int32_t wide = (int32_t)load_u32(bytes + end + has_modrm);
	int32_t displacement = (is_conditional & (immediate == 1)) ? (int8_t)wide : wide;

	*out = (struct instruction){
		.bytes = bytes,
		.ip = ip,
		.displacement = displacement & -(int32_t)(is_conditional | is_rip_relative),
		.length = end + (modrm_length & -has_modrm) + immediate,
		.kind = is_conditional * KIND_CONDITIONAL,
		.opcode = word,
		.modrm_at = end & -has_modrm,
		.extension = extension,
		.is_rip_relative = is_rip_relative,
		.is_plain_lea = is_rip_relative & (index == LEA) & (extension >= REX_W),
	};
	find_r11(out, operands);
	bool replaces =
		trait & ((operands & 0x30) == 0x10 ? REPLACES : REPLACES | REPLACES_BY_GROUP);
	out->replaces_flags =
		replaces & ((has_modrm == 0) | ((operands & 0xc0) == 0xc0)) & !out->uses_r11;
	return true;
}

/* A function's own frame, and the registers that calls keep, hold what an epilogue loads. */
bool may_switch_stack(const struct instruction *instruction)
{
	enum { STORE = 0x89, LOAD = 0x8b };
	const uint8_t *bytes = instruction->bytes;
	if (instruction->modrm_at != 2 || (bytes[0] & 0xf8) != (REX | REX_W) ||
	    (bytes[1] != LOAD && bytes[1] != STORE))
		return false;

	unsigned mod = bytes[2] >> 6;
	bool has_sib = mod != MOD_REGISTER && (bytes[2] & 7) == HAS_SIB;
	unsigned named = (bytes[2] >> 3 & 7) | (bytes[0] & REX_R ? R8 : 0);
	unsigned other = (bytes[2 + has_sib] & 7) | (bytes[0] & REX_B ? R8 : 0);
	unsigned source = bytes[1] == LOAD ? other : named;
	if (mod != MOD_REGISTER)
		return bytes[1] == LOAD && named == RSP && other != RSP && (other != RBP || !mod);
	return (bytes[1] == LOAD ? named : other) == RSP && source < R12 &&
	       (source < RBX || source > RBP);
}

uint16_t released_by_return(const struct instruction *instruction)
{
	enum { RETURN_AND_RELEASE = 0xc2 };
	return instruction->opcode == RETURN_AND_RELEASE
		       ? load_u16(instruction->bytes + instruction->length - 2)
		       : 0;
}
