#include "flow/idioms.h"
#include "image/unwind.h"
#include "stacks/stack.h"

struct callers stack_doubt(struct stitcher *stitcher, struct stack *stack)
{
	stack->fresh = 0;
	stitcher_need(stitcher, hints_ask(stitcher->hints, stack->index, stack->now.instructions,
					  &stitcher->callers));
	return (struct callers){ .items = stitcher->callers.items,
				 .count = stitcher->callers.count };
}

void stack_note_return(struct stitcher *stitcher, struct stack *stack, size_t depth,
		       const struct code_addr *to)
{
	if (stack->fresh >= stack->frames.count - depth)
		return;
	hints_tell(stitcher->hints, stack->index,
		   (struct caller){ .ip = to->ip, .function = to->range.function });
	stitcher->guessed_wrong |= !depth;
}

void stack_find_again(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	struct callers callers = stack_doubt(stitcher, stack);

	if (stack->state == STACK_UNSEEN && to->ip >= stitcher->kernel_start &&
	    forks_lead_to(stitcher, callers))
		forks_inherit_frames(stitcher, stack);
	stack_recover(stitcher, stack, to, callers);
	stack->fresh = 0;
	stack->was_found_again = true;
}

void stack_start_afresh(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	stack_pop_to(stitcher, stack, 0, CALL_NO_RETURN);
	stack->before_gap.count = 0;
	stack_find_again(stitcher, stack, to);
}

static void jump_nonlocally(struct stitcher *stitcher, struct stack *stack,
			    const struct code_addr *to)
{
	stack_jump_nonlocally(stitcher, stack, to, stack_doubt(stitcher, stack));
	stack->fresh = 0;
}

/* makecontext and Go make the first function of a stack return to the start of another, or to one
 * byte past it. */
static bool is_made_up_return(const struct code_addr *to)
{
	return to->range.start && to->ip - to->range.start <= 1;
}

void stack_return_outward(struct stitcher *stitcher, struct stack *stack,
			  const struct code_addr *to)
{
	const struct frame *top = stack_top(stack);
	bool matches = top && frame_resume_ip(top) == to->ip;

	if (is_made_up_return(to) && !matches) {
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP | CALL_INFERRED);
		return;
	}
	hints_tell(stitcher->hints, stack->index,
		   (struct caller){ .ip = to->ip, .function = to->range.function });
	stitcher->guessed_wrong |= !matches || stack->frames.count == 1;
	if (top && (matches || !frame_resume_ip(top)))
		stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
	else
		stack_jump_nonlocally(stitcher, stack, to, (struct callers){ 0 });
	stack_settle(stitcher, stack, to);
	stack->fresh = 0;
}

/* A handler can make the thread call a function, as Go does to preempt. That looks like a second
 * signal, until it returns to anything but the code that ends one. */
static bool ends_handler(const struct frame *top, const struct code_addr *to)
{
	return (top->flags & FRAME_SIGNAL) && top->saved_ip != to->ip &&
	       (!(top->flags & FRAME_INJECTED) || code_ends_signal(to->mapping, to->ip));
}

static void on_return(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	const struct frame *top = stack_top(stack);
	const struct code_addr *to = &ending->to;
	bool switched = top && frame_may_switch(top);

	if (top && to->ip >= stitcher->kernel_start && kernel_take_return(stitcher, stack, to))
		return;
	if (top && (generated_take_return(stitcher, stack, ending) ||
		    (switched && ocaml_take_switch(stitcher, stack, to))))
		return;
	if (top && !switched && ends_handler(top, to)) {
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP | FRAME_SIGRETURN);
	} else if (!stack->fresh && !switched) {
		stack_return_outward(stitcher, stack, to);
	} else if (top && !switched && (top->return_ip == to->ip || !top->return_ip)) {
		stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
		stack_settle(stitcher, stack, to);
	} else {
		jump_nonlocally(stitcher, stack, to);
	}
}

static void on_jump(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	const struct frame *top = stack_top(stack);
	const struct code_addr *to = &ending->to;
	if (!top) {
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
		return;
	}
	if (((top->flags & FRAME_SWITCHED) && ocaml_take_switch(stitcher, stack, to)) ||
	    (to->ip >= stitcher->kernel_start && kernel_take_jump(stitcher, stack, ending)) ||
	    generated_take_jump(stitcher, stack, ending))
		return;

	bool indirect = ending->kind != END_BY_JUMP, in_thunk = top->flags & FRAME_THUNK;
	bool stays = frame_function(stitcher, top) == to->range.function;
	bool lands_inside = to->range.start && to->ip != to->range.start;

	if (top->role == GO_GOES_ON && frame_may_switch(top) &&
	    goroutines_take_switch(stitcher, stack, to))
		return;
	if (indirect && frame_may_switch(top)) {
		jump_nonlocally(stitcher, stack, to);
		return;
	}
	if (in_thunk)
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	else if (ending->kind == END_BY_GENERATED_JUMP && top->height < 0)
		on_return(stitcher, stack, ending);
	else if (indirect && lands_inside && !stays && !ending->from_generated)
		jump_nonlocally(stitcher, stack, to);
	else
		stack_go_on(stitcher, stack, to);
}

static void on_runtime(struct stitcher *stitcher, struct stack *stack,
		       const struct span_end *ending)
{
	if (!stack->frames.count)
		return;
	if (ending->idiom) {
		generated_take_idiom(stitcher, stack, ending);
		return;
	}

	enum function_role role = stack_top(stack)->role = ending->to.range.role;
	if (role <= GO_RECOVERS)
		goroutines_take_step(stitcher, stack);
	else if (role <= OCAML_RESUME)
		ocaml_take_step(stitcher, stack);
	else
		generated_take_step(stack);
}

bool addr_starts_program(const struct code_addr *addr)
{
	const struct mapping *mapping = addr->mapping;
	return mapping && image_is_entry_point(mapping->image, mapping_offset(mapping, addr->ip));
}

void stack_come_back(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to,
		     uint64_t stopped_at, uint64_t resumes_at)
{
	const struct frame *top = stack_top(stack);
	bool by_system_call = stopped_at != resumes_at;
	bool signal_ended = top && (top->flags & FRAME_SIGRETURN) && by_system_call;

	forks_note_return(stack);
	if (signal_ended) {
		resumes_at = top->saved_ip;
		stopped_at = resumes_at - SYSCALL_SIZE;
		stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
		top = stack_top(stack);
	}
	if (top && (to->ip == stopped_at || to->ip == resumes_at))
		return;
	/* A 32-bit vdso's system call returns past an `int $0x80`, which is there for restarts. */
	if (top && by_system_call && to->ip == resumes_at + SYSCALL_SIZE && to->ip <= UINT32_MAX &&
	    !addr_starts_function(to))
		return;

	if (addr_starts_program(to)) {
		stack_start_afresh(stitcher, stack, to);
	} else if (top && signal_ended && to->range.is_generated) {
		/* A runtime has turned a fault into a branch. */
		stack_go_on(stitcher, stack, to);
	} else if (top && (addr_starts_function(to) || !to->range.start)) {
		struct frame *frame =
			stack_push(stitcher, stack, to->range.function, 0,
				   FRAME_SIGNAL | (signal_ended ? FRAME_INJECTED : 0));
		if (frame)
			frame->saved_ip = resumes_at;
	} else {
		stack_find_again(stitcher, stack, to);
	}
}

/* Code inside an address filter is entered by a return to it, or by a call. */
static void enter_filter(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	const struct frame *top = stack_top(stack);

	if (top && top->return_ip == to->ip)
		stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
	else if (addr_starts_function(to))
		stack_push(stitcher, stack, to->range.function, 0, 0);
	else
		stack_find_again(stitcher, stack, to);
}

static void on_trace_begin(struct stitcher *stitcher, struct stack *stack,
			   const struct span_end *ending)
{
	if (stack->state == STACK_UNSEEN && ending->to.ip < stitcher->kernel_start &&
	    ending->to.range.function->forks)
		forks_inherit_frames(stitcher, stack);

	if (stack->state == STACK_IN_KERNEL && !ending->at_psb)
		stack_come_back(stitcher, stack, &ending->to, stack->stopped_at, stack->resumes_at);
	else if (stack->state == STACK_OUTSIDE && !ending->at_psb)
		enter_filter(stitcher, stack, &ending->to);
	else
		stack_find_again(stitcher, stack, &ending->to);
	stack->state = STACK_RUNNING;
}

bool ending_enters_kernel(const struct span_end *ending)
{
	return ending->kind == END_BY_EVENT && !(ending->flags & BRANCH_RETURN) &&
	       (ending->flags & (BRANCH_SYSCALL | BRANCH_INTERRUPT | BRANCH_ASYNC));
}

static bool crosses_from_kernel(uint16_t flags)
{
	return (flags & BRANCH_RETURN) && (flags & (BRANCH_SYSCALL | BRANCH_INTERRUPT));
}

static void on_trace_end(struct stitcher *stitcher, struct stack *stack,
			 const struct span_end *ending)
{
	stack->state = ending_enters_kernel(ending) ? STACK_IN_KERNEL : STACK_OUTSIDE;
	stack->stopped_at = ending->from;
	stack->resumes_at = ending->next_ip;
	stack->pause = ending->pause;
	if (stack->state == STACK_IN_KERNEL)
		return;

	if (crosses_from_kernel(ending->flags))
		stack_pop_to(stitcher, stack, 0, 0);
	else if (ending->flags & BRANCH_CALL)
		stack_push(stitcher, stack, ending->to.range.function, ending->next_ip, 0);
	else if ((ending->flags & BRANCH_RETURN) && stack->frames.count)
		stack_pop_to(stitcher, stack, stack->frames.count - 1, 0);
}

static void on_event(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	if ((ending->flags & BRANCH_SYSCALL) && !(ending->flags & BRANCH_RETURN))
		forks_note_system_call(stitcher, stack, ending);

	if (ending->flags & BRANCH_TRACE_BEGIN) {
		on_trace_begin(stitcher, stack, ending);
	} else if ((ending->flags & BRANCH_TRACE_END) || !ending->to.ip) {
		on_trace_end(stitcher, stack, ending);
	} else if (crosses_from_kernel(ending->flags)) {
		kernel_take_exit(stitcher, stack, ending);
	} else if ((ending->flags & BRANCH_CALL) && ending_enters_kernel(ending)) {
		kernel_take_entry(stitcher, stack, ending);
	} else if (ending->flags & BRANCH_CALL) {
		stack_push(stitcher, stack, ending->to.range.function, ending->next_ip, 0);
	} else if (ending->flags & BRANCH_RETURN) {
		on_return(stitcher, stack, ending);
	} else {
		on_jump(stitcher, stack, ending);
	}
}

void stack_end_span(struct stitcher *stitcher, struct stack *stack, const struct span_end *ending)
{
	struct frame *top = stack_top(stack);

	if (ending->kind == END_BY_RETURN && top && (top->flags & FRAME_RETURN_JUMPS)) {
		struct span_end jump = *ending;
		jump.kind = END_BY_INDIRECT_JUMP;
		top->flags &= ~FRAME_RETURN_JUMPS;
		on_jump(stitcher, stack, &jump);
	} else if (ending->kind == END_BY_RETURN) {
		on_return(stitcher, stack, ending);
	} else if (ending->kind == END_BY_JUMP || ending->kind == END_BY_INDIRECT_JUMP ||
		   ending->kind == END_BY_GENERATED_JUMP) {
		on_jump(stitcher, stack, ending);
	} else if (ending->kind == END_BY_RUNTIME) {
		on_runtime(stitcher, stack, ending);
	} else if (ending->kind == END_BY_EVENT) {
		on_event(stitcher, stack, ending);
	} else if (ending->kind == END_BY_GAP && stack->state != STACK_UNSEEN) {
		stack->state = STACK_LOST;
		stack->gap_cause = ending->cause;
	}
}
