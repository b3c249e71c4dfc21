#include "samples/chains/derived.h"

#include "callchain/counts.h"

bool needs_derived_stack(const struct perf_attr *attr)
{
	bool in_software = attr->type == EVENT_TRACEPOINT || attr->type == EVENT_BREAKPOINT ||
			   (attr->type == EVENT_SOFTWARE && attr->config != SOFTWARE_DUMMY);
	return in_software && !has_lbr_call_stack(attr) && (attr->sample_type & SAMPLE_TID) &&
	       (attr->sample_type & SAMPLE_TIME);
}

uint32_t derived_push(struct derived_stacks *stacks, uint32_t caller, uint64_t address)
{
	bool has_room = stacks->frames.count < UINT32_MAX && vec_reserve(&stacks->frames, 1);
	uint64_t number = has_room ? table_intern(&stacks->numbers, address, caller) : 0;
	if (number > stacks->frames.count)
		stacks->frames.items[stacks->frames.count++] =
			(struct stack_frame){ .address = address, .caller = caller };
	stacks->failed |= !number;
	return number;
}

void derived_assign(struct derived_stacks *stacks, uint64_t sequence, uint32_t stack)
{
	if (stack == EMPTY_STACK)
		return;
	struct table_entry *entry = table_insert(&stacks->by_sample, sequence, 0);
	if (entry)
		entry->number = stack;
	else
		stacks->failed = true;
}

bool derived_read(const struct derived_stacks *stacks, uint32_t stack, chain_entries *chain)
{
	for (size_t left = MOST_DERIVED_FRAMES; left && stack != EMPTY_STACK; left--) {
		const struct stack_frame *frame = &stacks->frames.items[stack - 1];
		if (!vec_push(chain, frame->address))
			return false;
		stack = frame->caller;
	}
	return stack == EMPTY_STACK || vec_push(chain, TRUNCATION_MARK);
}

void derived_stacks_free(struct derived_stacks *stacks)
{
	vec_free(&stacks->frames);
	table_free(&stacks->numbers);
	table_free(&stacks->by_sample);
}
