#include "flow/idioms.h"
#include "recording/thread_filter.h"
#include "stacks/summary_state.h"

enum { FIRST_FRAMES = 256, FIRST_NODE_SLOTS = 256, USUAL_SPANS = 64 };

void summary_clear(struct trail_summary *summary)
{
	/* Many summaries wait at once, and few need so much. */
	if (summary->spans.room > 4 * summary->spans.count + USUAL_SPANS)
		vec_free(&summary->spans);
	if (summary->nodes.room > 4 * summary->nodes.count + USUAL_SPANS)
		vec_free(&summary->nodes);
	if (summary->calls.room > 4 * summary->calls.count + USUAL_SPANS)
		vec_free(&summary->calls);
	summary->spans.count = summary->nodes.count = summary->frames.count = summary->calls.count =
		summary->pauses.count = 0;
	summary->short_calls.count = 0;
}

void summary_destroy(void *summary)
{
	struct trail_summary *parts = summary;

	vec_free(&parts->spans);
	vec_free(&parts->nodes);
	vec_free(&parts->frames);
	vec_free(&parts->calls);
	vec_free(&parts->pauses);
	vec_free(&parts->short_calls);
	free(parts);
}

void summary_worker_free(struct summary_worker *worker)
{
	op_cache_free(&worker->ops);
	interpolator_free(&worker->times);
	latencies_free(&worker->latencies);
	vec_free(&worker->frames);
	vec_free(&worker->functions);
	vec_free(&worker->node_slots);
}

bool summary_counts(const struct summary_state *state, const struct thread *thread, uint64_t time)
{
	const struct recording *recording = state->worker->recording;
	const struct filter *filter = state->worker->filter;

	return filter_accepts_time(filter, time) &&
	       filter_accepts_cpu(filter, state->chunk->part.cpu) &&
	       filter_accepts_thread_at(recording, filter, thread, time);
}

static void begin_span(struct summary_state *state, const struct thread *thread,
		       const struct code_addr *entry)
{
	const struct call_sink *sink = state->worker->sink;

	state->span = (struct balanced_span){
		.thread = thread,
		.order = state->order,
		.counted = summary_counts(state, thread, state->now.time),
		.entry = *entry,
		.start = state->now,
		.outer_height = height_change_by(0),
	};
	if (vec_push(&state->summary->nodes, (struct span_node){ 0 }))
		state->root = state->leaf = state->summary->nodes.count - 1;
	else
		state->failed = true;
	state->nodes = state->summary->nodes.items;
	state->gives_calls = state->span.counted && sink && sink->call && !sink->skips_inner_calls;
	state->gives_lengths = state->span.counted && !state->worker->skips_latencies;
	state->slot_count = FIRST_NODE_SLOTS;
	state->top = state->worker->frames.items;
	*state->top = (struct frame){ .path = state->root };
}

static void keep_open_frames(struct summary_state *state)
{
	const struct frame *outer = state->worker->frames.items;

	state->span.outer = *outer;
	for (const struct frame *frame = outer + 1; frame <= state->top; frame++)
		state->failed |= !vec_push(&state->summary->frames, *frame);
	for (; state->top > outer; state->top--)
		if (state->worker->lists_functions && !(state->top->flags & FRAME_THUNK))
			summary_close_call(state, state->top, node_at(state, state->top->path));
}

static void end_span(struct summary_state *state, const struct span_end *ending)
{
	struct trail_summary *summary = state->summary;
	struct balanced_span *span = &state->span;

	keep_open_frames(state);
	span->ran = state->now.instructions > span->start.instructions;
	span->end = state->now;
	span->nodes_end = summary->nodes.count;
	span->frames_end = summary->frames.count;
	span->calls_end = summary->calls.count;
	span->pauses_end = summary->pauses.count;
	if (state->short_calls.count)
		summary_keep_short_calls(state);
	span->short_calls_end = summary->short_calls.count;
	span->ending = *ending;
	state->failed |= !vec_push(&summary->spans, *span);
}

void summary_cut_span(struct summary_state *state, const struct span_end *ending)
{
	end_span(state, ending);
	begin_span(state, state->span.thread, &ending->to);
}

static const struct code_addr *addr_of(const struct summary_state *state,
				       const struct trail_event *event, uint64_t ip)
{
	const struct mapping *mapping = space_find(&event->context.space, ip);

	if (state->trail->has_common_mappings)
		mapping = mapping ? mapping_to_common(mapping, &ip)
				  : system_common_mapping(state->worker->recording->system, ip);
	return op_cache_addr(&state->worker->ops, mapping, ip);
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
		if (event[1].visits > event->visits)
			return run_ops_of(trail->runs.items[event->visits])->entry;
		if (!leaves_flow_alone(event) && !event_resumes_trace(event) &&
		    !(pause && pause->in_place))
			break;
	}
	return addr_of(state, event, before[1].ip);
}

const struct code_addr *summary_last_target(struct summary_state *state,
					    const struct trail_event *before,
					    const struct stack_op *op, bool is_last)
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
	summary_cut_span(state, &(struct span_end){ .kind = END_BY_RETURN,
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

	summary_advance(state, event->instructions, event->branches + counts);
	state->order = max_u64(state->order, event->time);
	/* A wait may lie within the filter's times though the run that led to it does not. */
	if (state->watches_time && !state->span.counted && (ending.flags & BRANCH_TRACE_END) &&
	    summary_counts(state, state->span.thread, state->now.time))
		summary_cut_span(state, &(struct span_end){ .kind = END_PLAIN });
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
	    summary_counts(state, span->thread, end_time) != span->counted)
		return false;
	summary_advance(state, start->instructions, start->branches);
	uint64_t start_time = state->now.time;
	interpolator_resume(&state->worker->times);
	summary_advance(state, end->instructions, end->branches);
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

/* False when out of memory. */
static bool prepare_worker(struct summary_worker *worker)
{
	/* No trail has this many nodes, so the running numbers never come round. */
	if (worker->numbered_nodes > UINT32_MAX / 2) {
		worker->functions.count = worker->node_slots.count = 0;
		worker->numbered_nodes = 0;
	}
	return vec_extend_to(&worker->frames, FIRST_FRAMES) &&
	       vec_extend_to(&worker->node_slots, FIRST_NODE_SLOTS);
}

int summarize_trail(struct summary_worker *worker, const struct trail *trail,
		    const struct chunk *chunk, struct hind_error *err,
		    struct trail_summary *summary)
{
	if (!prepare_worker(worker) || !vec_reserve(&summary->nodes, 1) ||
	    !interpolator_start(&worker->times, trail, &worker->recording->trace))
		return fail_memory(err);

	struct summary_state state = {
		.worker = worker,
		.summary = summary,
		.trail = trail,
		.chunk = chunk,
		.last_frame = vec_last(&worker->frames),
		.numbering = worker->numbered_nodes + 1 - (uint32_t)summary->nodes.count,
		.order = max_u64(trail->events.items->time, chunk->time),
	};
	op_cache_use(&worker->ops, trail->code);
	summarize_events(&state);
	summary_add_lengths(&state);
	worker->numbered_nodes = state.numbering + (uint32_t)summary->nodes.count;

	return state.failed || worker->ops.failed || worker->latencies.failed ? fail_memory(err)
									      : 0;
}
