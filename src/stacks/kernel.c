#include "flow/idioms.h"
#include "stacks/stack.h"

static bool stopped_in_return(const struct span_end *ending, uint64_t ip)
{
	return code_ends_return_thunk(space_find(&ending->space, ip), ip);
}

/* An interrupt's handler may finish a return that has reached the end of its thunk. Whether it does
 * or not, the function has ended, and only the thunk is left. */
static void end_returning_function(struct stitcher *stitcher, struct stack *stack)
{
	const struct frame *top = stack_top(stack);
	if (stack->frames.count < 2 ||
	    (top->flags & (FRAME_THUNK | FRAME_KERNEL | FRAME_RETURN_JUMPS)))
		return;

	uint64_t return_ip = top->return_ip;
	size_t fresh = stack->fresh;
	stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
	stack_push_thunk(stitcher, stack, return_ip);
	stack->fresh = fresh;
}

void kernel_take_entry(struct stitcher *stitcher, struct stack *stack,
		       const struct span_end *ending)
{
	if (ending->from >= stitcher->kernel_start && stopped_in_return(ending, ending->from))
		end_returning_function(stitcher, stack);
	/* A branch to address 0 looks like the end of the trace, until its fault comes. */
	if (stack->state == STACK_OUTSIDE || stack->state == STACK_IN_KERNEL)
		stack->state = STACK_RUNNING;

	struct frame *frame = stack_push(stitcher, stack, ending->to.range.function,
					 ending->next_ip, FRAME_KERNEL);
	if (frame)
		frame->saved_ip = ending->from;
}

/* Whether @frame is where the kernel was entered, for an exit to @ip. If the way in was not traced,
 * only its return address shows that. */
static bool is_entry(const struct stitcher *stitcher, const struct frame *frame, uint64_t ip)
{
	bool from_user = frame->return_ip && frame->return_ip < stitcher->kernel_start;
	if (ip < stitcher->kernel_start)
		return from_user && (frame->flags & FRAME_KERNEL || frame->return_ip == ip);
	return (frame->flags & FRAME_KERNEL) || frame->return_ip == ip;
}

static void return_to(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	stack_end_span(stitcher, stack, &(struct span_end){ .kind = END_BY_RETURN, .to = *to });
}

/* A handler has made the kernel's code, which had stopped at @stopped_at, go on elsewhere. It has
 * done the work of the instruction there, or has chosen the fixup for its fault. */
static void go_on_elsewhere(struct stitcher *stitcher, struct stack *stack,
			    const struct span_end *ending, uint64_t stopped_at)
{
	const struct code_addr *to = &ending->to;
	const struct frame *top = stack_top(stack);
	bool is_thunk = to->range.is_thunk || code_only_jumps(to->mapping, to->ip);
	uint64_t return_ip =
		is_thunk || addr_starts_function(to)
			? end_of_patched_call(space_find(&ending->space, stopped_at), stopped_at)
			: 0;

	if (top->return_ip == to->ip || stopped_in_return(ending, stopped_at))
		return_to(stitcher, stack, to);
	else if (return_ip && return_ip != to->ip && is_thunk)
		stack_push_thunk(stitcher, stack, return_ip);
	else if (return_ip && return_ip != to->ip)
		stack_push(stitcher, stack, to->range.function, return_ip, 0);
	else if (!is_thunk && !to->range.is_part)
		stack_go_on(stitcher, stack, to);
}

/* The way in was not traced, so all frames are the kernel's. */
static void exit_unentered(struct stitcher *stitcher, struct stack *stack,
			   const struct code_addr *to)
{
	if (addr_starts_program(to)) {
		stack_start_afresh(stitcher, stack, to);
		return;
	}
	stack_pop_to(stitcher, stack, min_u64(stack->frames.count, 1), 0);
	stack_return_outward(stitcher, stack, to);
}

void kernel_take_exit(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	const struct code_addr *to = &ending->to;
	size_t depth = stack->frames.count;

	/* An iret to the next instruction only makes the processor see changed code. */
	if (to->ip == ending->next_ip && to->ip != ending->from)
		return;
	while (depth && !is_entry(stitcher, &stack->frames.items[depth - 1], to->ip))
		depth--;
	if (!depth) {
		exit_unentered(stitcher, stack, to);
		return;
	}

	struct frame entry = stack->frames.items[depth - 1];
	bool in_place = to->ip == entry.return_ip || to->ip == entry.saved_ip;
	if (to->ip == entry.return_ip)
		stack_note_return(stitcher, stack, depth - 1, to);
	stack_pop_to(stitcher, stack, depth, CALL_NO_RETURN);
	stack_pop_to(stitcher, stack, depth - 1, 0);

	if (to->ip < stitcher->kernel_start || !stack->frames.count)
		stack_come_back(stitcher, stack, to, entry.saved_ip, entry.return_ip);
	else if (!in_place)
		go_on_elsewhere(stitcher, stack, ending, entry.saved_ip);
}

bool kernel_take_return(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	const struct frame *top = stack_top(stack);
	size_t count = stack->frames.count;

	if (top->return_ip == to->ip)
		return false;
	/* A tracer has replaced the return address, or a new thread starts. */
	if (addr_starts_function(to)) {
		stack_replace(stitcher, stack, to->range.function,
			      CALL_BY_JUMP | FRAME_RETURN_HOOK);
		return true;
	}
	/* A trampoline that has done the work of the function that called it returns for both. */
	if (count > 1 && top[-1].return_ip == to->ip && !(top->flags & FRAME_KERNEL)) {
		stack_note_return(stitcher, stack, count - 2, to);
		stack_pop_to(stitcher, stack, count - 2, 0);
		stack_settle(stitcher, stack, to);
		return true;
	}
	return false;
}

static bool jump_returns(const struct frame *top, const struct code_addr *to)
{
	/* The caller of a hook may not have been seen. */
	return top->return_ip == to->ip || ((top->flags & FRAME_RETURN_HOOK) && !top->return_ip &&
					    !to->range.is_thunk && !addr_starts_function(to));
}

bool kernel_take_jump(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	const struct frame *top = stack_top(stack);
	const struct code_addr *to = &ending->to;

	if (ending->kind != END_BY_JUMP && jump_returns(top, to)) {
		return_to(stitcher, stack, to);
		return true;
	}
	return to->range.is_thunk || (to->range.is_part && !(top->flags & FRAME_THUNK));
}
