#include "flow/idioms.h"

#include <elf.h>

#include "arch/x86/decode.h"
#include "arch/x86/idioms.h"
#include "arch/x86/kernel_idioms.h"
#include "arch/x86/runtime_idioms.h"

/* NULL, and a size of 0, if @ip is not in @mapping. */
static const uint8_t *code_at(const struct mapping *mapping, uint64_t ip, size_t *size)
{
	*size = 0;
	return mapping_holds(mapping, ip) ? mapping_code(mapping, ip, size) : NULL;
}

/* Whether the code at @ip is a return, or leads to one through at most @hops return thunks. */
static bool only_returns(const struct mapping *mapping, uint64_t ip, int hops)
{
	for (; hops >= 0; hops--) {
		size_t size, length;
		const uint8_t *code = code_at(mapping, ip, &size);
		size_t preamble = code ? x86_thunk_preamble(code, size) : 0;
		struct insn insn;
		if (!code || !x86_decode(code + preamble, size - preamble, CODE_MODE_64, &insn))
			return false;

		ip += preamble + insn.length;
		/* The count of calls decides whether the return stack is filled first. */
		if (insn.class == INSN_CONDITIONAL && preamble)
			continue;
		if (insn.class != INSN_JUMP && insn.class != INSN_CALL)
			return insn.class == INSN_RETURN;
		ip += (int64_t)insn.displacement;
		if (insn.class == INSN_JUMP)
			continue;
		code = code_at(mapping, ip, &size);
		if (!code || x86_thunk_exit(code, size, &length) != THUNK_RETURNS)
			return false;
		ip += length;
	}
	return false;
}

enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip)
{
	enum { MOST_HOPS = 3 };
	size_t size, length;
	const uint8_t *code = code_at(mapping, ip, &size);
	enum thunk_exit exit = code ? x86_thunk_exit(code, size, &length) : NO_THUNK;
	return exit && only_returns(mapping, ip + length, MOST_HOPS) ? exit : NO_THUNK;
}

enum thunk_exit thunk_starts_at(const struct mapping *mapping, uint64_t ip)
{
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;
	unsigned distance = code ? x86_short_call_distance(code, size) : 0;
	return distance ? thunk_exit_at(mapping, ip + distance) : NO_THUNK;
}

bool code_ends_return_thunk(const struct mapping *mapping, uint64_t ip)
{
	/* An `add` in its place may be the end of any function. */
	enum { LEA_SIZE = 5 };

	for (uint64_t back = 0; back <= LEA_SIZE; back += LEA_SIZE) {
		uint64_t start = ip - back;
		size_t size, length;
		const uint8_t *code = code_at(mapping, start, &size);
		if (code && x86_thunk_exit(code, size, &length) == THUNK_RETURNS &&
		    length == LEA_SIZE && only_returns(mapping, start + length, 0))
			return true;
	}
	return false;
}

bool code_only_jumps(const struct mapping *mapping, uint64_t ip)
{
	size_t size;
	const uint8_t *code = code_at(mapping, ip, &size);
	return code && x86_only_jumps(code, size);
}

bool code_is_padding(const struct mapping *mapping, uint64_t ip, uint64_t end)
{
	size_t size;
	const uint8_t *code = code_at(mapping, ip, &size);
	return code && ip + x86_thunk_preamble(code, size) == end;
}

bool code_is_trap(const struct mapping *mapping, uint64_t ip)
{
	size_t size;
	const uint8_t *code = code_at(mapping, ip, &size);
	return code && x86_is_trap(code, size);
}

uint64_t end_of_patched_call(const struct mapping *mapping, uint64_t ip)
{
	enum { DIRECT_CALL_SIZE = 5 };
	size_t size;
	const uint8_t *code = code_at(mapping, ip, &size);
	struct insn insn;

	/* A probe's breakpoint hides the instruction, which the image may still have. */
	if (code && mapping->patches && x86_decode(code, size, CODE_MODE_64, &insn) &&
	    insn.class == INSN_INTERRUPT)
		code = image_code(mapping->image, mapping_offset(mapping, ip), &size);
	if (!code || !x86_decode(code, size, CODE_MODE_64, &insn) || insn.class == INSN_INTERRUPT)
		return ip + DIRECT_CALL_SIZE;
	bool calls = insn.class == INSN_CALL || insn.class == INSN_INDIRECT_CALL ||
		     x86_stands_for_call(code, size);
	return calls ? ip + insn.length : 0;
}

int block_wait_index(const struct block *block)
{
	const uint8_t *code = block_code(block);
	size_t at = 0;

	/* Finding where instructions start costs more than trying every byte. */
	while (at < block->size && !x86_waits(code + at, block->size - at))
		at++;
	if (at == block->size)
		return -1;

	uint8_t lengths[UINT8_MAX];
	block_lengths(block, lengths);
	for (int i = 0; i < block->instructions; code += lengths[i++])
		if (x86_waits(code, lengths[i]))
			return i;
	return -1;
}

unsigned block_stack_loads(const struct block *block, bool is_generated)
{
	return block->mode == CODE_MODE_64
		       ? x86_stack_loads(block_code(block), block->size, block->class, is_generated)
		       : 0;
}

/* The bytes from @ip of @block on, with those that follow the block if they are known. */
static const uint8_t *code_from(const struct block *block, uint64_t ip, size_t *size)
{
	const uint8_t *code = mapping_code(block->mapping, block->ip, size);
	*size = max_u64(*size, block->size) - (ip - block->ip);
	return code + (ip - block->ip);
}

void block_frame_effects(const struct block *block, bool is_generated, struct frame_effects *out)
{
	const struct height_change none = height_change_by(0);
	size_t size;
	const uint8_t *code = code_from(block, block->ip, &size);

	out->height = none;
	out->count = 0;
	if (block->mode != CODE_MODE_64 ||
	    (!is_generated && !x86_may_have_runtime_idiom(code, block->size)))
		return;

	uint8_t lengths[UINT8_MAX];
	block_lengths(block, lengths);
	for (size_t i = 0, at = 0; i < block->instructions; at += lengths[i++]) {
		enum runtime_idiom idiom = x86_runtime_idiom(code + at, size - at, is_generated);
		if (idiom && out->count < COUNT_OF(out->idioms)) {
			out->idioms[out->count].idiom = idiom;
			out->idioms[out->count++].height = out->height;
			out->height = none;
		}
		if (is_generated)
			out->height = height_change_then(out->height,
							 x86_height_change(code + at, size - at));
	}
}

bool block_jumps_through_table(const struct block *block)
{
	size_t size;
	const uint8_t *code = code_from(block, block_last_ip(block), &size);
	return x86_jumps_through_table(code, block->last_length);
}

bool block_calls_over_jump(const struct block *block)
{
	size_t size;
	const uint8_t *code = code_from(block, block_last_ip(block), &size);
	return x86_calls_over_jump(code, size);
}

bool code_ends_signal(const struct mapping *mapping, uint64_t ip)
{
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;
	return code && x86_ends_signal(code, size);
}

bool code_follows_clone(const struct mapping *mapping, uint64_t ip)
{
	/* `mov $NUMBER, %eax; syscall`, for clone and clone3. */
	static const uint8_t calls[][7] = { { 0xb8, 0x38, 0, 0, 0, 0x0f, 0x05 },
					    { 0xb8, 0xb3, 1, 0, 0, 0x0f, 0x05 } };
	size_t size = 0, length = sizeof(calls[0]);
	const uint8_t *code = mapping && ip - mapping->start >= length
				      ? mapping_code(mapping, ip - length, &size)
				      : NULL;
	return code && size >= length &&
	       (!memcmp(code, calls[0], length) || !memcmp(code, calls[1], length));
}

uint64_t block_after_cr3_write(const struct block *block)
{
	const uint8_t *code = block_code(block);
	uint8_t lengths[UINT8_MAX];

	block_lengths(block, lengths);
	for (size_t i = 0, at = 0; i < block->instructions; at += lengths[i++])
		if (x86_writes_cr3(code + at, lengths[i]))
			return block->ip + at + lengths[i];
	return 0;
}

bool call_may_end_at(const struct mapping *mapping, uint64_t ip)
{
	enum { SHORTEST_CALL = 2, LONGEST_CALL = 7 }; /* without prefixes */
	size_t size = 0;
	const uint8_t *header = image_describe(mapping->image)->kind == IMAGE_FILE
					? image_code(mapping->image, 0, &size)
					: NULL;
	if (!header || size < sizeof(Elf32_Ehdr) || ip - mapping->start < LONGEST_CALL)
		return true;
	uint16_t machine = load_u16(header + offsetof(Elf32_Ehdr, e_machine));
	const uint8_t *code = mapping_code(mapping, ip - LONGEST_CALL, &size);
	if ((machine != EM_X86_64 && machine != EM_386) || !code || size < LONGEST_CALL)
		return true;

	enum code_mode mode = machine == EM_386 ? CODE_MODE_32 : CODE_MODE_64;
	for (size_t length = SHORTEST_CALL; length <= LONGEST_CALL; length++) {
		struct insn insn;
		if (x86_decode(code + LONGEST_CALL - length, length, mode, &insn) &&
		    insn.length == length && (branch_flags_of(insn.class) & BRANCH_CALL))
			return true;
	}
	return false;
}

bool code_saves_context(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	enum { LONGEST_WRAPPER = 16, LONGEST_SAVER = 192, SAVER_HEAD = 96 };
	size_t size = 0, length = end - start;
	const uint8_t *code = mapping_code(mapping, start, &size);
	if (!code || length > min_u64(size, LONGEST_SAVER))
		return false;

	/* setjmp sets an argument, and jumps to sigsetjmp. */
	int32_t displacement;
	if (length <= LONGEST_WRAPPER && x86_ends_in_jump(code, length, &displacement)) {
		uint64_t target = end + displacement;
		if (!mapping_holds(mapping, target) ||
		    !(code = mapping_code(mapping, target, &length)))
			return false;
	}
	return x86_reads_context(code, min_u64(length, SAVER_HEAD));
}
