#include "arch/x86/idioms.h"

#include "arch/x86/decode.h"
#include "arch/x86/starts_with.h"

enum { OP_STORE = 0x89, OP_LOAD = 0x8b, OP_EXCHANGE = 0x87, OP_CALL = 0xe8 };
enum { OP_ADDRESS = 0x8d, OP_POP = 0x58, OP_EXCHANGE_RAX = 0x90, OP_LEAVE = 0xc9, OP_JUMP = 0xe9 };
enum { REX_W = 0x48, INDEX_BYTE_RSP = 0x24 };
enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12, MOD_REGISTER = 3, REX_R = 4, REX_B = 1 };

static bool is_rex_w(uint8_t byte)
{
	return (byte & 0xf8) == REX_W;
}

enum thunk_exit x86_thunk_exit(const uint8_t *code, size_t size, size_t *length)
{
	if (size < 5 || !is_rex_w(code[0]))
		return NO_THUNK;

	/* lea 8(%rsp),%rsp or add $8,%rsp */
	*length = code[1] == OP_ADDRESS ? 5 : 4;
	if (STARTS_WITH(code, size, "\x48\x8d\x64\x24\x08") ||
	    STARTS_WITH(code, size, "\x48\x83\xc4\x08"))
		return THUNK_RETURNS;
	/* mov %reg,(%rsp) */
	bool overwrites =
		code[1] == OP_STORE && (code[2] & 0xc7) == 0x04 && code[3] == INDEX_BYTE_RSP;
	return overwrites ? THUNK_JUMPS : NO_THUNK;
}

unsigned x86_short_call_distance(const uint8_t *code, size_t size)
{
	enum { CALL_SIZE = 5, FARTHEST = 64 };
	bool is_short = size >= CALL_SIZE && code[0] == OP_CALL && load_u32(code + 1) <= FARTHEST;
	return is_short ? CALL_SIZE + load_u32(code + 1) : 0;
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
	struct transfer transfer;

	if (size == 1 && code[0] == OP_LEAVE)
		return USE_LEAVES;
	if ((size == 1 && code[0] == OP_POP + RSP) ||
	    (size == 2 && code[0] == REX_W && code[1] == OP_EXCHANGE_RAX + RSP))
		return USE_SWITCHES;
	if (!read_transfer(code, size, &transfer))
		return USE_NONE;
	if (transfer.op == OP_EXCHANGE && !transfer.in_memory)
		return (transfer.reg == RSP) != (transfer.other == RSP) ? USE_SWITCHES : USE_NONE;
	if (transfer.reg != RSP)
		return USE_NONE;
	if (transfer.op == OP_STORE)
		return transfer.in_own_frame ? USE_NONE : USE_SAVES;
	if (transfer.op == OP_ADDRESS && transfer.other == RSP)
		return USE_NONE;
	/* A function that realigns its stack ends with a lea from a scratch register. */
	if (transfer.op == OP_ADDRESS)
		return transfer.other == RBP ? USE_LEAVES : USE_RESTORES;
	if (transfer.in_memory)
		return transfer.in_own_frame ? USE_RESTORES : USE_SWITCHES;
	return use_of_register(transfer.other);
}

/* The bit of the register that an instruction copies the stack pointer to, or 0. */
static unsigned copy_of_stack_pointer(const uint8_t *code, size_t size)
{
	struct transfer transfer;
	bool copies = read_transfer(code, size, &transfer) && transfer.op == OP_LOAD &&
		      !transfer.in_memory && transfer.other == RSP;
	return copies ? 1U << transfer.reg : 0;
}

/* Whether the source of a load is one of @registers, which are bits. */
static bool comes_from(const uint8_t *code, size_t size, unsigned registers)
{
	struct transfer transfer;
	return read_transfer(code, size, &transfer) && (registers >> transfer.other & 1);
}

/* The bit of the register that an instruction loads from outside the frame, or 0. */
static unsigned load_from_elsewhere(const uint8_t *code, size_t size)
{
	struct transfer transfer;
	bool loads = read_transfer(code, size, &transfer) && transfer.op == OP_LOAD &&
		     transfer.in_memory && !transfer.in_own_frame;
	return loads ? 1U << transfer.reg : 0;
}

/* Finding where instructions start costs more than trying every byte. */
static bool may_load_stack_pointer(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		struct transfer transfer;
		if (code[at] == OP_POP + RSP ||
		    (at && code[at - 1] == REX_W && code[at] == OP_EXCHANGE_RAX + RSP) ||
		    (read_transfer(code + at, size - at, &transfer) &&
		     (transfer.reg == RSP || transfer.op == OP_EXCHANGE)))
			return true;
	}
	return false;
}

/* Any load is a switch once the old stack pointer has been put away. Without that, a scratch
 * register only counts just before an indirect branch, and if no epilogue undoes it. Interpreters
 * do both without leaving their stack, so neither counts in generated code. */
unsigned x86_stack_loads(const uint8_t *code, size_t size, enum insn_class last, bool is_generated)
{
	if (!may_load_stack_pointer(code, size))
		return 0;

	bool saved = false, from_scratch = false;
	unsigned copies = 0, loaded = 0, loads = 0;

	for (struct insn insn; x86_decode(code, size, CODE_MODE_64, &insn);
	     code += insn.length, size -= insn.length) {
		enum stack_use use = stack_use_of(code, insn.length);
		if (use == USE_RESTORES && comes_from(code, insn.length, loaded))
			use = USE_SCRATCH;
		if (use == USE_SWITCHES || (saved && (use == USE_SCRATCH || use == USE_RESTORES)))
			return loads | STACK_SWITCHED;
		saved |= use == USE_SAVES && !is_generated;
		if (use == USE_RESTORES && !is_generated)
			loads = STACK_RESTORED;
		if (last == INSN_INDIRECT_CALL) {
			copies |= copy_of_stack_pointer(code, insn.length);
			loaded |= load_from_elsewhere(code, insn.length);
		}
		/* As alloca does, it may take a value that was worked out from its own. */
		if (use == USE_SCRATCH || use == USE_LEAVES)
			from_scratch = use == USE_SCRATCH && !is_generated &&
				       !comes_from(code, insn.length, copies);
	}
	bool is_indirect =
		last == INSN_RETURN || last == INSN_INDIRECT_JUMP || last == INSN_INDIRECT_CALL;
	return loads | (from_scratch && is_indirect ? STACK_SWITCHED : 0);
}

/* mov $SYS_rt_sigreturn, %eax or %rax; syscall */
bool x86_ends_signal(const uint8_t *code, size_t size)
{
	static const uint8_t number_and_call[] = { 15, 0, 0, 0, 0x0f, 0x05 };
	size_t at = STARTS_WITH(code, size, "\x48\xc7\xc0") ? 3 : STARTS_WITH(code, size, "\xb8");

	return at && size >= at + sizeof(number_and_call) &&
	       !memcmp(code + at, number_and_call, sizeof(number_and_call));
}

bool x86_reads_context(const uint8_t *code, size_t size)
{
	bool has_stack = false, has_address = false;

	for (size_t at = 0; at + 5 <= size; at++) {
		struct transfer transfer;
		if (!read_transfer(code + at, size - at, &transfer) || !transfer.in_memory ||
		    code[at + 3] != INDEX_BYTE_RSP || transfer.other != RSP)
			continue;
		unsigned mod = code[at + 2] >> 6;
		has_stack |= transfer.op == OP_ADDRESS && mod == 1 && code[at + 4] == 8;
		has_address |= transfer.op == OP_LOAD && mod == 0 && has_stack;
	}
	return has_address;
}

bool x86_ends_in_jump(const uint8_t *code, size_t size, int32_t *displacement)
{
	enum { JUMP_SIZE = 5 };
	if (size < JUMP_SIZE || code[size - JUMP_SIZE] != OP_JUMP)
		return false;
	*displacement = (int32_t)load_u32(code + size - sizeof(*displacement));
	return true;
}

bool x86_writes_cr3(const uint8_t *code, size_t length)
{
	/* REX.R would make it CR11. */
	size_t rex = length == 4 && (code[0] & 0xf4) == 0x40;
	return length == rex + 3 && code[rex] == 0x0f && code[rex + 1] == 0x22 &&
	       (code[rex + 2] >> 3 & 7) == 3;
}
