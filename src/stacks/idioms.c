#include "stacks/idioms.h"

#include "pt/graph.h"

enum { OP_STORE = 0x89, OP_LOAD = 0x8b, OP_EXCHANGE = 0x87, OP_CALL = 0xe8, OP_RETURN = 0xc3 };
enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12, MOD_REGISTER = 3, REX_R = 4, REX_B = 1 };

static bool is_rex_w(uint8_t byte)
{
	return (byte & 0xf8) == 0x48;
}

static bool starts_with(const uint8_t *code, size_t size, const char *bytes)
{
	return size >= strlen(bytes) && memcmp(code, bytes, strlen(bytes)) == 0;
}

enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip)
{
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;
	if (size < 5)
		return NO_THUNK;

	/* lea 8(%rsp),%rsp or add $8,%rsp; ret */
	if (starts_with(code, size, "\x48\x8d\x64\x24\x08\xc3") ||
	    starts_with(code, size, "\x48\x83\xc4\x08\xc3"))
		return THUNK_RETURNS;
	/* mov %reg,(%rsp); ret */
	bool overwrites = is_rex_w(code[0]) && code[1] == OP_STORE && (code[2] & 0xc7) == 0x04 &&
			  code[3] == 0x24 && code[4] == OP_RETURN;
	return overwrites ? THUNK_JUMPS : NO_THUNK;
}

bool thunk_starts_at(const struct mapping *mapping, uint64_t ip)
{
	enum { CALL_SIZE = 5, FARTHEST_SECOND_HALF = 64 };
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;

	return size >= CALL_SIZE && code[0] == OP_CALL &&
	       load_u32(code + 1) <= FARTHEST_SECOND_HALF &&
	       thunk_exit_at(mapping, ip + CALL_SIZE + load_u32(code + 1));
}

/* An epilogue restores the stack pointer from its own frame, or from a register that calls keep.
 * Any other register only counts just before an indirect branch. */
static bool loads_stack_pointer(const uint8_t *code, size_t size, bool before_transfer)
{
	if (size < 3 || !is_rex_w(code[0]) ||
	    (code[1] != OP_LOAD && code[1] != OP_STORE && code[1] != OP_EXCHANGE))
		return false;

	unsigned mod = code[2] >> 6, reg = (code[2] >> 3 & 7) | (code[0] & REX_R) << 1;
	unsigned other = (code[2] & 7) | (code[0] & REX_B) << 3;
	if (mod == MOD_REGISTER) {
		bool from_reg = other == RSP && code[1] != OP_LOAD;
		unsigned source = from_reg ? reg : other;
		return (from_reg || (reg == RSP && code[1] != OP_STORE)) && before_transfer &&
		       source != RBX && source != RBP && source < R12;
	}

	bool has_index_byte = (other & 7) == RSP && size > 3;
	unsigned base = has_index_byte ? (code[3] & 7) | (code[0] & REX_B) << 3 : other;
	bool in_own_frame = base == RSP || (base == RBP && mod);
	return reg == RSP && code[1] != OP_STORE && !in_own_frame;
}

bool block_switches_stack(const struct block *block)
{
	const uint8_t *code = block_code(block);
	bool before_transfer = block->class == X86_RETURN || block->class == X86_INDIRECT_JUMP ||
			       block->class == X86_INDIRECT_CALL;
	bool may = false;

	/* Finding where instructions start costs more than trying every byte. */
	for (size_t at = 0; at < block->size && !may; at++)
		may = loads_stack_pointer(code + at, block->size - at, before_transfer);
	if (!may || block->mode != X86_MODE_64)
		return false;

	uint8_t lengths[UINT8_MAX];
	block_lengths(block, lengths);
	for (size_t i = 0, at = 0; i < block->instructions; at += lengths[i++])
		if (loads_stack_pointer(code + at, lengths[i], before_transfer))
			return true;
	return false;
}
