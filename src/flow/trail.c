#include "flow/trail.h"

#include "pt/graph.h"

uint16_t branch_flags_of(uint8_t class)
{
	static const uint16_t flags[] = {
		[X86_PLAIN] = 0,
		[X86_CONDITIONAL] = BRANCH_TAKEN | BRANCH_CONDITIONAL,
		[X86_JUMP] = BRANCH_TAKEN,
		[X86_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[X86_INDIRECT_JUMP] = BRANCH_TAKEN,
		[X86_INDIRECT_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[X86_RETURN] = BRANCH_TAKEN | BRANCH_RETURN,
		[X86_FAR_JUMP] = BRANCH_TAKEN,
		[X86_FAR_CALL] = BRANCH_TAKEN | BRANCH_CALL,
		[X86_FAR_RETURN] = BRANCH_TAKEN | BRANCH_RETURN,
		[X86_INTERRUPT] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_INTERRUPT,
		[X86_INTERRUPT_RETURN] = BRANCH_TAKEN | BRANCH_RETURN | BRANCH_INTERRUPT,
		[X86_SYSCALL] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_SYSCALL,
		[X86_SYSRET] = BRANCH_TAKEN | BRANCH_RETURN | BRANCH_SYSCALL,
		[X86_VM_ENTRY] = BRANCH_TAKEN | BRANCH_CALL | BRANCH_VM_ENTRY,
	};
	return flags[class];
}

const char *gap_message(enum gap_cause cause, bool in_guest)
{
	static const char *const messages[GAP_CAUSE_COUNT] = {
		[GAP_BAD_PACKET] = "Bad packet",
		[GAP_NO_CODE] = "Failed to get instruction",
		[GAP_MISMATCH] = "Trace doesn't match instruction",
		[GAP_OVERFLOW] = "Overflow packet",
		[GAP_LOST_DATA] = "Lost trace data",
		[GAP_ENDLESS_LOOP] = "Never-ending loop (refer perf config intel-pt.max-loops)",
	};
	return in_guest ? "Failed to get instruction: guest code" : messages[cause];
}

const uint8_t *block_code(const struct block *block)
{
	size_t size;
	return mapping_code(block->mapping, block->ip, &size);
}

void block_lengths(const struct block *block, uint8_t lengths[UINT8_MAX])
{
	const uint8_t *code = block_code(block);

	for (size_t i = 0, at = 0; i < block->instructions; at += lengths[i++]) {
		struct x86_instruction instruction = { 0 };
		x86_decode(code + at, block->size - at, block->mode, &instruction);
		lengths[i] = instruction.length;
	}
}

void trail_reset(struct trail *trail)
{
	pt_graph_release(trail->graph);
	trail->graph = NULL;
	trail->visits.count = trail->events.count = trail->timings.count = trail->pauses.count = 0;
	trail->skipped_bytes = trail->time_reversals = 0;
}

void trail_free(struct trail *trail)
{
	trail_reset(trail);
	vec_free(&trail->visits);
	vec_free(&trail->events);
	vec_free(&trail->timings);
	vec_free(&trail->pauses);
}
