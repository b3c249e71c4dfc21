#include "lbr/call_stack.h"

/* Reads one PMU's list of names and values. */
static uint32_t branches_capability(struct span *in)
{
	unsigned long found = 0;
	for (uint32_t left = span_u32(in); left && !in->overrun; left--) {
		const char *name = span_counted_string(in), *value = span_counted_string(in);
		if (strcmp(name, "branches") == 0)
			found = strtoul(value, NULL, 10);
	}
	return found <= MOST_STITCHED_CALLS ? found : 0;
}

uint32_t lbr_register_count(const struct perf_header *header)
{
	bool indexed = false;
	vec_for_each(event, &header->events)
		indexed |= has_lbr_call_stack(&(*event)->attr) &&
			   ((*event)->attr.branch_sample_type & BRANCH_SAMPLE_HW_INDEX);

	struct span in = header->features[FEATURE_CPU_PMU_CAPS];
	uint32_t count = branches_capability(&in);

	/* A hybrid processor has a list for each kind of core, followed by its name. */
	in = header->features[FEATURE_PMU_CAPS];
	for (uint32_t left = span_u32(&in); !count && left && !in.overrun; left--) {
		count = branches_capability(&in);
		span_counted_string(&in);
	}
	return indexed ? count : 0;
}

/* The registers are a ring, in which deep calls overwrite the outermost. If the oldest call that is
 * left sat in the same register at the previous sample, then its callers are taken to be the same.
 * Gives where those start in @previous. */
static size_t lost_callers(const struct lbr_stack *stack, const struct lbr_stack *previous,
			   uint64_t registers)
{
	if (!stack->recorded || stack->recorded > registers || stack->top >= registers ||
	    previous->top >= registers)
		return previous->calls.count;

	uint64_t bottom = (stack->top + registers - (stack->recorded - 1)) % registers;
	size_t at = (previous->top + registers - bottom) % registers;
	bool same = at < previous->recorded &&
		    previous->calls.items[at].from == vec_last(&stack->calls)->from &&
		    previous->calls.items[at].to == vec_last(&stack->calls)->to;
	return same ? at + 1 : previous->calls.count;
}

const struct lbr_stack *lbr_stacks_add(struct lbr_stacks *stacks, const struct thread *thread,
				       const struct perf_sample *sample)
{
	struct lbr_stack *stack = &stacks->spare;
	stack->calls.count = 0;
	stack->recorded = sample->branch_count;
	stack->top = sample->branch_hw_index;
	for (size_t at = 0; at < sample->branch_count; at++)
		if (!vec_push(&stack->calls, (struct lbr_call){ .from = sample->branches[at].from,
								.to = sample->branches[at].to }))
			return NULL;
	if (!stacks->registers ||
	    !(sample->event->attr.branch_sample_type & BRANCH_SAMPLE_HW_INDEX))
		return stack;

	if (!vec_extend_to(&stacks->by_thread, thread->index + 1))
		return NULL;
	struct lbr_stack *latest = &stacks->by_thread.items[thread->index], previous = *latest;
	for (size_t at = lost_callers(stack, &previous, stacks->registers);
	     at < previous.calls.count && stack->calls.count < MOST_STITCHED_CALLS; at++)
		if (!vec_push(&stack->calls, previous.calls.items[at]))
			return NULL;
	*latest = *stack;
	stacks->spare = previous;
	return latest;
}

void lbr_stacks_free(struct lbr_stacks *stacks)
{
	vec_for_each(stack, &stacks->by_thread)
		vec_free(&stack->calls);
	vec_free(&stacks->by_thread);
	vec_free(&stacks->spare.calls);
}
