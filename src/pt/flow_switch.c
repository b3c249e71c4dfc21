/* Which thread a CPU runs, when the trace shows the kernel's switches.
 *
 * A switch record is made a little before the switch, and the trace's clock lags, so time alone
 * gives some code to the wrong thread. Each pass through __switch_to takes the next record instead.
 * Time decides only where the trace starts, and once a record shows that a switch went unseen. */
#include "pt/flow_state.h"

/* A record that is later than this, in nanoseconds, is of another switch: this one's was lost. */
enum { LATEST_RECORD = 10000 };

static struct cpu_slice slice_at(const struct pt_flow *flow, uint64_t time)
{
	return system_cpu_slice(flow->system, flow->chunk.cpu, time);
}

const struct thread *flow_thread_by_switches(struct pt_flow *flow, uint64_t time, uint64_t *until)
{
	struct cpu_slice latest = slice_at(flow, time);
	flow->slice_time =
		max_u64(flow->slice_time, latest.confirmed <= time ? time : latest.since - 1);

	const struct thread *thread =
		system_thread_on_cpu(flow->system, flow->chunk.cpu, flow->slice_time, until);
	if (*until != END_OF_TIME)
		*until = slice_at(flow, *until).confirmed;
	return thread;
}

bool flow_take_next_slice(struct pt_flow *flow)
{
	uint64_t record = slice_at(flow, flow->slice_time).until;
	bool restarted;
	uint64_t next_tick =
		pt_clock_peek(&flow->clock, flow_ahead(flow),
			      min_u64(flow_ahead_size(flow), FLOW_LOOKAHEAD), &restarted);
	uint64_t latest = trace_time(&flow->setup->traits, max_u64(next_tick, flow->clock.coarse));

	if (record == END_OF_TIME || (next_tick && record > latest + LATEST_RECORD))
		return false;
	flow->slice_time = record;
	return true;
}

static bool may_look_further(const struct pt_flow *ahead, uint64_t end)
{
	return !ahead->met_switch && ahead->offset < end && ahead->sync == SYNC_FOLLOWING &&
	       ahead->enabled && ahead->ip >= system_kernel_start(ahead->system) &&
	       !ahead->out_of_memory;
}

/* Decodes on from @ip with a copy of the flow. True if that meets __switch_to before
 * tick @limit. */
static bool meets_switch_before(struct pt_flow *flow, uint64_t ip, uint64_t limit)
{
	struct pt_flow ahead = *flow;
	uint64_t end = flow->offset + min_u64(flow_ahead_size(flow), FLOW_LOOKAHEAD);
	uint64_t skipped_bytes = flow->trail->skipped_bytes;
	uint64_t start = pt_clock_rough(&flow->clock), reached = start;

	ahead.muted = ahead.looks_ahead = true;
	ahead.wants.visits = ahead.psb.open = false;
	ahead.ip = ip;
	while (reached < limit && may_look_further(&ahead, end)) {
		uint64_t instructions = ahead.instructions;
		flow_read_packet(&ahead);
		if (ahead.met_switch || ahead.instructions == instructions)
			continue;
		/* With TSC packets alone, the clock stands still until the next PSB. */
		bool clock_runs = ahead.clock.known_mtc_bits || ahead.clock.has_cyc;
		reached = clock_runs
				  ? pt_clock_rough(&ahead.clock)
				  : start + pt_clock_guess(&ahead.clock,
							   ahead.instructions - flow->instructions);
	}

	flow->out_of_memory |= ahead.out_of_memory;
	flow->trail->skipped_bytes = skipped_bytes;
	return ahead.met_switch;
}

void flow_find_slice(struct pt_flow *flow, uint64_t ip, uint64_t time)
{
	struct cpu_slice slice = slice_at(flow, time);
	if (flow->looks_ahead || flow->slice_time >= slice.since)
		return;

	/* Between the two records of a switch, only the code ahead tells whether it has been made.
	 * A __switch_to that is nearer to the next switch's record belongs to that. */
	uint64_t made_by = slice.confirmed < slice.until ? slice.confirmed : slice.since;
	uint64_t halfway = made_by + (slice.until - made_by) / 2;
	uint64_t limit = slice.until == END_OF_TIME ? END_OF_TIME
						    : trace_ticks(&flow->setup->traits, halfway);
	bool is_ahead = slice.confirmed > time && meets_switch_before(flow, ip, limit);
	flow->slice_time = is_ahead ? slice.since - 1 : time;
}
