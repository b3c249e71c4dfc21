#include "pt/flow_state.h"

struct trail_event *flow_emit(struct pt_flow *flow, enum trail_event_kind kind)
{
	struct trail *trail = flow->trail;

	/* There is always a spare event at the end, which takes one that is not to be kept. */
	flow->out_of_memory |= !vec_reserve(&trail->events, 2);
	struct trail_event *event = &trail->events.items[trail->events.count];
	trail->events.count += !flow->muted && !flow->out_of_memory;

	flow->listed_time = flow->time;
	*event = (struct trail_event){
		.kind = kind,
		.visits = trail_visit_count(trail),
		.ip = flow->ip,
		.time = flow->time,
		.cycles = flow->cycles,
		.instructions = flow->instructions,
		.branches = flow->branches,
		.context = flow->context,
	};
	return event;
}

void flow_keep_timing(struct pt_flow *flow, bool counts_cycles)
{
	if (flow_keeps_stamps(flow) && (flow->psb.open || !flow->enabled))
		return;
	struct timing timing = { .instructions = flow->instructions_when_timed,
				 .time = flow->clock.now,
				 .cycles = flow->clock.cycles,
				 .events = flow->trail->events.count,
				 .counts_cycles = counts_cycles };
	flow->out_of_memory |= !flow->muted && !vec_push(&flow->trail->timings, timing);
}

void flow_save_returns(struct pt_flow *flow)
{
	struct return_stack *returns = &flow->returns;

	for (uint32_t i = 1; i <= returns->depth; i++) {
		const struct block *site = pt_graph_block_of(flow->graph, returns->blocks[i]);
		returns->ips[i] = site ? site->ip : 0;
		returns->modes[i] = site ? site->mode : CODE_MODE_64;
	}
}

static void set_view(struct pt_flow *flow, enum code_mode mode)
{
	flow->view.space = flow->context.space;
	flow->view.mode = mode;
	pt_graph_number_view(flow->graph, &flow->view);
}

void flow_restore_returns(struct pt_flow *flow)
{
	struct return_stack *returns = &flow->returns;

	for (uint32_t i = 1; i <= returns->depth; i++) {
		if (i == 1 || returns->modes[i] != flow->view.mode)
			set_view(flow, returns->modes[i]);
		returns->blocks[i] = pt_graph_handle(flow->graph, &flow->view, returns->ips[i]);
	}
	set_view(flow, flow->mode);
}

void flow_apply_mode(struct pt_flow *flow)
{
	if (flow->mode == flow->next_mode)
		return;
	flow->mode = flow->next_mode;
	set_view(flow, flow->mode);
}

void flow_apply_interrupt_flag(struct pt_flow *flow)
{
	flow->context.flags ^= flow->toggles_interrupts ? BRANCH_INTERRUPTS_OFF : 0;
	flow->toggles_interrupts = false;
}

void flow_set_enabled(struct pt_flow *flow, bool enabled)
{
	flow->enabled = enabled;
	flow->skips_guest &= enabled;
	pt_clock_set_counting(&flow->clock, enabled);
}

/* Changes the context to that at @tsc. True if it differs. */
static bool look_up_context(struct pt_flow *flow, uint64_t tsc, bool may_switch)
{
	const struct pt_setup *setup = flow->setup;
	struct trail_context *context = &flow->context;
	uint64_t time =
		setup->traits.timeless ? END_OF_TIME : trace_time_reached(&setup->traits, tsc);
	uint64_t thread_until = END_OF_TIME, space_until;

	const struct thread *thread = context->thread;
	if (flow_follows_switches(flow))
		thread = flow_thread_by_switches(flow, time, &thread_until);
	else if (may_switch && flow->chunk.cpu >= 0 &&
		 !(setup->traits.timeless && flow->chunk.is_sampled) &&
		 (setup->traits.has_switches || flow->chunk.tid < 0))
		thread = system_thread_on_cpu(flow->system, flow->chunk.cpu, time, &thread_until);
	else if (may_switch)
		thread = system_thread(flow->system, flow->chunk.tid, time);
	struct space space = system_code_space(flow->system, thread, time, &space_until);

	/* Without the kernel in the trace, a thread can only change while tracing is off. */
	uint64_t until =
		setup->traits.traces_kernel ? min_u64(thread_until, space_until) : space_until;
	flow->context_until = max_u64(trace_ticks(&setup->traits, until), tsc + 1);
	flow->context_time = tsc;

	bool same_space =
		space.user == context->space.user && space.kernel == context->space.kernel;
	bool changed = thread != context->thread || !same_space;
	context->thread = thread;
	if (!same_space) {
		flow_save_returns(flow);
		context->space = space;
		flow_restore_returns(flow);
	}
	return changed;
}

static uint64_t context_tsc(const struct pt_flow *flow)
{
	return max_u64(pt_clock_rough(&flow->clock), flow->context_time);
}

void flow_update_context(struct pt_flow *flow, bool may_switch)
{
	if (look_up_context(flow, context_tsc(flow), may_switch))
		flow_emit(flow, TRAIL_MARK);
}

void flow_take_context_at(struct pt_flow *flow, uint64_t tsc)
{
	look_up_context(flow, tsc, false);
}

void flow_switch_thread(struct pt_flow *flow)
{
	flow->met_switch = flow->looks_ahead;
	if (flow->looks_ahead || !flow_take_next_slice(flow))
		return;
	look_up_context(flow, flow->context_time, true);

	/* As in perf, the new thread is not shown as running before its record. */
	uint64_t announced = trace_ticks(&flow->setup->traits, flow->slice_time);
	flow_emit(flow, TRAIL_MARK)->estimate = announced > flow->time ? announced : 0;
}

/* No switch can be under way in user code. */
static void look_up_context_by_switches(struct pt_flow *flow, uint64_t from, uint64_t to)
{
	uint64_t time = trace_time_reached(&flow->setup->traits, context_tsc(flow));

	if (system_is_user_ip(flow->system, to))
		flow->slice_time = max_u64(flow->slice_time, time);
	else if (!from)
		flow_find_slice(flow, to, time);
	look_up_context(flow, context_tsc(flow), true);
}

static uint64_t guess_since_timed(const struct pt_flow *flow)
{
	return pt_clock_guess(&flow->clock, flow->instructions - flow->instructions_when_timed);
}

/* User code starts again some time after the last timing packet. perf guesses how long after, and
 * a guess that is too late gives the code to the next thread. So the guess stops short of the next
 * timing packet, and counts for nothing if tracing is stopped and started before that. */
static void look_up_context_on_entry(struct pt_flow *flow)
{
	uint64_t known = context_tsc(flow);
	uint64_t guessed = pt_clock_rough(&flow->clock) + guess_since_timed(flow);

	look_up_context(flow, known, true);
	if (guessed <= known || flow->setup->traits.timeless)
		return;

	const struct thread *thread = flow->context.thread;
	if (!look_up_context(flow, guessed, true)) {
		flow->context_time = flow->setup->traits.traces_kernel ? guessed : known;
		return;
	}

	bool restarted;
	uint64_t next =
		pt_clock_peek(&flow->clock, flow_ahead(flow), flow_ahead_size(flow), &restarted);
	if (restarted && flow->context.thread != thread)
		look_up_context(flow, known, true);
	else if (next && next <= guessed)
		look_up_context(flow, max_u64(known, next - 1), true);
}

void flow_emit_branch(struct pt_flow *flow, uint64_t from, uint64_t to, uint16_t flags,
		      bool by_instruction)
{
	uint64_t kernel_start = system_kernel_start(flow->system);
	bool enters_user = (!from || from >= kernel_start) && to && to < kernel_start;

	flow_take_time(flow);
	flow_apply_mode(flow);
	/* A branch has the state from before it, but perf leaves an interrupt out of
	 * a transaction. */
	flags |= flow->context.flags & (flags & BRANCH_ASYNC ? BRANCH_INTERRUPTS_OFF : UINT16_MAX);
	flags |= flow->toggles_interrupts ? BRANCH_INTERRUPTS_TOGGLED : 0;
	flow_apply_interrupt_flag(flow);
	if (flow_follows_switches(flow))
		look_up_context_by_switches(flow, from, to);
	else if (enters_user)
		look_up_context_on_entry(flow);
	else if (!from || flow->setup->traits.traces_kernel)
		look_up_context(flow, context_tsc(flow), true);

	bool pauses = flow->setup->traits.is_translated && (flags & BRANCH_TRACE_END);
	uint32_t pause = pauses ? flow_keep_pause(flow, flags) : 0;
	struct trail_event *event = flow_emit(flow, TRAIL_BRANCH);
	event->branch.pause = pause;
	event->branch.from = from;
	event->branch.to = to;
	event->branch.flags = flags;
	event->branch.at_psb = !from && flow->psb.open;
	event->branch.by_instruction = by_instruction;
	if (enters_user && !flow->psb.open)
		event->estimate = flow->time + guess_since_timed(flow);

	flow->branches += from && to && !(flags & (BRANCH_TRACE_BEGIN | BRANCH_TRACE_END));
	if (to)
		flow->ip = to;
}

void flow_emit_gap(struct pt_flow *flow, enum gap_cause cause)
{
	flow_take_time(flow);
	if (cause == GAP_OVERFLOW)
		flow->instructions_when_timed = flow->instructions;
	if (cause == GAP_OVERFLOW && flow->wants.timings)
		flow_keep_timing(flow, false);

	struct trail_event *event = flow_emit(flow, TRAIL_GAP);
	event->gap.cause = cause;
	event->gap.in_guest = flow->in_guest && cause == GAP_NO_CODE;
	event->gap.mapping =
		flow->in_guest ? NULL : pt_graph_mapping(flow->graph, &flow->view, &event->ip);
	event->estimate = flow->time + guess_since_timed(flow);
	if (cause == GAP_OVERFLOW) {
		bool restarted;
		uint64_t next = pt_clock_peek(&flow->clock, flow_ahead(flow), flow_ahead_size(flow),
					      &restarted);
		uint64_t span =
			next > flow->clock.coarse && !restarted ? next - flow->clock.coarse : 0;
		/* On average, half a period on either side was traced. */
		event->gap.ticks = span - min_u64(span / 2, pt_clock_mtc_period(&flow->clock));
	}

	flow->outcomes = NO_OUTCOMES;
	flow->pending_count = flow->interruption = 0;
	flow->overflowed = false;
	if (cause == GAP_BAD_PACKET || cause == GAP_OVERFLOW)
		return;
	flow->sync = SYNC_NEEDS_IP;
	/* The next few addresses are most likely in the same missing code. Waiting for one that is
	 * sent whole, as perf does, makes that one gap. */
	if (cause == GAP_NO_CODE && !flow->in_guest) {
		flow->knows_last_ip = false;
		flow->last_ip = flow->ip = 0;
	}
}

void flow_emit_note(struct pt_flow *flow, const struct pt_packet *packet, bool exact_ip)
{
	uint64_t before = flow->time;

	flow_take_time(flow);
	/* A PSB+ has the time of its TSC, whatever follows that in it. */
	if (packet->type == PT_PSB || packet == &flow->psb.new_ratio)
		flow->time = max_u64(before, min_u64(flow->clock.last_tsc, flow->time));
	struct trail_event *event = flow_emit(flow, TRAIL_NOTE);
	pt_set_note(event, *packet);
	event->note.offset =
		packet->type == PT_PSB ? flow->psb.offset : flow->offset - packet->size;
	event->note.exact_ip = exact_ip;
}
