#include "stacks/summary.h"

#include "flow/idioms.h"

struct summary_state {
	struct summary_worker *worker;
	struct trail_summary *summary;
	const struct trail *trail;
	const struct chunk *chunk;
	bool watches_time; /* the filter's answer may change within the trail */
	bool failed;

	struct balanced_span span;
	size_t first_frame;
	uint32_t root, leaf; /* the second is the node that instructions go to */
	struct counters now;
	uint64_t order;
};

void summary_destroy(void *summary)
{
	struct trail_summary *parts = summary;

	vec_free(&parts->spans);
	call_tree_free(&parts->tree);
	vec_free(&parts->frames);
	vec_free(&parts->calls);
	vec_free(&parts->pauses);
	free(parts);
}

void summary_worker_free(struct summary_worker *worker)
{
	op_cache_free(&worker->ops);
	interpolator_free(&worker->times);
	latencies_free(&worker->latencies);
	child_index_free(&worker->children);
}

static ALWAYS_INLINE struct frame *top_frame(const struct summary_state *state)
{
	return state->summary->frames.count > state->first_frame ? vec_last(&state->summary->frames)
								 : NULL;
}

static ALWAYS_INLINE struct call_node *node_at(const struct summary_state *state, uint32_t path)
{
	return &state->summary->tree.nodes.items[path];
}

/* Gives all up to here to the current node. */
static ALWAYS_INLINE void advance(struct summary_state *state, uint64_t instructions,
				  uint64_t branches)
{
	struct counters *now = &state->now;
	uint64_t time, cycles;

	interpolator_read(&state->worker->times, instructions, &time, &cycles);
	weight_add(&node_at(state, state->leaf)->self,
		   (struct weight){ .count = instructions - now->instructions,
				    .amount = time - now->time });
	now->time = time;
	now->instructions = instructions;
	now->branches = branches;
	now->cycles = cycles;
}

static bool is_counted(const struct summary_state *state, const struct thread *thread,
		       uint64_t time)
{
	const struct recording *recording = state->worker->recording;
	const struct filter *filter = state->worker->filter;
	uint64_t until;

	const char *comm = filter->comms ? system_comm(recording->system, thread,
						       time ? time : END_OF_TIME, &until)
					 : "";
	return filter_accepts_time(filter, time) &&
	       filter_accepts_cpu(filter, state->chunk->part.cpu) &&
	       filter_accepts_thread(filter, thread->pid, thread->tid, comm);
}

static void begin_span(struct summary_state *state, const struct thread *thread,
		       const struct code_addr *entry)
{
	state->span = (struct balanced_span){
		.thread = thread,
		.order = state->order,
		.counted = is_counted(state, thread, state->now.time),
		.entry = *entry,
		.start = state->now,
		.outer_height = height_change_by(0),
	};
	state->first_frame = state->summary->frames.count;
	if (call_tree_add_root(&state->summary->tree))
		state->root = state->leaf = state->summary->tree.nodes.count - 1;
	else
		state->failed = true;
}

static void end_span(struct summary_state *state, const struct span_end *ending)
{
	struct trail_summary *summary = state->summary;
	struct balanced_span *span = &state->span;

	span->ran = state->now.instructions > span->start.instructions;
	span->end = state->now;
	span->nodes_end = summary->tree.nodes.count;
	span->frames_end = summary->frames.count;
	span->calls_end = summary->calls.count;
	span->pauses_end = summary->pauses.count;
	span->ending = *ending;
	state->failed |= !vec_push(&summary->spans, *span);
}

static void cut_span(struct summary_state *state, const struct span_end *ending)
{
	end_span(state, ending);
	begin_span(state, state->span.thread, &ending->to);
}

/* The frame that is running: the top one, or the one under the span. */
static struct frame *running_frame(struct summary_state *state)
{
	struct frame *top = top_frame(state);
	return top ? top : &state->span.outer;
}

/* Another thread may have left the stack that a switch leads to. So the switch gets a span of its
 * own, which is stitched as late as its time allows. */
static void date_switch(struct summary_state *state, const struct code_addr *from)
{
	const struct trace_traits *trace = &state->worker->recording->trace;
	uint64_t time = state->worker->times.at->time;

	if (time)
		state->order = max_u64(state->order, trace_ticks(trace, time));
	cut_span(state, &(struct span_end){ .kind = END_PLAIN, .to = *from });
}

static NEVER_INLINE void cut_at_branch(struct summary_state *state, const struct stack_op *op,
				       const struct code_addr *to)
{
	static const uint8_t kinds[] = { [STACK_OP_RETURN] = END_BY_RETURN,
					 [STACK_OP_JUMP] = END_BY_JUMP,
					 [STACK_OP_INDIRECT_JUMP] = END_BY_INDIRECT_JUMP,
					 [STACK_OP_GENERATED_JUMP] = END_BY_GENERATED_JUMP };

	if (running_frame(state)->flags & FRAME_SWITCHED)
		date_switch(state, op->from);
	cut_span(state, &(struct span_end){ .kind = kinds[op->kind],
					    .from_generated = op->from->range.is_generated,
					    .next_ip = op->next_ip,
					    .to = *to });
}

static ALWAYS_INLINE void enter(struct summary_state *state, struct frame *frame,
				const struct function *function, uint32_t flags)
{
	state->leaf = call_tree_child(&state->summary->tree, state->leaf, function);
	node_at(state, state->leaf)->calls++;
	frame->path = state->leaf;
	frame->flags = flags;
	frame->id = ++state->span.ids;
	frame->tries = frame->role = 0;
	frame->saved_ip = frame->earlier_time = 0;
	frame->start = state->now;
}

/* 0 for the frame under the span. */
static uint64_t parent_id(const struct summary_state *state, const struct frame *frame)
{
	return frame > &state->summary->frames.items[state->first_frame] ? frame[-1].id : 0;
}

static NEVER_INLINE void keep_call(struct summary_state *state, const struct frame *frame)
{
	struct call call = {
		.id = frame->id,
		.parent_id = parent_id(state, frame),
		.path = frame->path,
		.flags = frame->flags & CALL_FLAGS,
		.details = frame->flags & CALL_DETAILS,
		.start = frame->start,
		.spent = counters_since(frame->start, state->now),
	};
	state->failed |= !vec_push(&state->summary->calls, call);
}

/* Goes back to the node that @frame was entered from. */
static ALWAYS_INLINE void leave(struct summary_state *state, const struct frame *frame)
{
	if (UNLIKELY(frame->flags & FRAME_THUNK))
		return;
	const struct call_node *node = node_at(state, frame->path);
	struct counters spent = counters_since(frame->start, state->now);

	state->leaf = node->parent;
	if (!state->span.counted || UNLIKELY(!node->function))
		return;
	if (LIKELY(!state->worker->skips_latencies))
		latencies_add(&state->worker->latencies, node->function, latency_of(&spent));
	if (UNLIKELY(sink_wants(state->worker->sink, node->function, spent.time)))
		keep_call(state, frame);
}

static ALWAYS_INLINE void on_call(struct summary_state *state, const struct stack_op *op,
				  const struct code_addr *to)
{
	if (UNLIKELY(to->range.saves_context))
		running_frame(state)->saved_ip = op->next_ip;
	if (UNLIKELY(!vec_reserve(&state->summary->frames, 1))) {
		state->failed = true;
		return;
	}

	struct frame *frame = &state->summary->frames.items[state->summary->frames.count++];
	if (LIKELY(!to->range.is_thunk))
		enter(state, frame, to->range.function, 0);
	else
		*frame = (struct frame){ .path = state->leaf,
					 .flags = FRAME_THUNK,
					 .id = parent_id(state, frame) };
	frame->height = 0;
	frame->return_ip = op->next_ip;
}

static ALWAYS_INLINE void pop_frame(struct summary_state *state, const struct frame *top)
{
	leave(state, top);
	state->summary->frames.count--;
}

static void on_jump(struct summary_state *state, const struct stack_op *op,
		    const struct code_addr *to);

/* The end of a retpoline, or the usual case of what generated_code.c does. */
static NEVER_INLINE void on_odd_return(struct summary_state *state, const struct stack_op *op,
				       const struct code_addr *to)
{
	struct frame *top = top_frame(state);
	if (running_frame(state)->flags & FRAME_RETURN_JUMPS) {
		struct stack_op jump = *op;
		jump.kind = STACK_OP_INDIRECT_JUMP;
		running_frame(state)->flags &= ~FRAME_RETURN_JUMPS;
		on_jump(state, &jump, to);
		return;
	}

	bool is_plain = top && !(top->flags & (FRAME_SWITCHED | FRAME_THUNK));
	const struct call_node *node = is_plain ? node_at(state, top->path) : NULL;

	if (is_plain && top->height > 0 && node->function == to->range.function)
		top->height -= sizeof(uint64_t);
	else if (is_plain && top->height <= 0 && (top->flags & FRAME_CALLED_BY_JUMP) &&
		 node_at(state, node->parent)->function == to->range.function)
		pop_frame(state, top);
	else
		cut_at_branch(state, op, to);
}

static ALWAYS_INLINE void on_return(struct summary_state *state, const struct stack_op *op,
				    const struct code_addr *to)
{
	const struct frame *top = top_frame(state);

	if (LIKELY(top && top->return_ip == to->ip &&
		   !(top->flags & (FRAME_SWITCHED | FRAME_RETURN_JUMPS))))
		pop_frame(state, top);
	else
		on_odd_return(state, op, to);
}

static void tail_call(struct summary_state *state, struct frame *top, const struct code_addr *to)
{
	top->flags |= CALL_REPLACED;
	leave(state, top);
	enter(state, top, to->range.function, CALL_BY_JUMP | (top->flags & FRAME_CALLED_BY_JUMP));
	top->height = to->range.is_generated ? top->height : 0;
}

static void on_jump(struct summary_state *state, const struct stack_op *op,
		    const struct code_addr *to)
{
	struct frame *frame = running_frame(state), *top = top_frame(state);
	bool indirect = op->kind != STACK_OP_JUMP;
	bool generated = op->kind == STACK_OP_GENERATED_JUMP;
	/* A kernel's return hook goes back to its caller by a jump. */
	bool may_return = !top && to->ip >= state->worker->ops.kernel_start;

	if (indirect && ((frame->flags & FRAME_SWITCHED) || may_return)) {
		cut_at_branch(state, op, to);
		return;
	}
	if (indirect && (frame->flags & FRAME_PUSHED_RETURN)) {
		frame->flags &= ~FRAME_PUSHED_RETURN;
		on_call(state, op, to);
		running_frame(state)->flags |= FRAME_CALLED_BY_JUMP;
	} else if (top && (top->flags & FRAME_THUNK)) {
		if (!to->range.is_thunk)
			enter(state, top, to->range.function, 0);
	} else if (generated && top && top->height < 0) {
		on_return(state, op, to);
	} else if (to->range.is_part || to->range.is_thunk) {
		return;
	} else if (!top ||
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
	struct frame *top = top_frame(state);
	struct balanced_span *span = &state->span;

	if (top)
		top->height = height_after(top->height, change.height);
	else
		span->outer_height = height_change_then(span->outer_height, change.height);
	if (change.loads | change.idiom)
		change_flags(running_frame(state), change);
}

static NEVER_INLINE void on_runtime(struct summary_state *state, const struct stack_op *op)
{
	change_frame(state, op->change);
	cut_span(state, &(struct span_end){
				.kind = END_BY_RUNTIME, .idiom = op->change.idiom, .to = *op->to });
}

static void on_inline(struct summary_state *state, const struct inline_chain *chain)
{
	const struct frame *top = top_frame(state);
	if (top && (top->flags & FRAME_THUNK))
		return;

	state->leaf = top ? top->path : state->root;
	for (size_t i = 0; i < chain->count; i++)
		state->leaf =
			call_tree_child(&state->summary->tree, state->leaf, chain->functions[i]);
}

static const struct code_addr *addr_of(const struct summary_state *state,
				       const struct trail_event *event, uint64_t ip)
{
	return op_cache_addr(&state->worker->ops, space_find(&event->context.space, ip), ip);
}

/* An indirect jump within a function is a switch statement, and most are. */
static ALWAYS_INLINE bool stays_in_range(struct summary_state *state, const struct stack_op *op,
					 const struct code_addr *to)
{
	const struct function_range *from = &op->from->range;
	return to->range.start == from->start && to->range.function == from->function &&
	       !(running_frame(state)->flags &
		 (FRAME_SWITCHED | FRAME_THUNK | FRAME_PUSHED_RETURN));
}

static ALWAYS_INLINE void apply_op(struct summary_state *state, const struct stack_op *op,
				   const struct code_addr *to, uint64_t instructions,
				   uint64_t branches)
{
	if (op->kind == STACK_OP_INDIRECT_JUMP && stays_in_range(state, op, to))
		return;
	if (op->kind == STACK_OP_FRAME) {
		change_frame(state, op->change);
		return;
	}
	advance(state, instructions + op->instructions, branches + op->branches);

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
	advance(state, instructions, branches);
	if (is_counted(state, state->span.thread, state->now.time) != state->span.counted)
		cut_span(state, &(struct span_end){ .kind = END_PLAIN, .to = *addr });
}

static bool leaves_flow_alone(const struct trail_event *event)
{
	return event->kind == TRAIL_MARK || event->kind == TRAIL_NOTE ||
	       event->kind == TRAIL_STACK_SWITCH;
}

/* If @event starts a pause in place, the event that ends it, if this trail has that. Else NULL. */
static const struct trail_event *end_of_pause(const struct trail *trail,
					      const struct trail_event *event)
{
	const struct trail_pause *pause = trail_pause_at(trail, event);
	if (!pause || !pause->in_place)
		return NULL;

	const struct trail_event *end = event + 1;
	while (end < vec_last(&trail->events) && leaves_flow_alone(end))
		end++;
	return event_resumes_trace(end) && end->context.thread == event->context.thread ? end
											: NULL;
}

/* A software recorder learns that code was replaced when a branch reaches it. It stops the trace
 * there, maps the new code, and goes on. If @event is such a stop, the event that ends it. */
static const struct trail_event *end_of_code_change(const struct trail *trail,
						    const struct trail_event *event)
{
	if (event->kind != TRAIL_BRANCH || !(event->branch.flags & BRANCH_ASYNC) ||
	    event->branch.to || event == vec_last(&trail->events))
		return NULL;

	const struct trail_event *end = event + 1;
	while (end < vec_last(&trail->events) && leaves_flow_alone(end))
		end++;
	/* A PSB may cut the trail within the stop. */
	bool goes_on = end->context.thread == event->context.thread &&
		       (event_resumes_trace(end) ? end->branch.to == event->ip
						 : end == vec_last(&trail->events));
	return goes_on && end->context.space.user != event[-1].context.space.user ? end : NULL;
}

/* Where the last visit between @before and the next event led, as if no pause came between. */
static const struct code_addr *addr_after_row(struct summary_state *state,
					      const struct trail_event *before)
{
	const struct trail *trail = state->trail;
	const struct trail_event *event = before + 1;
	if (!state->worker->recording->trace.is_translated)
		return addr_of(state, before, event->ip);

	for (; event < vec_last(&trail->events); event++) {
		const struct trail_pause *pause = trail_pause_at(trail, event);
		if (event[1].visits > event->visits) {
			const struct run *next = trail->visits.items[event->visits].run;
			return op_cache_find(&state->worker->ops, next)->entry;
		}
		if (!leaves_flow_alone(event) && !event_resumes_trace(event) &&
		    !(pause && pause->in_place))
			break;
	}
	return addr_of(state, event, before[1].ip);
}

/* Where @op, which is in the last visit between @before and the next event, led. */
static NEVER_INLINE const struct code_addr *target_in_last_visit(struct summary_state *state,
								 const struct trail_event *before,
								 const struct stack_op *op,
								 bool is_last)
{
	uint64_t ip = before[1].ip;
	const struct trail_event *end = is_last && (!op->to || op->to->ip == ip)
						? end_of_code_change(state->trail, before + 1)
						: NULL;
	const struct code_addr *replaced = end ? addr_of(state, end, ip) : NULL;

	if (replaced && replaced->range.function != addr_of(state, before, ip)->range.function)
		return replaced;
	return op->to ? op->to : addr_after_row(state, before);
}

/* The visits between @before and the next event. */
static void summarize_row(struct summary_state *state, const struct trail_event *before)
{
	struct op_cache *cache = &state->worker->ops;
	const struct run_visit *visit = state->trail->visits.items + before->visits;
	const struct run_visit *end = state->trail->visits.items + before[1].visits;
	uint64_t instructions = before->instructions, branches = before->branches;

	for (const struct run_ops *ops, *next = op_cache_find(cache, visit->run); visit < end;
	     visit++) {
		ops = next;
		next = visit + 1 < end ? op_cache_find(cache, visit[1].run) : NULL;
		if (UNLIKELY(state->watches_time))
			check_filter(state, ops->entry, instructions, branches);

		for (const struct stack_op *op = ops->items; op < ops->items + ops->count; op++) {
			const struct code_addr *to = op->to;
			if (UNLIKELY(!next))
				to = target_in_last_visit(state, before, op,
							  op + 1 == ops->items + ops->count);
			else if (!to)
				to = next->entry;
			apply_op(state, op, to, instructions, branches);
		}
		instructions += visit->run->instructions;
		branches += visit->run->branches;
	}
}

static struct span_end ending_of(const struct summary_state *state, const struct trail_event *event)
{
	if (event->kind == TRAIL_GAP)
		return (struct span_end){ .kind = END_BY_GAP,
					  .cause = event->gap.cause,
					  .ticks = event->time };
	if (event->kind != TRAIL_BRANCH)
		return (struct span_end){ .kind = event->kind == TRAIL_BREAK ? END_BY_BREAK
									     : END_PLAIN,
					  .ticks = event->time };

	struct span_end ending = { .kind = END_BY_EVENT,
				   .ticks = event->time,
				   .space = event[-1].context.space,
				   .flags = event->branch.flags,
				   .at_psb = event->branch.at_psb,
				   .from = event->branch.from,
				   .next_ip = event->branch.from,
				   .to = *addr_of(state, event, event->branch.to) };
	const struct trail_pause *pause = trail_pause_at(state->trail, event);
	if (pause)
		ending.pause = pause->times;
	if (event->branch.by_instruction)
		ending.next_ip = block_end(trail_block_before(state->trail, event));
	return ending;
}

/* The event at which the interrupt of @event returns, if that is soon. Else NULL. */
static const struct trail_event *end_of_interrupt(const struct trail *trail,
						  const struct trail_event *event)
{
	enum { MOST_EVENTS = 64 };
	const struct trail_event *next = event + 1;

	for (int depth = 1; next < vec_last(&trail->events) && next < event + MOST_EVENTS; next++) {
		if (next->context.thread != event->context.thread)
			break;
		if (leaves_flow_alone(next))
			continue;
		if (next->kind != TRAIL_BRANCH || !(next->branch.flags & BRANCH_INTERRUPT) ||
		    !next->branch.to)
			break;
		if (!(depth += next->branch.flags & BRANCH_RETURN ? -1 : 1))
			return next;
	}
	return NULL;
}

/* A kernel that is interrupted at the end of a return thunk may finish the return before anything
 * else. Only the end of the interrupt shows where it led. */
static void finish_return_first(struct summary_state *state, const struct trail_event *event,
				struct span_end *ending)
{
	const struct trail_event *end =
		code_ends_return_thunk(space_find(&ending->space, ending->from), ending->from)
			? end_of_interrupt(state->trail, event)
			: NULL;
	if (!end || end->branch.to == ending->from)
		return;

	ending->from = ending->next_ip = end->branch.to;
	cut_span(state, &(struct span_end){ .kind = END_BY_RETURN,
					    .to = *addr_of(state, end, end->branch.to) });
}

static void summarize_event(struct summary_state *state, const struct trail_event *event)
{
	if (event->kind == TRAIL_STACK_SWITCH) {
		state->span.stack_switch = event->stack_switch;
		return;
	}
	struct span_end ending = ending_of(state, event);
	const struct thread *thread = event->context.thread;
	bool is_last = event == vec_last(&state->trail->events);
	if (ending.kind == END_PLAIN && thread == state->span.thread && !is_last)
		return;

	const struct code_addr *next =
		ending.kind == END_BY_EVENT ? &ending.to : addr_of(state, event, event->ip);
	bool resumes = event_resumes_trace(event);
	bool counts = ending.kind == END_BY_EVENT && ending.from && ending.to.ip &&
		      !(ending.flags & (BRANCH_TRACE_BEGIN | BRANCH_TRACE_END));

	advance(state, event->instructions, event->branches + counts);
	state->order = max_u64(state->order, event->time);
	if ((ending.flags & BRANCH_ASYNC) && ending.from >= state->worker->ops.kernel_start)
		finish_return_first(state, event, &ending);
	/* The start of tracing belongs to the thread and the time that follow it. */
	if (resumes) {
		end_span(state, &(struct span_end){ .kind = END_PLAIN });
		interpolator_resume(&state->worker->times);
		interpolator_read(&state->worker->times, event->instructions, &state->now.time,
				  &state->now.cycles);
		begin_span(state, thread, next);
	}
	end_span(state, &ending);
	if (!is_last)
		begin_span(state, thread, next);
}

/* Goes on through the pause from @start to @end without ending the span. False if it cannot. */
static bool pass_pause(struct summary_state *state, const struct trail_event *start,
		       const struct trail_event *end)
{
	struct balanced_span *span = &state->span;
	uint64_t end_time = trace_sample_time(&state->worker->recording->trace, end->time);

	/* The stitcher takes no time from a span in which nothing ran. */
	if (start->instructions == span->start.instructions ||
	    is_counted(state, span->thread, end_time) != span->counted)
		return false;
	advance(state, start->instructions, start->branches);
	uint64_t start_time = state->now.time;
	interpolator_resume(&state->worker->times);
	advance(state, end->instructions, end->branches);
	state->order = max_u64(state->order, end->time);

	struct pause_times times = pause_times_within(trail_pause_at(state->trail, start)->times,
						      state->now.time - start_time);
	node_at(state, state->leaf)->self.amount -= times.recorder;
	pause_times_add(&state->now.paused, times);
	state->failed |= !vec_push(&state->summary->pauses,
				   (struct inner_pause){ .path = state->leaf,
							 .times = times,
							 .end_time = state->now.time });
	return true;
}

static bool filter_changes_in(const struct filter *filter, uint64_t first, uint64_t last)
{
	vec_for_each(range, &filter->times.ranges)
		if ((range->first > first && range->first <= last) ||
		    (range->last >= first && range->last < last))
			return true;
	return false;
}

static void summarize_events(struct summary_state *state)
{
	const struct trail_event *event = state->trail->events.items;
	struct interpolator *times = &state->worker->times;

	state->now = (struct counters){ .time = times->at->time,
					.instructions = event->instructions,
					.branches = event->branches,
					.cycles = event->cycles };
	state->watches_time = filter_changes_in(state->worker->filter, times->at->time,
						vec_last(&times->points)->time);
	begin_span(state, event->context.thread, addr_of(state, event, event->ip));
	for (; event < vec_last(&state->trail->events) && !state->failed; event++) {
		if (event[1].visits > event->visits)
			summarize_row(state, event);
		const struct trail_event *end = end_of_pause(state->trail, event + 1);
		if (end && pass_pause(state, event + 1, end))
			event = end - 1;
		else
			summarize_event(state, event + 1);
	}
}

int summarize_trail(struct summary_worker *worker, const struct trail *trail,
		    const struct chunk *chunk, struct hind_error *err,
		    struct trail_summary *summary)
{
	struct summary_state state = { .worker = worker,
				       .summary = summary,
				       .trail = trail,
				       .chunk = chunk,
				       .order = max_u64(trail->events.items->time, chunk->time) };

	if (!interpolator_start(&worker->times, trail, &worker->recording->trace))
		return fail_memory(err);
	op_cache_use(&worker->ops, trail->code);
	summary->spans.count = summary->frames.count = summary->calls.count =
		summary->pauses.count = 0;
	summary->tree.children = worker->children;
	call_tree_clear(&summary->tree);

	summarize_events(&state);

	worker->children = summary->tree.children;
	summary->tree.children = (struct child_index){ 0 };
	bool failed = state.failed || summary->tree.failed || worker->ops.failed ||
		      worker->latencies.failed;
	return failed ? fail_memory(err) : 0;
}
