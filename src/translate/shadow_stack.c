#include "translate/shadow_stack.h"

#include "pt/pause.h"

enum {
	FLOOR = PT_ENCODER_RETURN_DEPTH + 1,
	DEEPEST_STACK = 1 << 20,
	DEEPEST_SEARCH = 16 << 10,
	LONGEST_JUMP = 1 << 20, /* in bytes of stack */
	USUAL_SPACING = 256 << 10,
	NOTES_PER_SNAPSHOT = 4,
	/* A deep stack is noted less often, so that notes are at most a ninth of the trace. */
	TRACE_PER_FRAME = 8 * 11,
};

void shadow_stack_restart(struct shadow_stack *stack, bool is_whole, uint64_t snapshot_size)
{
	uint64_t share = snapshot_size ? snapshot_size / NOTES_PER_SNAPSHOT : USUAL_SPACING;

	stack->returns.count = 0;
	*stack = (struct shadow_stack){ .returns = stack->returns,
					.is_whole = is_whole,
					.spacing = min_u64(share, USUAL_SPACING) };
}

uint64_t *shadow_stack_top(struct shadow_stack *stack, size_t calls)
{
	stack->is_lost |= stack->returns.count > DEEPEST_STACK;
	if (stack->is_lost)
		stack->returns.count = min_u64(stack->returns.count, FLOOR);
	return vec_extend_to(&stack->returns, FLOOR) && vec_reserve(&stack->returns, calls)
		       ? vec_last(&stack->returns)
		       : NULL;
}

/* After a jump out of some calls, only an address that is there once says how many were left. The
 * call that made the jump is always among them: to return from that is what a coroutine does. */
static uint64_t *unwind(const struct shadow_stack *stack, uint64_t *top, uint64_t target)
{
	uint64_t *found = NULL;

	if (!stack->is_whole || top - stack->returns.items > DEEPEST_SEARCH)
		return NULL;
	for (uint64_t *at = stack->returns.items + FLOOR; at < top; at++) {
		if (*at == target && (found || at[1] == SHADOW_JUMP))
			return NULL;
		if (*at == target)
			found = at;
	}
	return found ? found - 1 : NULL;
}

uint64_t *shadow_stack_return(struct shadow_stack *stack, uint64_t *top, uint64_t target)
{
	if (stack->is_lost || *top == SHADOW_HANDLER || (!*top && !stack->is_whole))
		return top;

	uint64_t *left = *top == SHADOW_JUMP ? unwind(stack, top, target) : NULL;
	stack->is_lost = !left;
	return left ? left : top;
}

/* Coroutines cannot take turns without a step down. */
void shadow_stack_switch(struct shadow_stack *stack, struct pt_encoder *encoder, uint64_t before,
			 uint64_t after)
{
	stack->is_lost |= after - before > LONGEST_JUMP || !shadow_stack_top(stack, 1);
	if (stack->is_lost)
		return;
	stack->returns.items[stack->returns.count++] = SHADOW_JUMP;
	/* A return that it compresses is taken off unchecked. */
	encoder->return_depth = 0;
}

void shadow_stack_enter_handler(struct shadow_stack *stack, uint64_t stopped_at)
{
	stack->is_lost |= !shadow_stack_top(stack, 2);
	if (stack->is_lost)
		return;
	stack->returns.items[stack->returns.count++] = stopped_at;
	stack->returns.items[stack->returns.count++] = SHADOW_HANDLER;
}

void shadow_stack_leave_handler(struct shadow_stack *stack, uint64_t resumes_at)
{
	stack->is_lost |= stack->returns.count < FLOOR + 2 ||
			  *vec_last(&stack->returns) != SHADOW_HANDLER ||
			  vec_last(&stack->returns)[-1] != resumes_at;
	if (!stack->is_lost)
		stack->returns.count -= 2;
}

static bool has_only_returns(const struct shadow_stack *stack)
{
	for (size_t i = stack->returns.count; i-- > FLOOR;)
		if (stack->returns.items[i] <= SHADOW_JUMP)
			return false;
	return true;
}

void shadow_stack_see_psb(struct shadow_stack *stack, struct pt_encoder *encoder, uint64_t bytes)
{
	size_t depth = stack->returns.count - min_u64(stack->returns.count, FLOOR);

	stack->since_note += bytes;
	if (!stack->spacing || stack->is_lost || !depth || depth > DEEPEST_STACK_NOTE ||
	    stack->since_note < max_u64(stack->spacing, depth * TRACE_PER_FRAME) ||
	    !has_only_returns(stack))
		return;

	int64_t until_psb = encoder->until_psb;
	pt_encode_maintenance(encoder,
			      pause_payload(stack->is_whole ? STACK_WHOLE : STACK_PART, depth));
	for (size_t i = 1; i <= depth; i++)
		pt_encode_maintenance(
			encoder, pause_payload(STACK_RETURN,
					       stack->returns.items[stack->returns.count - i]));
	encoder->until_psb = until_psb;
	stack->since_note = 0;
}
