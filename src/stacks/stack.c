#include "stacks/stack.h"

/* What a function inherits from the one that jumped to it. */
enum {
	SAVED_IP_FLAGS = FRAME_SIGNAL | FRAME_SIGRETURN | FRAME_KERNEL,
	INHERITED_FLAGS = SAVED_IP_FLAGS | FRAME_INJECTED | FRAME_CALLED_BY_JUMP | FRAME_SCHEDULER,
};

static struct frame *open_frame(struct stitcher *stitcher, struct stack *stack, uint32_t parent,
				const struct function *function, struct frame frame)
{
	frame.path = call_tree_child(stitcher->tree, parent, function);
	frame.id = ++stitcher->ids;
	frame.start = stack->now;
	stitcher_need(stitcher, !stitcher->tree->failed && vec_reserve(&stack->frames, 1));
	if (stitcher->status || !stack->frames.items)
		return NULL;
	stack->frames.items[stack->frames.count++] = frame;
	if (stack->counted && !(frame.flags & CALL_NO_CALL)) {
		stitcher->tree->nodes.items[frame.path].calls++;
		stitcher_give_cost(stitcher, stack,
				   (struct added_cost){ .path = frame.path, .calls = 1 });
	}
	return stack_top(stack);
}

struct frame *stack_push(struct stitcher *stitcher, struct stack *stack,
			 const struct function *function, uint64_t return_ip, uint32_t flags)
{
	const struct frame *top = stack_top(stack);

	stack->fresh++;
	return open_frame(stitcher, stack, top ? top->path : CALL_TREE_ROOT, function,
			  (struct frame){ .flags = flags, .return_ip = return_ip });
}

void stack_push_thunk(struct stitcher *stitcher, struct stack *stack, uint64_t return_ip)
{
	const struct frame *top = stack_top(stack);
	struct frame thunk = {
		.path = top->path, .flags = FRAME_THUNK, .id = top->id, .return_ip = return_ip
	};

	stack->fresh++;
	stitcher_need(stitcher, vec_push(&stack->frames, thunk));
}

void stitcher_give_call(struct stitcher *stitcher, const struct call *call)
{
	const struct call_sink *sink = stitcher->sink;
	if (!stitcher->status)
		stitcher->status = sink->call(sink->context, call, stitcher->tree, stitcher->err);
}

/* Gives out the call, and adds its time to the frame's. */
static void end_call(struct stitcher *stitcher, const struct stack *stack, struct frame *frame,
		     uint32_t flags)
{
	if (!stack->counted || (frame->flags & FRAME_THUNK) || stitcher->status)
		return;

	struct call call = {
		.id = frame->id,
		.parent_id = frame > stack->frames.items ? frame[-1].id : 0,
		.thread = stack->thread,
		.function = frame_function(stitcher, frame),
		.cpu = stack->cpu,
		.path = frame->path,
		.flags = (frame->flags | flags) & CALL_FLAGS,
		.details = (frame->flags | flags) & CALL_DETAILS,
		.start = frame->start,
		.spent = counters_since(frame->start, stack->now),
	};
	frame->earlier_time += latency_of(&call.spent);
	frame->flags |= FRAME_COUNTED;

	const struct call_sink *sink = stitcher->sink;
	if (!sink || !sink->call || !sink_wants_function(sink, call.function))
		return;
	stitcher->long_calls += call.spent.time >= sink->counts_from;
	if (sink_wants_length(sink, call.spent.time))
		stitcher_give_call(stitcher, &call);
}

void frames_copy(struct stitcher *stitcher, frame_list *to, const frame_list *from)
{
	to->count = 0;
	stitcher_need(stitcher, vec_reserve(to, from->count));
	for (size_t i = 0; i < from->count && !stitcher->status; i++) {
		const struct frame *frame = &from->items[i];
		to->items[to->count++] = (struct frame){ .path = frame->path,
							 .flags = frame->flags & ~FRAME_COUNTED,
							 .height = frame->height,
							 .tries = frame->tries,
							 .role = frame->role,
							 .return_ip = frame->return_ip,
							 .saved_ip = frame->saved_ip };
	}
}

void frames_clone(struct stitcher *stitcher, frame_list *to, const frame_list *from)
{
	*to = (frame_list){ 0 };
	stitcher_need(stitcher, vec_reserve(to, from->count));
	if (to->items)
		memcpy(to->items, from->items, (to->count = from->count) * sizeof(*to->items));
}

void frames_abandon(struct stitcher *stitcher, const struct frame *frames, size_t count)
{
	for (size_t i = 0; i < count && stitcher->latencies && !stitcher->status; i++) {
		const struct function *function = frame_function(stitcher, &frames[i]);
		if ((frames[i].flags & FRAME_COUNTED) &&
		    sink_wants_function(stitcher->sink, function))
			latencies_add(stitcher->latencies, function->index, frames[i].earlier_time);
	}
}

void stack_pop_to(struct stitcher *stitcher, struct stack *stack, size_t depth, uint32_t flags)
{
	for (; stack->frames.count > depth; stack->frames.count--) {
		end_call(stitcher, stack, stack_top(stack), flags);
		frames_abandon(stitcher, stack_top(stack), 1);
		stack->fresh -= stack->fresh > 0;
	}
}

void stack_replace(struct stitcher *stitcher, struct stack *stack, const struct function *function,
		   uint32_t flags)
{
	if (!stack->frames.count) {
		open_frame(stitcher, stack, CALL_TREE_ROOT, function,
			   (struct frame){ .flags = flags });
		return;
	}

	struct frame old = *stack_top(stack);
	size_t fresh = stack->fresh;
	bool was_thunk = old.flags & FRAME_THUNK;
	struct frame frame = {
		.flags = (was_thunk ? 0 : flags) | (old.flags & INHERITED_FLAGS),
		.return_ip = old.return_ip,
		.saved_ip = old.flags & SAVED_IP_FLAGS ? old.saved_ip : 0,
	};
	uint32_t ending = flags == CALL_BY_JUMP ? CALL_REPLACED : 0;
	stack_pop_to(stitcher, stack, stack->frames.count - 1,
		     flags & CALL_NO_CALL ? CALL_NO_RETURN : ending);
	open_frame(stitcher, stack,
		   was_thunk ? old.path : stitcher->tree->nodes.items[old.path].parent, function,
		   frame);
	stack->fresh = fresh;
}

void stack_go_on(struct stitcher *stitcher, struct stack *stack, const struct code_addr *to)
{
	const struct frame *top = stack_top(stack);
	int32_t height = to->range.is_generated ? top->height : 0;

	if (frame_function(stitcher, top) != to->range.function || addr_starts_function(to))
		stack_replace(stitcher, stack, to->range.function, CALL_BY_JUMP);
	if (stack->frames.count)
		stack_top(stack)->height = height;
}

void stack_settle(struct stitcher *stitcher, struct stack *stack, const struct code_addr *addr)
{
	const struct frame *top = stack_top(stack);
	bool borrows_frame =
		addr->range.is_part || addr->range.is_thunk || (top && (top->flags & FRAME_THUNK));

	if (!top || (!borrows_frame && frame_function(stitcher, top) != addr->range.function))
		stack_replace(stitcher, stack, addr->range.function, CALL_NO_CALL | CALL_INFERRED);
}

void stack_suspend(struct stitcher *stitcher, struct stack *stack, size_t depth, uint32_t flags)
{
	for (size_t i = stack->frames.count; i-- > depth;)
		end_call(stitcher, stack, &stack->frames.items[i], CALL_NO_RETURN | flags);
}

void stack_resume(struct stitcher *stitcher, struct stack *stack, size_t depth)
{
	for (; depth < stack->frames.count; depth++) {
		struct frame *frame = &stack->frames.items[depth];
		frame->id = depth && (frame->flags & FRAME_THUNK) ? frame[-1].id : ++stitcher->ids;
		frame->start = stack->now;
		frame->flags = (frame->flags & ~CALL_RESUMED) | CALL_NO_CALL;
	}
}
