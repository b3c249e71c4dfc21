#include "arch/x86/decode.h"

#include "arch/x86/opcodes.h"

/* How far decoding may read past the start of an instruction before it checks the length. */
enum { READ_AHEAD = 32 };

enum {
	OPERAND_SIZE_PREFIX = 0x66,
	ADDRESS_SIZE_PREFIX = 0x67,
	REPNE_PREFIX = 0xf2,
	REP_PREFIX = 0xf3,
	ESCAPE = 0x0f,
	REX_W = 0x08,
	REX2_ESCAPE = 0x80,
	MODRM_REGISTER = 0xc0,
};

/* An instruction whose prefixes have been read. */
struct x86_reader {
	const uint8_t *at;
	enum code_mode mode;
	bool other_operand_size, other_address_size, wide;
	uint8_t repeat; /* the last of REP and REPNE, or 0 */
};

/* The ModRM byte, the SIB byte and the displacement, with 32-bit or 64-bit addresses. */
static ALWAYS_INLINE unsigned modrm_length(uint16_t modrm_and_sib)
{
	/* With mod 0, a SIB byte with base 5 has a 32-bit displacement in place of the base. */
	bool baseless = (modrm_and_sib & 0x07c7) == 0x0504;
	return x86_modrm_lengths[(uint8_t)modrm_and_sib] + 4 * baseless;
}

static unsigned modrm_length_16(uint8_t modrm)
{
	unsigned mod = modrm >> 6;
	if (mod == 0)
		return (modrm & 7) == 6 ? 3 : 1;
	return mod == 3 ? 1 : 1 + mod;
}

static unsigned modrm_reg(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

static unsigned address_size(const struct x86_reader *in)
{
	if (in->mode == CODE_MODE_64)
		return in->other_address_size ? 4 : 8;
	return (in->mode == CODE_MODE_16) != in->other_address_size ? 2 : 4;
}

/* Of an immediate that follows the operand size but stops at 32 bits. */
static unsigned word_size(const struct x86_reader *in)
{
	return !in->wide && (in->mode == CODE_MODE_16) != in->other_operand_size ? 2 : 4;
}

static unsigned immediate_size(const struct x86_reader *in, opcode_form form)
{
	unsigned size = form & FORM_IMMEDIATE;
	if (form & FORM_WORD)
		return size - 4 + word_size(in);
	/* Intel's processors ignore an operand-size prefix on a 64-bit branch. */
	if (size == 4 && form >> FORM_CLASS_SHIFT && in->mode != CODE_MODE_64)
		return word_size(in);
	return size;
}

static void read_prefixes(struct x86_reader *in)
{
	for (const uint8_t *end = in->at + X86_LONGEST_INSTRUCTION; in->at < end; in->at++) {
		uint8_t byte = *in->at;
		if (in->mode == CODE_MODE_64 && (byte & 0xf0) == 0x40) {
			in->wide = byte & REX_W;
			continue;
		}
		if (x86_forms[byte] != FORM_PREFIX)
			return;
		in->wide = false; /* a REX prefix counts only if it is the last */
		in->other_operand_size |= byte == OPERAND_SIZE_PREFIX;
		in->other_address_size |= byte == ADDRESS_SIZE_PREFIX;
		if (byte == REP_PREFIX || byte == REPNE_PREFIX)
			in->repeat = byte;
	}
}

/* The read_ functions below consume an opcode and give the form of what follows it. */

static opcode_form group_7_form(const struct x86_reader *in)
{
	enum { VMLAUNCH = 0xc2, VMRESUME = 0xc3, ERET = 0xca, UIRET = 0xec };
	uint8_t modrm = *in->at;
	if (modrm == VMLAUNCH || modrm == VMRESUME)
		return FORM_MODRM | FORM_CLASS(INSN_VM_ENTRY);
	if ((modrm == ERET && in->repeat) || (modrm == UIRET && in->repeat == REP_PREFIX))
		return FORM_MODRM | FORM_CLASS(INSN_INTERRUPT_RETURN);
	return FORM_MODRM;
}

static opcode_form read_escaped_opcode(struct x86_reader *in)
{
	uint8_t opcode = *in->at++;
	switch (opcode) {
	case 0x01:
		return group_7_form(in);
	case 0x38:
		in->at++;
		return FORM_MODRM;
	case 0x3a:
		in->at++;
		return FORM_MODRM | 1;
	case 0x78: /* vmread, or with a prefix AMD's extrq and insertq */
		return FORM_MODRM | (in->other_operand_size || in->repeat ? 2 : 0);
	default:
		return x86_forms[X86_ESCAPED + opcode];
	}
}

/* The low bits of a VEX or EVEX prefix stand for a legacy prefix. */
static bool implies_operand_size_prefix(uint8_t payload)
{
	return (payload & 3) == 1;
}

/* APX gives legacy instructions an EVEX form in map 4, where they keep their immediates. */
static opcode_form promoted_form(struct x86_reader *in, uint8_t opcode)
{
	in->wide = in->at[-3] & 0x80;
	in->other_operand_size = implies_operand_size_prefix(in->at[-3]);
	switch (opcode) {
	case 0x24: /* shld */
	case 0x2c: /* shrd */
	case 0x6b:
	case 0x80:
	case 0x83:
	case 0xc0:
	case 0xc1:
		return FORM_MODRM | 1;
	case 0x69:
	case 0x81:
		return FORM_MODRM | FORM_WORD | 4;
	case 0xf6:
		return FORM_MODRM | (modrm_reg(*in->at) < 2);
	case 0xf7:
		return FORM_MODRM | (modrm_reg(*in->at) < 2 ? FORM_WORD | 4 : 0);
	default:
		return FORM_MODRM;
	}
}

static opcode_form read_vector_opcode(struct x86_reader *in, unsigned payload_size, unsigned map)
{
	enum { VZEROUPPER = 0x77 };
	bool evex = payload_size == 3;
	in->at += payload_size;
	uint8_t opcode = *in->at++;
	switch (map) {
	case 1:
		if (opcode == VZEROUPPER)
			return 0;
		return FORM_MODRM | (x86_forms[X86_ESCAPED + opcode] == (FORM_MODRM | 1));
	case 2:
	case 5:
	case 6:
		return FORM_MODRM;
	case 3:
		return FORM_MODRM | 1;
	case 4:
		return evex ? promoted_form(in, opcode) : FORM_INVALID;
	case 7: /* the immediate is the number of an MSR */
		return FORM_MODRM | 4;
	default:
		return FORM_INVALID;
	}
}

static opcode_form read_xop_opcode(struct x86_reader *in)
{
	unsigned map = *in->at & 0x1f;
	in->at += 3;
	if (map > 10)
		return FORM_INVALID;
	return FORM_MODRM | (map == 8 ? 1 : map == 10 ? 4 : 0);
}

/* The one-byte opcodes whose form depends on the mode, a prefix or the ModRM byte. */
static opcode_form irregular_form(struct x86_reader *in, uint8_t opcode)
{
	static const uint8_t group_5_classes[8] = {
		[2] = INSN_INDIRECT_CALL,
		[3] = INSN_FAR_CALL,
		[4] = INSN_INDIRECT_JUMP,
		[5] = INSN_FAR_JUMP,
	};
	unsigned reg = modrm_reg(*in->at);
	switch (opcode) {
	case 0xa0 ... 0xa3:
		in->at += address_size(in);
		return 0;
	case 0xb8 ... 0xbf:
		in->at += in->wide ? 8 : word_size(in);
		return 0;
	case 0xf6:
		return FORM_MODRM | (reg < 2);
	case 0xf7:
		return FORM_MODRM | (reg < 2 ? FORM_WORD | 4 : 0);
	case 0xff:
		return reg == 7 ? FORM_INVALID : FORM_MODRM | FORM_CLASS(group_5_classes[reg]);
	default:
		return FORM_INVALID;
	}
}

static opcode_form plain_map_form(struct x86_reader *in, uint8_t opcode)
{
	opcode_form form = x86_forms[opcode];
	if (form & FORM_IRREGULAR)
		return irregular_form(in, opcode);
	return form & FORM_NOT_64 && in->mode == CODE_MODE_64 ? FORM_INVALID : form;
}

static opcode_form read_rex2_opcode(struct x86_reader *in)
{
	enum { JMPABS = 0xa1 };
	uint8_t payload = *in->at++;
	in->wide = payload & REX_W;
	if (payload & REX2_ESCAPE)
		return read_escaped_opcode(in);
	uint8_t opcode = *in->at++;
	if (opcode != JMPABS)
		return plain_map_form(in, opcode);
	in->at += 8;
	return in->wide ? FORM_INVALID : FORM_CLASS(INSN_INDIRECT_JUMP);
}

static opcode_form read_opcode(struct x86_reader *in)
{
	uint8_t opcode = *in->at++, next = *in->at;
	/* Outside 64-bit mode, the vector prefixes are the register forms of bound, les and lds. */
	bool vector = in->mode == CODE_MODE_64 || next >= MODRM_REGISTER;
	switch (opcode) {
	case ESCAPE:
		return read_escaped_opcode(in);
	case 0x62:
		return vector ? read_vector_opcode(in, 3, next & 7) : FORM_MODRM;
	case 0xc4:
		return vector ? read_vector_opcode(in, 2, next & 0x1f) : FORM_MODRM;
	case 0xc5:
		return vector ? read_vector_opcode(in, 1, 1) : FORM_MODRM;
	case 0x8f:
		return (next & 0x1f) >= 8 ? read_xop_opcode(in) : FORM_MODRM;
	case 0xd5: /* aad */
		return in->mode == CODE_MODE_64 ? read_rex2_opcode(in) : 1;
	default:
		return plain_map_form(in, opcode);
	}
}

/* A signed number of 1 to 4 bytes. Reads 4. */
static ALWAYS_INLINE int32_t load_signed(const uint8_t *bytes, unsigned size)
{
	unsigned spare = 32 - 8 * size;
	return (int32_t)(load_u32(bytes) << spare) >> spare;
}

/* Any instruction. READ_AHEAD bytes are readable. The length is 0 if there is none. */
static NEVER_INLINE struct insn decode_any(const uint8_t *code, enum code_mode mode)
{
	struct x86_reader in = { .at = code, .mode = mode };
	read_prefixes(&in);
	opcode_form form = read_opcode(&in);
	if (form & FORM_IRREGULAR)
		return (struct insn){ 0 };

	if (form & FORM_MODRM)
		in.at += address_size(&in) == 2 ? modrm_length_16(*in.at)
						: modrm_length(load_u16(in.at));
	unsigned immediate = immediate_size(&in, form);
	size_t length = in.at - code + immediate;
	if (length > X86_LONGEST_INSTRUCTION)
		return (struct insn){ 0 };
	uint8_t class = form >> FORM_CLASS_SHIFT;
	return (struct insn){ .length = length,
			      .class = class,
			      .displacement =
				      insn_is_direct(class) ? load_signed(in.at, immediate) : 0 };
}

/* The same for 64-bit code, but quick for an optional REX, an optional escape and a regular
 * opcode. The mix of instructions is unpredictable, so this computes where it could branch. */
static ALWAYS_INLINE struct insn decode_64(const uint8_t *code)
{
	uint64_t bytes = load_u64(code);
	unsigned rex = (bytes & 0xf0) == 0x40;
	bytes >>= 8 * rex;
	unsigned escape = (uint8_t)bytes == ESCAPE;
	bytes >>= 8 * escape;
	opcode_form form = x86_forms[escape * X86_ESCAPED + (uint8_t)bytes];
	/* A second REX is among the opcodes that 64-bit mode lacks. */
	if (UNLIKELY(form & (FORM_IRREGULAR | FORM_NOT_64))) {
		bool move_immediate = !escape && (bytes & 0xf8) == 0xb8;
		if (move_immediate)
			return (struct insn){ .length = rex + 5 + 4 * (rex & *code >> 3) };
		return decode_any(code, CODE_MODE_64);
	}

	unsigned opcode_end = rex + escape + 1, immediate = form & FORM_IMMEDIATE;
	unsigned operands = modrm_length(bytes >> 8) & -(unsigned)!!(form & FORM_MODRM);
	struct insn found = { .length = opcode_end + operands + immediate,
			      .class = form >> FORM_CLASS_SHIFT };
	if (insn_is_direct(found.class))
		found.displacement = load_signed(code + opcode_end, immediate);
	return found;
}

static NEVER_INLINE struct insn decode_near_end(const uint8_t *code, size_t size,
						enum code_mode mode)
{
	uint8_t padded[READ_AHEAD] = { 0 };
	if (size)
		memcpy(padded, code, size);
	struct insn found = decode_any(padded, mode);
	return found.length <= size ? found : (struct insn){ 0 };
}

static ALWAYS_INLINE struct insn decode(const uint8_t *code, size_t size, enum code_mode mode)
{
	if (UNLIKELY(size < READ_AHEAD))
		return decode_near_end(code, size, mode);
	return LIKELY(mode == CODE_MODE_64) ? decode_64(code) : decode_any(code, mode);
}

bool x86_decode(const uint8_t *code, size_t size, enum code_mode mode, struct insn *out)
{
	*out = decode(code, size, mode);
	return out->length;
}

void x86_scan(const uint8_t *code, size_t size, size_t stop, uint32_t most, enum code_mode mode,
	      struct x86_stretch *out)
{
	/* The size of a stretch must fit in 32 bits. */
	stop = min_u64(stop, UINT32_MAX - X86_LONGEST_INSTRUCTION);
	struct insn last = { 0 };
	uint32_t count = 0;
	size_t at = 0;
	while (count < most && at < stop) {
		struct insn next = decode(code + at, size - at, mode);
		if (UNLIKELY(!next.length))
			break;
		last = next;
		count++;
		at += next.length;
		if (next.class != INSN_PLAIN)
			break;
	}
	*out = (struct x86_stretch){ .instructions = count, .size = at, .last = last };
}
