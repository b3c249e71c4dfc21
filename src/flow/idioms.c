#include "flow/idioms.h"

#include "arch/x86/idioms.h"

enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip)
{
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;
	return code ? x86_thunk_exit(code, size) : NO_THUNK;
}

bool thunk_starts_at(const struct mapping *mapping, uint64_t ip)
{
	size_t size = 0;
	const uint8_t *code = mapping ? mapping_code(mapping, ip, &size) : NULL;
	unsigned distance = code ? x86_short_call_distance(code, size) : 0;
	return distance && thunk_exit_at(mapping, ip + distance);
}

bool block_switches_stack(const struct block *block)
{
	return block->mode == CODE_MODE_64 &&
	       x86_switches_stack(block_code(block), block->size, block->class);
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
		if (target < mapping->start || target >= mapping->end ||
		    !(code = mapping_code(mapping, target, &length)))
			return false;
	}
	return x86_reads_context(code, min_u64(length, SAVER_HEAD));
}
