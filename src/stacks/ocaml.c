/* An exception goes to the last `try` that is still open. An effect takes the frames of its fiber
 * off the stack, and whoever continues it puts them on top of their own. */
#include "stacks/stack.h"

static bool raise_exception(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to)
{
	size_t found = 0;

	/* The runtime links its own handlers in other ways, and a trace may lack a try's start. */
	for (size_t depth = stack->frames.count; depth && stack_may_search(stack, depth); depth--) {
		const struct frame *frame = &stack->frames.items[depth - 1];
		if (frame_function(stitcher, frame) == to->range.function &&
		    (frame->tries > 0 || !found))
			found = depth;
		if (frame->tries > 0 || (found && frame->role == OCAML_RUNSTACK))
			break;
	}
	stack_top(stack)->flags &= ~(FRAME_RAISES | FRAME_SWITCHED);
	if (stack->frames.count - found > stack->fresh || !found) {
		struct callers callers = stack_doubt(stitcher, stack);
		if (!found) {
			stitcher->guessed_wrong = true;
			stack_recover(stitcher, stack, to, callers);
			stack->fresh = 0;
			return true;
		}
	}

	stack_pop_to(stitcher, stack, found, CALL_NO_RETURN | CALL_UNWOUND);
	stack_top(stack)->tries -= stack_top(stack)->tries > 0;
	stack_top(stack)->flags &= ~FRAME_SWITCHED;
	return true;
}

static size_t count_fibers(const frame_list *frames)
{
	size_t count = 0;
	vec_for_each(frame, frames)
		count += frame->role == OCAML_RUNSTACK;
	return count;
}

/* That of the first frame of the fiber whose handler gets the effect, or 0 if none is known. */
static size_t depth_of_fiber(const struct stack *stack)
{
	size_t found = 0, left = stack->fibers_passed + 1;

	for (size_t depth = stack->frames.count; left && depth--;) {
		if (stack->frames.items[depth].role == OCAML_RUNSTACK) {
			found = depth;
			left--;
		}
	}
	return found;
}

/* The handler at @to takes the place of the fiber's first frame. */
static bool perform(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	/* An effect that nothing handles becomes an exception. */
	if (strcmp(to->range.function->name, "caml_apply3") != 0)
		return false;

	size_t depth = depth_of_fiber(stack);
	uint64_t return_ip = depth ? stack->frames.items[depth].return_ip : 0;
	if (stack->fibers_passed)
		stack->last_switch.before = stack->performed_at;
	suspend_frames(stitcher, stack, depth);
	if (stack->last_suspended)
		stack->last_suspended->is_continuation = true;
	stack_doubt(stitcher, stack);
	stack_push(stitcher, stack, to->range.function, return_ip, CALL_BY_JUMP);
	stack->fresh = 0;
	return true;
}

/* The function at @to runs in the place of the call that performed the effect. */
static bool resume(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	struct callers callers = stack_doubt(stitcher, stack);
	struct suspended_stack *continuation = stack_choose_continuation(stitcher, stack, callers);

	if (continuation)
		resume_on_top(stitcher, stack, continuation);
	stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	stack_correct(stitcher, stack, to, callers);
	stack->fresh = 0;
	return true;
}

void ocaml_take_step(struct stitcher *stitcher, struct stack *stack)
{
	enum function_role role = stack_top(stack)->role;
	struct suspended_stack *last = stack->last_suspended;

	if (role == OCAML_PERFORM)
		stack->fibers_passed = 0;
	/* A handler passes an effect on as if it had never taken it. */
	if (role == OCAML_REPERFORM && last && last->is_continuation) {
		stack->fibers_passed = count_fibers(&last->frames);
		stack->performed_at = last->stack_pointer;
		resume_on_top(stitcher, stack, last);
		if (!stitcher->status) /* or else the stack may be empty */
			stack_top(stack)->flags &= ~FRAME_SWITCHED;
	}
}

bool ocaml_take_switch(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	const struct frame *top = stack_top(stack);

	if (top->flags & FRAME_RAISES)
		return raise_exception(stitcher, stack, to);
	if (top->role == OCAML_PERFORM)
		return perform(stitcher, stack, to);
	if (top->role == OCAML_RESUME)
		return resume(stitcher, stack, to);
	if (top->role != OCAML_RUNSTACK)
		return false;
	stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	return true;
}
