#include "flow/idioms.h"
#include "stacks/summary_state.h"

/* If not, the frame under the span is running. */
static ALWAYS_INLINE bool has_own_frame(const struct summary_state *state)
{
	return state->top > state->worker->frames.items;
}

/* Another thread may have left the stack that a switch leads to. So the switch gets a span of its
 * own, which is stitched as late as its time allows. */
static void date_switch(struct summary_state *state, const struct code_addr *from)
{
	const struct trace_traits *trace = &state->worker->recording->trace;
	uint64_t time = state->worker->times.at->time;

	if (time)
		state->order = max_u64(state->order, trace_ticks(trace, time));
	summary_cut_span(state, &(struct span_end){ .kind = END_PLAIN, .to = *from });
}

static NEVER_INLINE void cut_at_branch(struct summary_state *state, const struct stack_op *op,
				       const struct code_addr *to)
{
	static const uint8_t kinds[] = { [STACK_OP_RETURN] = END_BY_RETURN,
					 [STACK_OP_JUMP] = END_BY_JUMP,
					 [STACK_OP_INDIRECT_JUMP] = END_BY_INDIRECT_JUMP,
					 [STACK_OP_GENERATED_JUMP] = END_BY_GENERATED_JUMP };

	if (state->top->flags & FRAME_SWITCHED)
		date_switch(state, op->from);
	summary_cut_span(state, &(struct span_end){ .kind = kinds[op->kind],
						    .from_generated = op->from->range.is_generated,
						    .next_ip = op->next_ip,
						    .to = *to });
}

/* 0 when out of memory. */
static uint32_t add_node(struct summary_state *state, uint32_t parent,
			 const struct function *function, uint32_t index)
{
	struct summary_worker *worker = state->worker;

	if (!vec_extend_to(&worker->functions, index + 1ULL) ||
	    !vec_push(&state->summary->nodes, (struct span_node){ .function = function,
								  .function_index = index,
								  .parent = parent })) {
		state->failed = true;
		return 0;
	}
	struct function_slot *slot = &worker->functions.items[index];
	if (UNLIKELY(slot->verdict == NOT_ASKED))
		slot->verdict = sink_wants_function(worker->sink, function) ? WANTED : UNWANTED;
	vec_last(&state->summary->nodes)->is_wanted = slot->verdict == WANTED;
	state->nodes = state->summary->nodes.items;
	return state->summary->nodes.count - 1;
}

static NEVER_INLINE uint32_t add_to_list(struct summary_state *state,
					 const struct function *function, uint32_t index)
{
	uint32_t node = add_node(state, state->root, function, index);
	if (!node)
		return state->leaf;
	state->worker->functions.items[index].node = node + state->numbering;
	return node;
}

/* The child's slot, or the unused one where it belongs. @parent is a running number. */
static ALWAYS_INLINE struct node_slot *probe(const struct summary_state *state, uint32_t parent,
					     uint32_t function)
{
	const struct summary_worker *worker = state->worker;

	for (size_t at = (parent * 0x9e3779b97f4a7c15 + function * 0xd6e8feb86659fd93) >> 32;;
	     at++) {
		struct node_slot *slot = &worker->node_slots.items[at & (state->slot_count - 1)];
		if (LIKELY(slot->parent == parent && slot->function == function) ||
		    slot->node <= state->root + state->numbering)
			return slot;
	}
}

static void put_in_slot(const struct summary_state *state, uint32_t node)
{
	struct node_slot slot = { .parent = node_at(state, node)->parent + state->numbering,
				  .function = node_at(state, node)->function_index,
				  .node = node + state->numbering };
	*probe(state, slot.parent, slot.function) = slot;
}

static NEVER_INLINE uint32_t add_to_tree(struct summary_state *state,
					 const struct function *function, uint32_t index)
{
	enum { SLOTS_PER_NODE = 3 };
	__typeof__(state->worker->node_slots) *slots = &state->worker->node_slots;
	size_t count = state->summary->nodes.count;

	if (SLOTS_PER_NODE * (count - state->root) > state->slot_count) {
		size_t room = 2 * state->slot_count;
		if (!vec_extend_to(slots, room)) {
			state->failed = true;
			return state->leaf;
		}
		state->slot_count = room;
		memset(slots->items, 0, room * sizeof(*slots->items));
		for (uint32_t node = state->root + 1; node < count; node++)
			put_in_slot(state, node);
	}
	uint32_t node = add_node(state, state->leaf, function, index);
	if (node)
		put_in_slot(state, node);
	return node ? node : state->leaf;
}

/* Makes the leaf the node of a callee. *@function is seldom read, so it need not be in
 * the cache. */
static ALWAYS_INLINE void go_down(struct summary_state *state,
				  const struct function *const *function, uint32_t index)
{
	const struct summary_worker *worker = state->worker;
	uint32_t root = state->root + state->numbering;

	if (worker->lists_functions) {
		uint32_t node = LIKELY(index < worker->functions.count)
					? worker->functions.items[index].node
					: 0;
		state->leaf = LIKELY(node > root) ? node - state->numbering
						  : add_to_list(state, *function, index);
	} else {
		uint32_t node = probe(state, state->leaf + state->numbering, index)->node;
		state->leaf = LIKELY(node > root) ? node - state->numbering
						  : add_to_tree(state, *function, index);
	}
}

static ALWAYS_INLINE void enter_known(struct summary_state *state, const struct code_addr *to,
				      uint32_t index, uint32_t flags)
{
	struct frame *frame = state->top;

	go_down(state, &to->range.function, index);
	struct span_node *node = node_at(state, frame->path = state->leaf);
	node->calls++;
	node->open_calls++;
	frame->flags = flags;
	frame->id = ++state->span.ids;
	frame->tries = frame->role = 0;
	frame->saved_ip = frame->earlier_time = 0;
	/* A copy of the whole would wait for the stores that have just set these. */
	frame->start.time = state->now.time;
	frame->start.instructions = state->now.instructions;
	frame->start.branches = state->now.branches;
	frame->start.cycles = state->now.cycles;
	frame->start.paused = state->now.paused;
}

static ALWAYS_INLINE void enter(struct summary_state *state, const struct code_addr *to,
				uint32_t flags)
{
	enter_known(state, to, to->range.function->index, flags);
}

static NEVER_INLINE void keep_call(struct summary_state *state, const struct frame *frame)
{
	struct call call = {
		.id = frame->id,
		.parent_id = frame[-1].id,
		.function = node_at(state, frame->path)->function,
		.path = frame->path,
		.flags = frame->flags & CALL_FLAGS,
		.details = frame->flags & CALL_DETAILS,
		.is_inner = true,
		.start = frame->start,
		.spent = counters_since(frame->start, state->now),
	};
	state->failed |= !vec_push(&state->summary->calls, call);
}

/* The node that the top frame was entered from. */
static ALWAYS_INLINE uint32_t caller_node(const struct summary_state *state)
{
	return state->worker->lists_functions ? state->top[-1].path
					      : node_at(state, state->top->path)->parent;
}

/* Ends the call of the top frame, which is no thunk's. */
static ALWAYS_INLINE void leave(struct summary_state *state)
{
	struct summary_worker *worker = state->worker;
	const struct frame *frame = state->top;
	struct span_node *node = node_at(state, frame->path);
	struct counters spent = counters_since(frame->start, state->now);

	state->leaf = caller_node(state);
	if (worker->lists_functions)
		summary_close_call(state, frame, node);
	if (!node->is_wanted)
		return;
	if (state->gives_lengths) {
		state->lengths[state->length_count++] =
			(struct call_length){ .nanoseconds = latency_of(&spent),
					      .function = node->function_index };
		if (UNLIKELY(state->length_count == LENGTHS_AT_ONCE))
			summary_add_lengths(state);
	}
	if (!state->gives_calls)
		return;
	state->span.long_calls += spent.time >= worker->sink->counts_from;
	if (worker->sink->call_filter ? summary_call_passes(state, node->function_index)
				      : sink_wants_length(worker->sink, spent.time))
		keep_call(state, frame);
}

static NEVER_INLINE bool make_room_for_frame(struct summary_state *state)
{
	__typeof__(state->worker->frames) *frames = &state->worker->frames;
	size_t depth = state->top - frames->items;

	state->failed |= !vec_extend_to(frames, 2 * frames->count);
	state->top = frames->items + depth;
	state->last_frame = vec_last(frames);
	return state->top < state->last_frame;
}

/* False when out of memory. */
static ALWAYS_INLINE bool push_frame(struct summary_state *state, uint64_t return_ip)
{
	if (UNLIKELY(state->top == state->last_frame) && !make_room_for_frame(state))
		return false;
	state->top++;
	state->top->height = 0;
	state->top->return_ip = return_ip;
	return true;
}

static void on_call(struct summary_state *state, const struct stack_op *op,
		    const struct code_addr *to)
{
	if (UNLIKELY(to->range.saves_context))
		state->top->saved_ip = op->next_ip;
	if (!push_frame(state, op->next_ip))
		return;
	if (LIKELY(!to->range.is_thunk))
		enter(state, to, 0);
	else
		*state->top = (struct frame){ .path = state->leaf,
					      .flags = FRAME_THUNK,
					      .id = state->top[-1].id,
					      .return_ip = op->next_ip };
}

static void pop_frame(struct summary_state *state)
{
	if (!(state->top->flags & FRAME_THUNK))
		leave(state);
	state->top--;
}

static void on_jump(struct summary_state *state, const struct stack_op *op,
		    const struct code_addr *to);

/* The end of a retpoline, or the usual case of what generated_code.c does. */
static void on_odd_return(struct summary_state *state, const struct stack_op *op,
			  const struct code_addr *to)
{
	struct frame *top = state->top;
	if (top->flags & FRAME_RETURN_JUMPS) {
		struct stack_op jump = *op;
		jump.kind = STACK_OP_INDIRECT_JUMP;
		top->flags &= ~FRAME_RETURN_JUMPS;
		on_jump(state, &jump, to);
		return;
	}

	bool is_plain = has_own_frame(state) && !(top->flags & (FRAME_SWITCHED | FRAME_THUNK));
	if (is_plain && top->height > 0 &&
	    node_at(state, top->path)->function == to->range.function)
		top->height -= sizeof(uint64_t);
	else if (is_plain && top->height <= 0 && (top->flags & FRAME_CALLED_BY_JUMP) &&
		 node_at(state, caller_node(state))->function == to->range.function)
		pop_frame(state);
	else
		cut_at_branch(state, op, to);
}

static void on_return(struct summary_state *state, const struct stack_op *op,
		      const struct code_addr *to)
{
	const struct frame *top = state->top;

	if (has_own_frame(state) && top->return_ip == to->ip &&
	    !(top->flags & (FRAME_SWITCHED | FRAME_RETURN_JUMPS)))
		pop_frame(state);
	else
		on_odd_return(state, op, to);
}

static void tail_call(struct summary_state *state, struct frame *top, const struct code_addr *to)
{
	top->flags |= CALL_REPLACED;
	leave(state);
	enter(state, to, CALL_BY_JUMP | (top->flags & FRAME_CALLED_BY_JUMP));
	top->height = to->range.is_generated ? top->height : 0;
}

/* For the span's own top frame. Only the stitcher knows the frame under the span. */
static bool may_leave_prologue(const struct summary_state *state, const struct stack_op *op,
			       const struct code_addr *to)
{
	if (!to->range.is_generated || op->kind != STACK_OP_INDIRECT_JUMP ||
	    op->from->range.is_generated)
		return false;
	const struct function *caller = node_at(state, state->top[-1].path)->function;
	return !caller || frame_is_prologue(state->top, caller, to->range.function);
}

static void on_jump(struct summary_state *state, const struct stack_op *op,
		    const struct code_addr *to)
{
	struct frame *top = state->top;
	bool is_own = has_own_frame(state);
	bool indirect = op->kind != STACK_OP_JUMP;
	bool generated = op->kind == STACK_OP_GENERATED_JUMP;
	/* A kernel's return hook goes back to its caller by a jump. */
	bool may_return = !is_own && to->ip >= state->worker->ops.kernel_start;

	if (indirect && ((top->flags & FRAME_SWITCHED) || may_return)) {
		cut_at_branch(state, op, to);
		return;
	}
	if (indirect && (top->flags & FRAME_PUSHED_RETURN)) {
		top->flags &= ~FRAME_PUSHED_RETURN;
		on_call(state, op, to);
		state->top->flags |= FRAME_CALLED_BY_JUMP;
	} else if (is_own && (top->flags & FRAME_THUNK)) {
		if (!to->range.is_thunk)
			enter(state, to, 0);
	} else if (generated && is_own && top->height < 0) {
		on_return(state, op, to);
	} else if (to->range.is_part || to->range.is_thunk) {
		return;
	} else if (!is_own || may_leave_prologue(state, op, to) ||
		   (indirect && !generated && to->range.start && to->ip != to->range.start &&
		    to->range.function != node_at(state, top->path)->function)) {
		cut_at_branch(state, op, to);
	} else if (addr_starts_function(to) ||
		   to->range.function != node_at(state, top->path)->function) {
		tail_call(state, top, to);
	}
}

static NEVER_INLINE void change_flags(struct frame *frame, struct frame_change change)
{
	if (change.loads & STACK_RESTORED)
		frame->flags = (frame->flags & ~FRAME_SWITCHED) | FRAME_RESTORED;
	if (change.loads & STACK_SWITCHED)
		frame->flags ^= FRAME_SWITCHED;

	if (change.idiom == IDIOM_RAISES)
		frame->flags |= FRAME_RESTORED | FRAME_SWITCHED | FRAME_RAISES;
	else if (change.idiom == IDIOM_PUSHES_RETURN)
		frame->flags |= FRAME_PUSHED_RETURN;
	else if (change.idiom == IDIOM_REDIRECTS_RETURN)
		frame->flags |= FRAME_RETURN_JUMPS;
	/* A raise goes on to unlink a handler, which need not be this frame's. */
	frame->tries += (change.idiom == IDIOM_ENTERS_TRY || change.idiom == IDIOM_RAISES) -
			(change.idiom == IDIOM_LEAVES_TRY);
}

static ALWAYS_INLINE void change_frame(struct summary_state *state, struct frame_change change)
{
	struct frame *top = state->top;
	struct balanced_span *span = &state->span;

	if (has_own_frame(state))
		top->height = height_after(top->height, change.height);
	else
		span->outer_height = height_change_then(span->outer_height, change.height);
	if (change.loads | change.idiom)
		change_flags(state->top, change);
}

static NEVER_INLINE void on_runtime(struct summary_state *state, const struct stack_op *op)
{
	change_frame(state, op->change);
	summary_cut_span(state, &(struct span_end){ .kind = END_BY_RUNTIME,
						    .idiom = op->change.idiom,
						    .to = *op->to });
}

static void on_inline(struct summary_state *state, const struct inline_chain *chain)
{
	if (state->top->flags & FRAME_THUNK)
		return;

	state->leaf = state->top->path;
	for (size_t i = 0; i < chain->count; i++)
		go_down(state, &chain->functions[i], chain->functions[i]->index);
}

/* An indirect jump within a function is a switch statement, and most are. */
static ALWAYS_INLINE bool stays_in_range(struct summary_state *state, const struct stack_op *op,
					 const struct code_addr *to)
{
	const struct function_range *from = &op->from->range;
	return to->range.start == from->start && to->range.function == from->function &&
	       !(state->top->flags & (FRAME_SWITCHED | FRAME_THUNK | FRAME_PUSHED_RETURN));
}

static NEVER_INLINE void apply_op(struct summary_state *state, const struct stack_op *op,
				  const struct code_addr *to, uint64_t instructions,
				  uint64_t branches)
{
	if (op->kind == STACK_OP_INDIRECT_JUMP && stays_in_range(state, op, to))
		return;
	if (op->kind == STACK_OP_FRAME) {
		change_frame(state, op->change);
		return;
	}
	summary_advance(state, instructions + op->instructions, branches + op->branches);

	if (op->kind == STACK_OP_CALL)
		on_call(state, op, to);
	else if (op->kind == STACK_OP_RETURN)
		on_return(state, op, to);
	else if (op->kind == STACK_OP_INLINE)
		on_inline(state, op->chain);
	else if (op->kind == STACK_OP_RUNTIME)
		on_runtime(state, op);
	else
		on_jump(state, op, to);
}

static NEVER_INLINE void check_filter(struct summary_state *state, const struct code_addr *addr,
				      uint64_t instructions, uint64_t branches)
{
	summary_advance(state, instructions, branches);
	if (summary_counts(state, state->span.thread, state->now.time) != state->span.counted)
		summary_cut_span(state, &(struct span_end){ .kind = END_PLAIN, .to = *addr });
}

/* An ordinary call or return, with nothing read but the op and the next run. False for
 * any other. */
static ALWAYS_INLINE bool apply_usual_op(struct summary_state *state, const struct stack_op *op,
					 const struct run_ops *next, uint64_t instructions,
					 uint64_t branches)
{
	if (op->kind == STACK_OP_CALL) {
		uint32_t callee = op->to ? op->callee : next->callee;
		if (UNLIKELY(!callee))
			return false;
		summary_advance(state, instructions + op->instructions, branches + op->branches);
		if (push_frame(state, op->next_ip))
			enter_known(state, op->to ? op->to : next->entry, callee, 0);
		return true;
	}

	if (!op->is_usual_return)
		return op->kind == STACK_OP_INDIRECT_JUMP && !op->to &&
		       stays_in_range(state, op, next->entry);

	/* The frame under the span has no return address, and so never matches. */
	uint64_t in_run = op->next_ip + op->return_offset, after_run = next->entry_ip;
	uint64_t target = op->to ? in_run : after_run;
	if (UNLIKELY(state->top->return_ip != target || !target ||
		     (state->top->flags & (FRAME_SWITCHED | FRAME_RETURN_JUMPS | FRAME_THUNK))))
		return false;
	summary_advance(state, instructions + op->instructions, branches + op->branches);
	leave(state);
	state->top--;
	return true;
}

/* A run lies just after its ops. */
static ALWAYS_INLINE void prefetch_run(const struct run *run)
{
	enum { BEFORE = sizeof(struct run_ops) + sizeof(struct stack_op) };

	__builtin_prefetch(run);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the run may be NULL */
	__builtin_prefetch((const void *)((uintptr_t)run - BEFORE));
}

void summarize_row(struct summary_state *state, const struct trail_event *before)
{
	const struct run *const *run = state->trail->runs.items + before->visits;
	const struct run *const *last = state->trail->runs.items + before[1].visits - 1;
	uint64_t instructions = before->instructions, branches = before->branches;
	const bool watches_time = state->watches_time;

	for (; run < last; instructions += (*run)->instructions, branches += (*run++)->branches) {
		const struct run_ops *ops = run_ops_of(*run);
		prefetch_run(run[RUNS_READ_AHEAD]);
		if (LIKELY(!(ops->count | watches_time)))
			continue;

		const struct run_ops *next = run_ops_of(run[1]);
		if (UNLIKELY(watches_time))
			check_filter(state, ops->entry, instructions, branches);
		for (const struct stack_op *op = run_ops_end(ops) - ops->count;
		     op < run_ops_end(ops); op++)
			if (!apply_usual_op(state, op, next, instructions, branches))
				apply_op(state, op, op->to ? op->to : next->entry, instructions,
					 branches);
	}

	const struct run_ops *ops = run_ops_of(*last);
	if (watches_time)
		check_filter(state, ops->entry, instructions, branches);
	for (const struct stack_op *op = run_ops_end(ops) - ops->count; op < run_ops_end(ops); op++)
		apply_op(state, op,
			 summary_last_target(state, before, op, op + 1 == run_ops_end(ops)),
			 instructions, branches);
}
