#include "pt/flow_state.h"

enum {
	LONGEST_WINDOW = 256 << 10,
	/* With CYC packets, the clock looks ahead for the next MTC. */
	CYC_LOOKAHEAD = 32 << 10,
	/* A merge holds a trail or two of every queue, so many queues get shorter ones. */
	VISITS_IN_ALL_QUEUES = 512 << 10,
	LONG_TRAIL_VISITS = 128 << 10,
	SHORT_TRAIL_VISITS = 2 << 10,
	VISITS_PER_EVENT = 4, /* by size */
};

struct pt_flow *pt_flow_create(const struct pt_setup *setup, const struct system *system,
			       struct trail_wants wants, const struct stream_part *chunk)
{
	struct pt_flow *flow = calloc(1, sizeof(*flow));
	if (!flow)
		return NULL;

	flow->setup = setup;
	flow->system = system;
	flow->wants = wants;
	flow->wants.quick =
		setup->traits.has_branches ? max_u64(wants.quick, setup->traits.omits_outcomes) : 0;
	flow->wants.stacks &= setup->traits.is_translated;
	flow->wants.timings |= flow_keeps_stamps(flow);
	/* A filter's addresses are true ones. */
	if (wants.common_mappings && system_has_common_mappings(system) && !setup->filter.count &&
	    flow_follows_code(flow))
		flow->view.common = system;
	flow->chunk = *chunk;
	uint64_t share = VISITS_IN_ALL_QUEUES / max_u64(chunk->queue_count, 1);
	flow->long_trail = min_u64(max_u64(share, SHORT_TRAIL_VISITS), LONG_TRAIL_VISITS);
	flow->outcomes = NO_OUTCOMES;
	flow->after_cyc = UINT64_MAX;
	flow->clock.rates = setup->rates;
	flow->clock.nominal_ratio = setup->traits.nominal_ratio;
	flow->clock.bounds = chunk->bounds;
	flow->clock.precise = wants.precise_time;
	flow->clock.last_tsc = chunk->reference_tsc;
	flow->context.thread = system_thread(system, -1, 0);

	/* Only the count of cycles outlives a PSB+, and only if no CYC comes just before
	 * its TSC. */
	bool warms_up = wants.precise_time && setup->traits.counts_cycles &&
			chunk->start - chunk->warm_up < LONGEST_WINDOW / 2;
	flow->offset = warms_up ? chunk->warm_up : chunk->start;
	return flow;
}

void pt_flow_destroy(struct pt_flow *flow)
{
	free(flow);
}

bool pt_flow_finished(const struct pt_flow *flow)
{
	return flow->finished;
}

static uint64_t lookahead(const struct pt_flow *flow)
{
	return flow->setup->traits.counts_cycles ? CYC_LOOKAHEAD : FLOW_LOOKAHEAD;
}

/* The packets that start before this belong to the next window. */
static uint64_t window_limit(const struct pt_flow *flow)
{
	return min_u64(flow->offset + LONGEST_WINDOW, max_u64(flow->chunk.end, flow->offset) + 1);
}

void pt_flow_next_window(const struct pt_flow *flow, uint64_t *from, uint64_t *to)
{
	*from = flow->offset;
	*to = window_limit(flow) +
	      (window_limit(flow) > flow->chunk.end ? FLOW_LOOKAHEAD : lookahead(flow));
}

static bool is_in_code(const struct pt_flow *flow)
{
	return flow->sync == SYNC_FOLLOWING && flow->enabled && flow_follows_code(flow);
}

static bool is_ordinary(const struct pt_flow *flow)
{
	return is_in_code(flow) && !flow->psb.open && !flow->pending_count && !flow->interruption &&
	       !flow->item_size && flow->mode == flow->next_mode && !flow->toggles_interrupts &&
	       !flow->in_guest && !flow_context_is_stale(flow);
}

static bool has_long_trail(const struct pt_flow *flow)
{
	return trail_visit_count(flow->trail) >= flow->long_trail ||
	       flow->trail->events.count >= flow->long_trail / VISITS_PER_EVENT;
}

/* Whether the last stamp may be that of a call which has not been walked yet. */
static bool has_waiting_stamp(const struct pt_flow *flow)
{
	const struct trail *trail = flow->trail;

	return flow_keeps_stamps(flow) && is_in_code(flow) && trail->timings.count &&
	       vec_last(&trail->timings)->instructions == flow->instructions &&
	       vec_last(&trail->timings)->events == trail->events.count;
}

static bool has_failed(const struct pt_flow *flow)
{
	return flow->out_of_memory || flow->graph->out_of_memory;
}

static void skip_to_psb(struct pt_flow *flow, uint64_t limit)
{
	size_t reach = min_u64(flow_ahead_size(flow), limit - flow->offset + FLOW_LOOKAHEAD);
	const uint8_t *psb = pt_find_psb(flow_ahead(flow), reach);
	uint64_t skipped = psb ? (uint64_t)(psb - flow_ahead(flow)) : limit - flow->offset;

	flow->offset += skipped;
	if (psb)
		flow->sync = SYNC_NEEDS_IP;
}

/* In code, the walk does this where the new time starts to hold. */
static void refresh_context(struct pt_flow *flow)
{
	if (flow_context_is_stale(flow) && !flow->psb.open && !is_in_code(flow))
		flow_update_context(flow, flow->setup->traits.traces_kernel);
}

bool flow_reach_fast_path(struct pt_flow *flow, uint64_t *fast_limit)
{
	uint64_t window_end = flow->window.offset + flow->window.size;
	/* The tuned path reads whole words, and must not take the slack for packets. */
	*fast_limit = min_u64(flow->limit, window_end - min_u64(window_end, PT_LONGEST_PACKET));

	while (flow->offset < window_end && !has_failed(flow)) {
		if (!flow->psb.open && (flow->offset >= flow->limit || has_long_trail(flow)) &&
		    !has_waiting_stamp(flow))
			break;
		if (flow->sync == SYNC_NEEDS_PSB) {
			skip_to_psb(flow, min_u64(flow->limit, window_end));
			continue;
		}
		if (!flow->wants.plain && flow->offset < *fast_limit && is_ordinary(flow))
			return true;
		flow_read_packet(flow);
		refresh_context(flow);
	}
	return false;
}

void flow_finish_fast_path(struct pt_flow *flow, uint64_t start)
{
	flow_walk_outcomes(flow);
	if (flow->offset == start)
		flow_read_packet(flow);
	refresh_context(flow);
}

static void start(struct pt_flow *flow)
{
	flow->started = true;
	flow->muted = flow->chunk.follows_on;
	flow_warm_clock(flow, flow->chunk.start);
	/* The first PSB+ gives the time and the context that the trail starts with. */
	uint64_t unused;
	flow->limit = flow->offset + 1;
	if (flow->muted)
		flow_reach_fast_path(flow, &unused);
	flow->muted = false;
	flow->clock.cycles = flow->clock.count_base_cycles = flow->cycles = 0;
	flow->trail->skipped_bytes = 0;
	flow_emit(flow, TRAIL_MARK);
	if (!flow->chunk.follows_on)
		flow_emit(flow, TRAIL_BREAK);
}

int pt_flow_start_trail(struct pt_flow *flow, struct pt_graph *graph,
			const struct pt_window *window, struct hind_error *err, struct trail *trail)
{
	uint64_t limit = window_limit(flow);

	flow->graph = graph;
	flow->trail = trail;
	flow->window = *window;
	trail->code = code_store_hold(graph->writer.store);
	trail->has_common_mappings = flow->view.common;
	/* Growing it bit by bit would leave holes in the heap. */
	size_t runs = flow->wants.bare_runs ? flow->long_trail : 0;
	if (!vec_reserve(&trail->events, 1) || !vec_reserve(&trail->runs, runs))
		return fail_memory(err);
	flow_restore_returns(flow);

	if (flow->started)
		flow_emit(flow, TRAIL_MARK);
	else
		start(flow);
	flow->limit = limit;
	return 0;
}

/* False when out of memory. */
static bool end_runs(struct trail *trail)
{
	if (!vec_reserve(&trail->runs, RUNS_READ_AHEAD))
		return false;
	memset(trail->runs.items + trail->runs.count, 0, RUNS_READ_AHEAD * sizeof(void *));
	return true;
}

int pt_flows_decode(struct pt_flow *const *flows, size_t count, struct hind_error *err)
{
	flows_run_fast(flows, count);
	for (size_t i = 0; i < count; i++) {
		struct pt_flow *flow = flows[i];
		const struct pt_window *window = &flow->window;

		flow_emit(flow, TRAIL_MARK);
		if (has_failed(flow) || (flow->wants.bare_runs && !end_runs(flow->trail)))
			return fail_memory(err);
		flow_save_returns(flow);
		flow->finished = flow->offset > flow->chunk.end ||
				 (window->is_last && flow->offset >= window->offset + window->size);
	}
	return 0;
}
