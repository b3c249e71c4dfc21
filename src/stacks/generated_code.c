/* Code that a runtime generates need not pair `call` with `ret`. An interpreter pushes a return
 * address and jumps, a stub pops one and jumps, and the runtime rewrites those of code that it has
 * given up. So what counts is whether a frame's return address is still on the stack: see struct
 * height_change. */
#include "stacks/stack.h"

/* A compiled frame stands for as many interpreted ones as it has inlined. */
static void unpack_frames(struct stitcher *stitcher, struct stack *stack,
			  const struct code_addr *to)
{
	stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	for (; stack->frames_unpacked > 1; stack->frames_unpacked--)
		stack_push(stitcher, stack, to->range.function, to->ip,
			   CALL_NO_CALL | FRAME_CALLED_BY_JUMP);
}

static void push_stub(struct stitcher *stitcher, struct stack *stack, const struct code_addr *stub)
{
	stack_push(stitcher, stack, stub->range.function, stub->ip,
		   CALL_NO_CALL | FRAME_CALLED_BY_JUMP);
}

/* HotSpot's stub gets here by a call or by a jump. It ends by returning from a frame that it builds
 * like the interpreted ones. */
static void drop_compiled_frame(struct stitcher *stitcher, struct stack *stack,
				const struct code_addr *stub)
{
	if (stack_top(stack)->height <= 0 && stack->frames.count > 1)
		stack_pop_to(stitcher, stack, stack->frames.count - 1, CALL_NO_RETURN);
	stack_top(stack)->flags |= FRAME_DEOPTIMIZED;
	stack->frames_unpacked = -1; /* so that its own is not counted */
	push_stub(stitcher, stack, stub);
}

/* V8's builtin has been called from the optimised code. It returns to another builtin, and that
 * returns into the last of the new frames. */
static void mark_optimized_frame(struct stack *stack)
{
	struct frame *top = stack_top(stack);

	stack->frames_unpacked = 0;
	if (stack->frames.count < 3)
		return;
	top[-1].height = sizeof(uint64_t);
	top[-2].flags |= FRAME_DEOPTIMIZED;
}

void generated_take_idiom(struct stitcher *stitcher, struct stack *stack,
			  const struct span_end *ending)
{
	struct frame *top = stack_top(stack);

	if (ending->idiom == IDIOM_LEAVES_CALLER) {
		top->role = V8_REPLACES_INTERPRETED;
	} else if (ending->idiom == IDIOM_RUNS_VIRTUAL_THREAD) {
		top->role = JVM_RUNS_VIRTUAL_THREAD;
	} else if (ending->idiom == IDIOM_THAWS_FRAMES) {
		top->flags &= ~FRAME_SWITCHED;
		push_stub(stitcher, stack, &ending->to);
	} else if (ending->idiom == IDIOM_DEOPTIMIZES) {
		drop_compiled_frame(stitcher, stack, &ending->to);
	} else {
		stack->frames_unpacked++;
	}
}

void generated_take_step(struct stack *stack)
{
	const struct frame *top = stack_top(stack);

	if (top->role == V8_DEOPTIMIZES)
		mark_optimized_frame(stack);
	else if (top->role == V8_UNPACKS_FRAME)
		stack->frames_unpacked++;
	else if (top->role == V8_FINDS_HANDLER)
		stack->frames_passed = 0;
	else if (top->role == V8_PASSES_FRAME && stack->frames.count > 1)
		stack->frames_passed += top[-1].role == V8_FINDS_HANDLER;
}

/* Ends the frames from @depth up, the first of them with @flags. */
static void return_to(struct stitcher *stitcher, struct stack *stack, size_t depth, uint32_t flags,
		      const struct code_addr *to)
{
	const struct frame *frame = &stack->frames.items[depth];
	/* Nothing shows which virtual thread goes on, so its callers are unknown. */
	if (depth && frame[-1].role == JVM_RUNS_VIRTUAL_THREAD && frame->return_ip != to->ip) {
		stack_pop_to(stitcher, stack, depth + 1, CALL_NO_RETURN | CALL_UNWOUND);
		stack_replace(stitcher, stack, to->range.function, CALL_NO_CALL | CALL_INFERRED);
		return;
	}

	stack_note_return(stitcher, stack, depth, to);
	stack_pop_to(stitcher, stack, depth + 1, CALL_NO_RETURN | CALL_UNWOUND);
	stack_pop_to(stitcher, stack, depth, flags);
	if (depth && (stack_top(stack)->flags & FRAME_DEOPTIMIZED))
		unpack_frames(stitcher, stack, to);
	else
		stack_settle(stitcher, stack, to);
}

/* The depth of a frame near the top that returns to @ip, or else that of the top one. */
static size_t depth_of_return(const struct stack *stack, uint64_t ip)
{
	enum { MOST_SKIPPED = 16 };
	size_t top = stack->frames.count - 1;

	for (size_t depth = top; depth-- > top - min_u64(top, MOST_SKIPPED);)
		if (stack->frames.items[depth].return_ip == ip)
			return depth;
	return top;
}

static bool replace_on_stack(struct stitcher *stitcher, struct stack *stack,
			     const struct span_end *ending)
{
	const struct code_addr *to = &ending->to;
	const struct frame *top = stack_top(stack);
	bool is_prologue =
		ending->kind == END_BY_INDIRECT_JUMP && !ending->from_generated &&
		stack->frames.count > 1 &&
		frame_is_prologue(top, frame_function(stitcher, top - 1), to->range.function);
	size_t ended = top->role == V8_REPLACES_INTERPRETED
			       ? 2
			       : top->role == V8_REPLACES_ON_STACK || is_prologue;

	if (!ended || ended >= stack->frames.count || !to->range.is_generated ||
	    top->return_ip == to->ip)
		return false;
	stack_pop_to(stitcher, stack, stack->frames.count - ended, CALL_REPLACED);
	stack_go_on(stitcher, stack, to);
	return true;
}

/* A virtual thread yields by returning from the frame that it runs on top of. */
static bool yield(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	for (size_t depth = stack->frames.count; depth-- && stack_may_search(stack, depth);) {
		if (stack->frames.items[depth].role == JVM_RUNS_VIRTUAL_THREAD) {
			stack_pop_to(stitcher, stack, depth + 1, CALL_NO_RETURN | CALL_SUSPENDED);
			return_to(stitcher, stack, depth, 0, to);
			return true;
		}
	}
	return false;
}

bool generated_take_return(struct stitcher *stitcher, struct stack *stack,
			   const struct span_end *ending)
{
	struct frame *top = stack_top(stack);
	const struct code_addr *to = &ending->to;
	size_t depth = stack->frames.count - 1;
	/* V8 builds the new frames on the same stack, though it loads the pointer anew. */
	bool deoptimizes = depth && (top[-1].flags & FRAME_DEOPTIMIZED);
	if (frame_may_switch(top) && !deoptimizes)
		return ending->from_generated && yield(stitcher, stack, to);
	if ((top->flags & (FRAME_SIGNAL | FRAME_KERNEL | FRAME_THUNK)) ||
	    (top->return_ip == to->ip && !(top->flags & FRAME_CALLED_BY_JUMP)))
		return false;

	if (top->height > 0) {
		top->height -= sizeof(uint64_t);
		stack_go_on(stitcher, stack, to);
	} else if (replace_on_stack(stitcher, stack, ending)) {
		return true;
	} else if (top->flags & FRAME_CALLED_BY_JUMP) {
		return_to(stitcher, stack, depth, 0, to);
	} else if (top->return_ip &&
		   (ending->from_generated || to->range.is_generated || deoptimizes)) {
		return_to(stitcher, stack, depth_of_return(stack, to->ip),
			  ending->kind == END_BY_RETURN ? 0 : CALL_NO_RETURN | CALL_UNWOUND, to);
	} else {
		return false;
	}
	return true;
}

/* V8's search for a handler has stepped over each frame that the exception ends. */
static bool unwind(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	size_t passed = stack->frames_passed, count = stack->frames.count;
	if (!passed)
		return false;

	stack->frames_passed = 0;
	if (passed > stack->fresh)
		stack_doubt(stitcher, stack);
	stack_pop_to(stitcher, stack, count - min_u64(count, passed),
		     CALL_NO_RETURN | CALL_UNWOUND);
	/* An interpreted function goes on by way of a builtin that has no frame. */
	if (!stack->frames.count || !addr_starts_function(to))
		stack_settle(stitcher, stack, to);
	return true;
}

bool generated_take_jump(struct stitcher *stitcher, struct stack *stack,
			 const struct span_end *ending)
{
	struct frame *top = stack_top(stack);
	const struct code_addr *to = &ending->to;

	if (ending->kind == END_BY_JUMP || (top->flags & FRAME_THUNK))
		return false;
	if (frame_may_switch(top))
		return unwind(stitcher, stack, to);
	if (top->flags & FRAME_PUSHED_RETURN) {
		top->flags &= ~FRAME_PUSHED_RETURN;
		stack_push(stitcher, stack, to->range.function, ending->next_ip,
			   FRAME_CALLED_BY_JUMP);
		return true;
	}
	if (top->role != V8_ENTERS_BYTECODE)
		return replace_on_stack(stitcher, stack, ending);
	stack_go_on(stitcher, stack, to);
	return true;
}
