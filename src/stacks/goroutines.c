/* A thread leaves a goroutine by a call on the scheduler's stack, which never returns. Another
 * thread may take the goroutine up at once, so it is suspended at that call, and the scheduler's
 * frames have a root of their own. */
#include "stacks/stack.h"

/* The frames from @depth up are the scheduler's. */
static void leave_goroutine(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	suspend_goroutine(stitcher, stack);
	if (!stack->last_suspended)
		return;

	frame_list *frames = &stack->last_suspended->frames;
	for (size_t i = depth; i < frames->count; i++) {
		struct frame *old = &frames->items[i];
		struct frame *frame = stack_push(stitcher, stack, frame_function(stitcher, old),
						 i > depth ? old->return_ip : 0,
						 CALL_NO_CALL | (i > depth ? 0 : FRAME_SCHEDULER));
		/* It is one call, with one latency. */
		if (frame)
			frame->earlier_time = old->earlier_time;
		old->flags &= ~FRAME_COUNTED;
	}
}

/* The depth of the call by which a goroutine went to the scheduler's stack, among the first @count
 * of @frames; or 0. */
static size_t depth_of_switch(const frame_list *frames, size_t count)
{
	enum { MOST_FRAMES_SINCE = 4 };

	for (size_t depth = count; depth-- > count - min_u64(count, MOST_FRAMES_SINCE);)
		if (frames->items[depth].role == GO_MCALL ||
		    (frames->items[depth].flags & FRAME_SWITCHED))
			return depth;
	return 0;
}

static void leave_if_preempted(struct stitcher *stitcher, struct stack *stack)
{
	size_t depth = depth_of_switch(&stack->frames, stack->frames.count);
	if (depth)
		leave_goroutine(stitcher, stack, depth);
}

void goroutines_take_step(struct stitcher *stitcher, struct stack *stack)
{
	enum function_role role = stack_top(stack)->role;

	if (role == GO_MCALL)
		leave_goroutine(stitcher, stack, stack->frames.count - 1);
	else if (role == GO_PREEMPTS)
		leave_if_preempted(stitcher, stack);
	else if (role == GO_RECOVERS)
		stack->recovers = true;
}

static struct suspended_stack *named_by_switch(const struct stitcher *stitcher,
					       const struct stack *stack)
{
	const struct suspended_key *key =
		suspended_find(stitcher, stack, KEY_GOROUTINE, stack->last_switch.source);
	return key ? key->older->stack : NULL;
}

/* Nothing is in doubt then, so later returns still tell of an earlier doubt. */
bool goroutines_take_switch(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to)
{
	struct suspended_stack *found = named_by_switch(stitcher, stack);
	const frame_list *frames = found ? &found->frames : &stack->frames;
	/* If its stack has only grown, it was never suspended. */
	size_t depth = depth_of_switch(frames, frames->count - !found);
	if (!depth || frames->items[depth].return_ip != to->ip)
		return false;

	if (found) {
		size_t fresh = found->fresh - min_u64(found->fresh, frames->count - depth);
		hints_take_up(stitcher->hints, stack->index, found->hint);
		stack->goroutine = found->goroutine;
		resume_suspended(stitcher, stack, found, depth);
		stack->fresh = fresh;
	} else {
		stack_pop_to(stitcher, stack, depth, CALL_NO_RETURN);
	}
	stack->recovers = false;
	return true;
}

struct suspended_stack *goroutines_find(struct stitcher *stitcher, struct stack *stack,
					const struct code_addr *to)
{
	struct suspended_stack *found =
		stack->recovers ? stack->last_suspended : named_by_switch(stitcher, stack);

	stack->recovers = false;
	if (!found || !addr_starts_function(to))
		return found;
	/* It has ended, and a new one has its place. */
	suspended_give_up(stitcher, found);
	return NULL;
}
