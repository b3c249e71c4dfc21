#include "stacks/summary.h"

struct digester_state {
	struct digest_worker *worker;
	struct digest *digest;
	const struct trail *trail;
	const struct chunk *chunk;
	bool watches_time; /* the filter's answer may change within the trail */
	bool failed;

	struct episode episode;
	size_t first_frame;
	uint32_t root, leaf; /* the second is the node that instructions go to */
	struct counters now;
	uint64_t order;
};

void digest_destroy(void *digest)
{
	struct digest *parts = digest;

	vec_free(&parts->episodes);
	call_tree_free(&parts->tree);
	vec_free(&parts->frames);
	vec_free(&parts->calls);
	vec_free(&parts->pauses);
	free(parts);
}

void digest_worker_free(struct digest_worker *worker)
{
	move_cache_free(&worker->moves);
	spread_free(&worker->spread);
	latencies_free(&worker->latencies);
	child_index_free(&worker->children);
}

static ALWAYS_INLINE struct frame *top_frame(const struct digester_state *state)
{
	return state->digest->frames.count > state->first_frame ? vec_last(&state->digest->frames)
								: NULL;
}

static ALWAYS_INLINE struct call_node *node_at(const struct digester_state *state, uint32_t path)
{
	return &state->digest->tree.nodes.items[path];
}

/* Gives all up to here to the current node. */
static ALWAYS_INLINE void advance(struct digester_state *state, uint64_t instructions,
				  uint64_t branches)
{
	struct counters *now = &state->now;
	uint64_t time, cycles;

	spread_read(&state->worker->spread, instructions, &time, &cycles);
	weight_add(&node_at(state, state->leaf)->self,
		   (struct weight){ .count = instructions - now->instructions,
				    .amount = time - now->time });
	now->time = time;
	now->instructions = instructions;
	now->branches = branches;
	now->cycles = cycles;
}

static bool is_counted(const struct digester_state *state, const struct thread *thread,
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

static void begin_episode(struct digester_state *state, const struct thread *thread,
			  const struct spot *entry)
{
	state->episode = (struct episode){
		.thread = thread,
		.order = state->order,
		.counted = is_counted(state, thread, state->now.time),
		.entry = *entry,
		.start = state->now,
	};
	state->first_frame = state->digest->frames.count;
	if (call_tree_add_root(&state->digest->tree))
		state->root = state->leaf = state->digest->tree.nodes.count - 1;
	else
		state->failed = true;
}

static void end_episode(struct digester_state *state, const struct turn *turn)
{
	struct digest *digest = state->digest;
	struct episode *episode = &state->episode;

	episode->ran = state->now.instructions > episode->start.instructions;
	episode->end = state->now;
	episode->nodes_end = digest->tree.nodes.count;
	episode->frames_end = digest->frames.count;
	episode->calls_end = digest->calls.count;
	episode->pauses_end = digest->pauses.count;
	episode->turn = *turn;
	state->failed |= !vec_push(&digest->episodes, *episode);
}

static NEVER_INLINE void take_turn(struct digester_state *state, enum turn_kind kind,
				   const struct spot *to)
{
	end_episode(state, &(struct turn){ .kind = kind, .to = *to });
	begin_episode(state, state->episode.thread, to);
}

static ALWAYS_INLINE void enter(struct digester_state *state, struct frame *frame,
				const struct function *function, uint16_t flags)
{
	state->leaf = call_tree_child(&state->digest->tree, state->leaf, function);
	node_at(state, state->leaf)->calls++;
	frame->path = state->leaf;
	frame->flags = flags;
	frame->id = ++state->episode.ids;
	frame->saved_ip = frame->earlier_time = 0;
	frame->start = state->now;
}

static NEVER_INLINE void keep_call(struct digester_state *state, const struct frame *frame)
{
	const struct frame *parent = frame - 1,
			   *first = &state->digest->frames.items[state->first_frame];
	struct call call = {
		.id = frame->id,
		.parent_id = frame > first ? parent->id : 0,
		.path = frame->path,
		.flags = frame->flags & CALL_FLAGS,
		.start = frame->start,
		.spent = counters_since(frame->start, state->now),
	};
	state->failed |= !vec_push(&state->digest->calls, call);
}

/* Goes back to the node that @frame was entered from. */
static ALWAYS_INLINE void leave(struct digester_state *state, const struct frame *frame)
{
	if (UNLIKELY(frame->flags & FRAME_THUNK))
		return;
	const struct call_node *node = node_at(state, frame->path);
	struct counters spent = counters_since(frame->start, state->now);

	state->leaf = node->parent;
	if (!state->episode.counted || UNLIKELY(!node->function))
		return;
	latencies_add(&state->worker->latencies, node->function, latency_of(&spent));
	if (UNLIKELY(sink_wants(state->worker->sink, node->function, spent.time)))
		keep_call(state, frame);
}

/* The frame that is running: the top one, or the one under the episode. */
static struct frame *running_frame(struct digester_state *state)
{
	struct frame *top = top_frame(state);
	return top ? top : &state->episode.outer;
}

static ALWAYS_INLINE void on_call(struct digester_state *state, const struct move *move,
				  const struct spot *to)
{
	if (UNLIKELY(to->place.saves_context))
		running_frame(state)->saved_ip = move->next_ip;
	if (UNLIKELY(!vec_reserve(&state->digest->frames, 1))) {
		state->failed = true;
		return;
	}

	struct frame *frame = &state->digest->frames.items[state->digest->frames.count++];
	if (LIKELY(!to->place.is_thunk))
		enter(state, frame, to->place.function, 0);
	else
		*frame = (struct frame){ .path = state->leaf, .flags = FRAME_THUNK };
	frame->return_ip = move->next_ip;
}

static ALWAYS_INLINE void on_return(struct digester_state *state, const struct spot *to)
{
	const struct frame *top = top_frame(state);

	if (LIKELY(top && top->return_ip == to->ip && !(top->flags & FRAME_SWITCHED))) {
		leave(state, top);
		state->digest->frames.count--;
	} else {
		take_turn(state, TURN_RETURN, to);
	}
}

static void on_jump(struct digester_state *state, const struct move *move, const struct spot *to)
{
	struct frame *frame = running_frame(state), *top = top_frame(state);
	bool indirect = move->kind == MOVE_INDIRECT_JUMP;
	enum turn_kind turn = indirect ? TURN_INDIRECT_JUMP : TURN_JUMP;

	if (indirect && (frame->flags & FRAME_SWITCHED)) {
		take_turn(state, turn, to);
		return;
	}
	if (top && (top->flags & FRAME_THUNK)) {
		if (!to->place.is_thunk)
			enter(state, top, to->place.function, 0);
	} else if (to->place.is_part || to->place.is_thunk) {
		return;
	} else if (!top || (indirect && to->place.start && to->ip != to->place.start &&
			    to->place.function != node_at(state, top->path)->function)) {
		take_turn(state, turn, to);
	} else if (spot_starts_function(to) ||
		   to->place.function != node_at(state, top->path)->function) {
		leave(state, top);
		enter(state, top, to->place.function, CALL_BY_JUMP);
	}
}

static void on_inline(struct digester_state *state, const struct inline_chain *chain)
{
	const struct frame *top = top_frame(state);
	if (top && (top->flags & FRAME_THUNK))
		return;

	state->leaf = top ? top->path : state->root;
	for (size_t i = 0; i < chain->count; i++)
		state->leaf =
			call_tree_child(&state->digest->tree, state->leaf, chain->functions[i]);
}

static const struct spot *spot_of(const struct digester_state *state,
				  const struct trail_event *event, uint64_t ip)
{
	return move_cache_spot(&state->worker->moves, space_find(&event->context.space, ip), ip);
}

/* An indirect jump within a function is a switch statement, and most are. */
static ALWAYS_INLINE bool stays_in_place(struct digester_state *state, const struct move *move,
					 const struct spot *to)
{
	const struct place *from = &move->from->place;
	return to->place.start == from->start && to->place.function == from->function &&
	       !(running_frame(state)->flags & (FRAME_SWITCHED | FRAME_THUNK));
}

static ALWAYS_INLINE void make_move(struct digester_state *state, const struct move *move,
				    const struct spot *to, uint64_t instructions, uint64_t branches)
{
	if (move->kind == MOVE_INDIRECT_JUMP && stays_in_place(state, move, to))
		return;
	advance(state, instructions + move->instructions, branches + move->branches);

	if (move->kind == MOVE_CALL)
		on_call(state, move, to);
	else if (move->kind == MOVE_RETURN)
		on_return(state, to);
	else if (move->kind == MOVE_INLINE)
		on_inline(state, move->chain);
	else if (move->kind == MOVE_STACK)
		running_frame(state)->flags |= FRAME_SWITCHED;
	else
		on_jump(state, move, to);
}

static NEVER_INLINE void check_filter(struct digester_state *state, const struct spot *spot,
				      uint64_t instructions, uint64_t branches)
{
	advance(state, instructions, branches);
	if (is_counted(state, state->episode.thread, state->now.time) != state->episode.counted)
		take_turn(state, TURN_NONE, spot);
}

static bool leaves_flow_alone(const struct trail_event *event)
{
	return event->kind == TRAIL_MARK || event->kind == TRAIL_NOTE;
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
	return spread_resumes(end) && end->context.thread == event->context.thread ? end : NULL;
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
		       (spread_resumes(end) ? end->branch.to == event->ip
					    : end == vec_last(&trail->events));
	return goes_on && end->context.space.user != event[-1].context.space.user ? end : NULL;
}

/* Where the last visit between @before and the next event led, as if no pause came between. */
static const struct spot *spot_after_row(struct digester_state *state,
					 const struct trail_event *before)
{
	const struct trail *trail = state->trail;
	const struct trail_event *event = before + 1;
	if (!state->worker->recording->pt.is_translated)
		return spot_of(state, before, event->ip);

	for (; event < vec_last(&trail->events); event++) {
		const struct trail_pause *pause = trail_pause_at(trail, event);
		if (event[1].visits > event->visits) {
			const struct run *next = trail->visits.items[event->visits].run;
			return move_cache_find(&state->worker->moves, next)->entry;
		}
		if (!leaves_flow_alone(event) && !spread_resumes(event) &&
		    !(pause && pause->in_place))
			break;
	}
	return spot_of(state, event, before[1].ip);
}

/* Where @move, which is in the last visit between @before and the next event, led. */
static NEVER_INLINE const struct spot *target_in_last_visit(struct digester_state *state,
							    const struct trail_event *before,
							    const struct move *move, bool is_last)
{
	uint64_t ip = before[1].ip;
	const struct trail_event *end = is_last && (!move->to || move->to->ip == ip)
						? end_of_code_change(state->trail, before + 1)
						: NULL;
	const struct spot *replaced = end ? spot_of(state, end, ip) : NULL;

	if (replaced && replaced->place.function != spot_of(state, before, ip)->place.function)
		return replaced;
	return move->to ? move->to : spot_after_row(state, before);
}

/* The visits between @before and the next event. */
static void digest_row(struct digester_state *state, const struct trail_event *before)
{
	struct move_cache *cache = &state->worker->moves;
	const struct run_visit *visit = state->trail->visits.items + before->visits;
	const struct run_visit *end = state->trail->visits.items + before[1].visits;
	uint64_t instructions = before->instructions, branches = before->branches;

	for (const struct moves *moves, *next = move_cache_find(cache, visit->run); visit < end;
	     visit++) {
		moves = next;
		next = visit + 1 < end ? move_cache_find(cache, visit[1].run) : NULL;
		if (UNLIKELY(state->watches_time))
			check_filter(state, moves->entry, instructions, branches);

		for (const struct move *move = moves->items; move < moves->items + moves->count;
		     move++) {
			const struct spot *to = move->to;
			if (UNLIKELY(!next))
				to = target_in_last_visit(state, before, move,
							  move + 1 == moves->items + moves->count);
			else if (!to)
				to = next->entry;
			make_move(state, move, to, instructions, branches);
		}
		instructions += visit->run->instructions;
		branches += visit->run->branches;
	}
}

static struct turn turn_of(const struct digester_state *state, const struct trail_event *event)
{
	if (event->kind == TRAIL_GAP)
		return (struct turn){ .kind = TURN_GAP, .cause = event->gap.cause };
	if (event->kind != TRAIL_BRANCH)
		return (struct turn){ .kind = event->kind == TRAIL_BREAK ? TURN_BREAK : TURN_NONE };

	struct turn turn = { .kind = TURN_EVENT,
			     .cause = 0,
			     .flags = event->branch.flags,
			     .at_psb = event->branch.at_psb,
			     .from = event->branch.from,
			     .next_ip = event->branch.from,
			     .to = *spot_of(state, event, event->branch.to) };
	const struct trail_pause *pause = trail_pause_at(state->trail, event);
	if (pause)
		turn.pause = pause->times;
	if (event->branch.by_instruction) {
		const struct run *run = state->trail->visits.items[event->visits - 1].run;
		turn.next_ip = block_end(run->blocks[run->count - 1]);
	}
	return turn;
}

static void digest_event(struct digester_state *state, const struct trail_event *event)
{
	struct turn turn = turn_of(state, event);
	const struct thread *thread = event->context.thread;
	bool is_last = event == vec_last(&state->trail->events);
	if (turn.kind == TURN_NONE && thread == state->episode.thread && !is_last)
		return;

	const struct spot *next =
		turn.kind == TURN_EVENT ? &turn.to : spot_of(state, event, event->ip);
	bool resumes = spread_resumes(event);
	bool counts = turn.kind == TURN_EVENT && turn.from && turn.to.ip &&
		      !(turn.flags & (BRANCH_TRACE_BEGIN | BRANCH_TRACE_END));

	advance(state, event->instructions, event->branches + counts);
	state->order = max_u64(state->order, event->time);
	/* The start of tracing belongs to the thread and the time that follow it. */
	if (resumes) {
		end_episode(state, &(struct turn){ .kind = TURN_NONE });
		spread_resume(&state->worker->spread);
		spread_read(&state->worker->spread, event->instructions, &state->now.time,
			    &state->now.cycles);
		begin_episode(state, thread, next);
	}
	end_episode(state, &turn);
	if (!is_last)
		begin_episode(state, thread, next);
}

/* Goes on through the pause from @start to @end without ending the episode. False if it cannot. */
static bool pass_pause(struct digester_state *state, const struct trail_event *start,
		       const struct trail_event *end)
{
	struct episode *episode = &state->episode;
	uint64_t end_time = pt_setup_sample_time(&state->worker->recording->pt, end->time);

	/* The stitcher takes no time from an episode in which nothing ran. */
	if (start->instructions == episode->start.instructions ||
	    is_counted(state, episode->thread, end_time) != episode->counted)
		return false;
	advance(state, start->instructions, start->branches);
	uint64_t start_time = state->now.time;
	spread_resume(&state->worker->spread);
	advance(state, end->instructions, end->branches);
	state->order = max_u64(state->order, end->time);

	struct pause_times times = pause_times_within(trail_pause_at(state->trail, start)->times,
						      state->now.time - start_time);
	node_at(state, state->leaf)->self.amount -= times.recorder;
	pause_times_add(&state->now.paused, times);
	state->failed |= !vec_push(&state->digest->pauses,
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

static void digest_events(struct digester_state *state)
{
	const struct trail_event *event = state->trail->events.items;
	struct spread *spread = &state->worker->spread;

	state->now = (struct counters){ .time = spread->at->time,
					.instructions = event->instructions,
					.branches = event->branches,
					.cycles = event->cycles };
	state->watches_time = filter_changes_in(state->worker->filter, spread->at->time,
						vec_last(&spread->points)->time);
	begin_episode(state, event->context.thread, spot_of(state, event, event->ip));
	for (; event < vec_last(&state->trail->events) && !state->failed; event++) {
		if (event[1].visits > event->visits)
			digest_row(state, event);
		const struct trail_event *end = end_of_pause(state->trail, event + 1);
		if (end && pass_pause(state, event + 1, end))
			event = end - 1;
		else
			digest_event(state, event + 1);
	}
}

int digest_trail(struct digest_worker *worker, const struct trail *trail, const struct chunk *chunk,
		 struct hind_error *err, struct digest *digest)
{
	struct digester_state state = { .worker = worker,
					.digest = digest,
					.trail = trail,
					.chunk = chunk,
					.order = max_u64(trail->events.items->time, chunk->time) };

	if (!spread_start(&worker->spread, trail, &worker->recording->pt))
		return fail_memory(err);
	move_cache_use(&worker->moves, trail->graph);
	digest->episodes.count = digest->frames.count = digest->calls.count = digest->pauses.count =
		0;
	digest->tree.children = worker->children;
	call_tree_clear(&digest->tree);

	digest_events(&state);

	worker->children = digest->tree.children;
	digest->tree.children = (struct child_index){ 0 };
	bool failed = state.failed || digest->tree.failed || worker->moves.failed ||
		      worker->latencies.failed;
	return failed ? fail_memory(err) : 0;
}
