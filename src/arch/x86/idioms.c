#include "arch/x86/idioms.h"

#include "pt/graph.h"

enum { OP_STORE = 0x89, OP_LOAD = 0x8b, OP_EXCHANGE = 0x87, OP_CALL = 0xe8, OP_RETURN = 0xc3 };
enum { OP_ADDRESS = 0x8d, OP_POP = 0x58, OP_EXCHANGE_RAX = 0x90, OP_LEAVE = 0xc9, OP_JUMP = 0xe9 };
enum { REX_W = 0x48, INDEX_BYTE_RSP = 0x24 };
enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12, MOD_REGISTER = 3, REX_R = 4, REX_B = 1 };

static bool is_rex_w(uint8_t byte)
{
	return (byte & 0xf8) == REX_W;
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
			  code[3] == INDEX_BYTE_RSP && code[4] == OP_RETURN;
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

/* A 64-bit mov, xchg or lea. */
struct transfer {
	uint8_t op;
	uint8_t reg, other; /* the second is the base of a memory operand */
	bool in_memory;
	bool in_own_frame; /* the memory is addressed by the stack pointer or the frame pointer */
};

static bool read_transfer(const uint8_t *code, size_t size, struct transfer *out)
{
	if (size < 3 || !is_rex_w(code[0]) ||
	    (code[1] != OP_LOAD && code[1] != OP_STORE && code[1] != OP_EXCHANGE &&
	     code[1] != OP_ADDRESS))
		return false;

	unsigned mod = code[2] >> 6;
	bool has_index_byte = mod != MOD_REGISTER && (code[2] & 7) == RSP && size > 3;
	*out = (struct transfer){ .op = code[1],
				  .reg = (code[2] >> 3 & 7) | (code[0] & REX_R) << 1,
				  .other = (code[2 + has_index_byte] & 7) | (code[0] & REX_B) << 3,
				  .in_memory = mod != MOD_REGISTER };
	out->in_own_frame = out->in_memory && (out->other == RSP || (out->other == RBP && mod));
	if (out->op == OP_STORE && !out->in_memory)
		*out = (struct transfer){ .op = OP_LOAD, .reg = out->other, .other = out->reg };
	return true;
}

/* What one instruction does with the stack pointer. */
enum stack_use {
	USE_NONE,
	USE_SAVES,    /* it stores it outside the frame */
	USE_SWITCHES, /* it loads it in a way that no compiler does */
	USE_SCRATCH,  /* it loads it from a register that calls do not keep */
	USE_RESTORES, /* it loads it as an epilogue may */
	USE_LEAVES,   /* it loads it from the frame pointer */
};

static enum stack_use use_of_register(unsigned source)
{
	if (source == RBP)
		return USE_LEAVES;
	return source == RBX || source >= R12 ? USE_RESTORES : USE_SCRATCH;
}

static enum stack_use stack_use_of(const uint8_t *code, size_t size)
{
	struct transfer move;

	if (size == 1 && code[0] == OP_LEAVE)
		return USE_LEAVES;
	if ((size == 1 && code[0] == OP_POP + RSP) ||
	    (size == 2 && code[0] == REX_W && code[1] == OP_EXCHANGE_RAX + RSP))
		return USE_SWITCHES;
	if (!read_transfer(code, size, &move))
		return USE_NONE;
	if (move.op == OP_EXCHANGE && !move.in_memory)
		return (move.reg == RSP) != (move.other == RSP) ? USE_SWITCHES : USE_NONE;
	if (move.reg != RSP)
		return USE_NONE;
	if (move.op == OP_STORE)
		return move.in_own_frame ? USE_NONE : USE_SAVES;
	if (move.op == OP_ADDRESS && move.other == RSP)
		return USE_NONE;
	/* A function that realigns its stack ends with a lea from a scratch register. */
	if (move.op == OP_ADDRESS)
		return move.other == RBP ? USE_LEAVES : USE_RESTORES;
	if (move.in_memory)
		return move.in_own_frame ? USE_RESTORES : USE_SWITCHES;
	return use_of_register(move.other);
}

/* The bit of the register that an instruction copies the stack pointer to, or 0. */
static unsigned copy_of_stack_pointer(const uint8_t *code, size_t size)
{
	struct transfer move;
	bool copies = read_transfer(code, size, &move) && move.op == OP_LOAD && !move.in_memory &&
		      move.other == RSP;
	return copies ? 1U << move.reg : 0;
}

/* As alloca does, it moves the stack pointer to a value that was worked out from it. */
static bool grows_frame(const uint8_t *code, size_t size, unsigned copies)
{
	struct transfer move;
	return read_transfer(code, size, &move) && (copies >> move.other & 1);
}

/* Finding where instructions start costs more than trying every byte. */
static bool may_load_stack_pointer(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		struct transfer move;
		if (code[at] == OP_POP + RSP ||
		    (at && code[at - 1] == REX_W && code[at] == OP_EXCHANGE_RAX + RSP) ||
		    (read_transfer(code + at, size - at, &move) &&
		     (move.reg == RSP || move.op == OP_EXCHANGE)))
			return true;
	}
	return false;
}

/* Any load is a switch once the old stack pointer has been put away. Without that, a scratch
 * register only counts just before an indirect branch, and if no epilogue undoes it. */
bool block_switches_stack(const struct block *block)
{
	const uint8_t *code = block_code(block);
	if (block->mode != X86_MODE_64 || !may_load_stack_pointer(code, block->size))
		return false;

	uint8_t lengths[UINT8_MAX];
	bool saved = false, from_scratch = false;
	unsigned copies = 0;

	block_lengths(block, lengths);
	for (size_t i = 0; i < block->instructions; code += lengths[i++]) {
		enum stack_use use = stack_use_of(code, lengths[i]);
		if (use == USE_SWITCHES || (saved && (use == USE_SCRATCH || use == USE_RESTORES)))
			return true;
		saved |= use == USE_SAVES;
		if (block->class == X86_INDIRECT_CALL)
			copies |= copy_of_stack_pointer(code, lengths[i]);
		if (use == USE_SCRATCH || use == USE_LEAVES)
			from_scratch = use == USE_SCRATCH && !grows_frame(code, lengths[i], copies);
	}
	return from_scratch && (block->class == X86_RETURN || block->class == X86_INDIRECT_JUMP ||
				block->class == X86_INDIRECT_CALL);
}

/* Whether it works out its caller's stack pointer and reads its own return address. */
static bool reads_context(const uint8_t *code, size_t size)
{
	bool has_stack = false, has_address = false;

	for (size_t at = 0; at + 5 <= size; at++) {
		struct transfer move;
		if (!read_transfer(code + at, size - at, &move) || !move.in_memory ||
		    code[at + 3] != INDEX_BYTE_RSP || move.other != RSP)
			continue;
		unsigned mod = code[at + 2] >> 6;
		has_stack |= move.op == OP_ADDRESS && mod == 1 && code[at + 4] == 8;
		has_address |= move.op == OP_LOAD && mod == 0 && has_stack;
	}
	return has_address;
}

bool code_saves_context(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	enum { LONGEST_WRAPPER = 16, LONGEST_SAVER = 192, JUMP_SIZE = 5, SAVER_HEAD = 96 };
	size_t size = 0, length = end - start;
	const uint8_t *code = mapping_code(mapping, start, &size);
	if (!code || length > min_u64(size, LONGEST_SAVER))
		return false;

	/* setjmp sets an argument, and jumps to sigsetjmp. */
	if (length >= JUMP_SIZE && length <= LONGEST_WRAPPER &&
	    code[length - JUMP_SIZE] == OP_JUMP) {
		uint64_t target = end + (int32_t)load_u32(code + length - 4);
		if (target < mapping->start || target >= mapping->end ||
		    !(code = mapping_code(mapping, target, &length)))
			return false;
	}
	return reads_context(code, min_u64(length, SAVER_HEAD));
}
