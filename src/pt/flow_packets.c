#include "pt/flow_peek.h"

enum { INTERRUPT_FLAGS = BRANCH_TAKEN | BRANCH_CALL | BRANCH_ASYNC | BRANCH_INTERRUPT };
enum { LONGEST_PSB_GROUP = 256 };

/* The packet's address, or 0 if it has none that can be trusted. */
static uint64_t take_ip(struct pt_flow *flow, const struct pt_packet *packet)
{
	bool whole = packet->extra == PT_IP_SIGNED_48 || packet->extra == PT_IP_WHOLE;
	if (packet->extra == PT_IP_SUPPRESSED || (!flow->knows_last_ip && !whole))
		return 0;
	flow->knows_last_ip = true;
	return flow->last_ip = pt_packet_ip(packet, flow->last_ip);
}

/* Does what @packet, which has just been passed, means for the clock. True for a new frequency. */
static bool run_clock(struct pt_flow *flow, const struct pt_packet *packet)
{
	struct pt_clock *clock = &flow->clock;
	bool after_cyc = flow->after_cyc == flow->offset - packet->size, timed = false;

	if (packet->type == PT_CYC || (packet->type == PT_PAD && after_cyc))
		flow->after_cyc = flow->offset;

	switch (packet->type) {
	case PT_TSC:
		if (pt_clock_tsc(clock, packet->payload, after_cyc) && !flow->muted)
			flow->trail->time_reversals++;
		timed = true;
		break;
	case PT_TMA:
		pt_clock_tma(clock, packet, flow->psb.open);
		/* It is no new time, but without CYC it brings the cycles up to its TSC. */
		if (flow->wants.timings && !clock->has_cyc && !flow_keeps_stamps(flow))
			flow_keep_timing(flow, true);
		break;
	case PT_MTC:
		timed = pt_clock_mtc(clock, packet->payload, after_cyc, flow_ahead(flow),
				     flow_ahead_size(flow));
		break;
	case PT_CYC:
		pt_clock_cyc(clock, packet->payload);
		timed = true;
		break;
	case PT_CBR:
		return pt_clock_cbr(clock, packet->payload);
	default:
		break;
	}
	if (timed)
		flow_timed_at(flow, flow->instructions);
	return false;
}

void flow_warm_clock(struct pt_flow *flow, uint64_t end)
{
	struct peek peek = start_peek(flow);

	while (flow->offset < end && peek_next(&peek)) {
		flow->offset += peek.packet.size;
		run_clock(flow, &peek.packet);
	}
	flow->offset = end;
}

/* A guest's addresses mean nothing here. Its whole run is one gap. */
static void skip_guest(struct pt_flow *flow, uint64_t ip)
{
	flow->ip = ip;
	if (!flow->skips_guest) {
		flow_update_context(flow, true);
		flow_emit_gap(flow, GAP_NO_CODE);
	}
	flow->sync = SYNC_NEEDS_IP;
	flow->skips_guest = true;
}

static void begin_trace(struct pt_flow *flow, uint64_t ip)
{
	flow->resume_ip = 0;
	flow_set_enabled(flow, true);
	if (flow->in_guest) {
		skip_guest(flow, ip);
		return;
	}
	flow->skips_guest = false;
	flow->sync = SYNC_FOLLOWING;
	flow->overflowed = false;
	flow_emit_branch(flow, 0, ip, BRANCH_TAKEN | BRANCH_TRACE_BEGIN, false);
}

static void set_context_flag(struct pt_flow *flow, uint16_t flag, bool on)
{
	flow->context.flags = on ? flow->context.flags | flag : flow->context.flags & ~flag;
}

static void emit_note(struct pt_flow *flow, const struct pt_packet *packet, bool exact_ip)
{
	if (packet->type == PT_MODE_TSX)
		set_context_flag(flow, BRANCH_IN_TX, packet->payload & PT_TSX_IN);
	if (packet->type == PT_MODE_EXEC)
		flow_apply_interrupt_flag(flow);
	flow_emit_note(flow, packet, exact_ip);
}

/* A note that a FUP gives the address of waits for it. */
static void on_note(struct pt_flow *flow, const struct pt_packet *packet, bool fup_follows)
{
	if (fup_follows && flow->pending_count < MOST_PENDING_NOTES)
		flow->pending_notes[flow->pending_count++] = *packet;
	else
		emit_note(flow, packet, false);
}

static void on_psb(struct pt_flow *flow)
{
	flow->psb.offset = flow->offset - PT_PSB_SIZE;
	if (flow->interruption)
		flow_emit_gap(flow, GAP_MISMATCH);

	/* The instructions up to its FUP came before it, so they do not get its time. */
	struct pt_packet fup = peek_past_status(flow);
	if (fup.type == PT_FUP && fup.extra != PT_IP_SUPPRESSED && flow->sync == SYNC_FOLLOWING &&
	    flow->enabled && flow_follows_code(flow))
		flow_walk_to_ip(flow, pt_packet_ip(&fup, 0));

	flow->psb.open = true;
	flow->in_guest = false;
	flow->psb.ip = flow->last_ip = 0;
	flow->knows_last_ip = true;
	flow->returns.depth = flow->pending_count = 0;
}

static void on_psb_end(struct pt_flow *flow)
{
	bool was_following = flow->sync == SYNC_FOLLOWING && flow->enabled;
	uint64_t ip = flow->psb.ip;

	flow_apply_mode(flow);
	flow_apply_interrupt_flag(flow);
	flow_update_context(flow, true);
	if (!flow_follows_code(flow)) {
		flow->sync = SYNC_FOLLOWING;
		flow->ip = ip;
	} else if (!ip) {
		flow_set_enabled(flow, false);
	} else if (!was_following && peek_past_status(flow).type != PT_TIP_PGE) {
		/* A TIP.PGE next would be erratum BDM70: a FUP although tracing is still off. */
		begin_trace(flow, ip);
	}
	flow->psb.open = false;
	flow_emit_note(flow,
		       &(struct pt_packet){ .type = PT_PSB, .size = PT_PSB_SIZE, .payload = ip },
		       ip);
	if (flow->psb.new_ratio.size)
		flow_emit_note(flow, &flow->psb.new_ratio, ip);
	flow->psb.new_ratio.size = 0;
	if (flow->wants.quick)
		flow_quick_psb(flow);
}

static void on_overflow(struct pt_flow *flow)
{
	flow->psb.open = false;
	set_context_flag(flow, BRANCH_IN_TX, false);
	flow_emit_gap(flow, GAP_OVERFLOW);
	flow_set_enabled(flow, false);
	flow->sync = SYNC_FOLLOWING;
	flow->overflowed = true;
	flow->ip = flow->last_ip = 0;
	flow->knows_last_ip = true;
	flow->returns.depth = 0;
}

uint16_t flow_emit_pending_notes(struct pt_flow *flow)
{
	/* An abort is a branch too, so its FUP has a TIP after it like an interrupt's. */
	uint16_t interruption = flow->pending_count ? 0 : INTERRUPT_FLAGS;
	for (unsigned i = 0; i < flow->pending_count; i++) {
		const struct pt_packet *note = &flow->pending_notes[i];
		if (note->type == PT_MODE_TSX && (note->payload & PT_TSX_ABORT))
			interruption = BRANCH_TAKEN | BRANCH_TX_ABORT;
		emit_note(flow, note, true);
	}
	flow->pending_count = 0;
	return interruption;
}

static void on_fup(struct pt_flow *flow, uint64_t ip)
{
	if (!ip || flow_fup_is_stray(flow))
		return;
	bool walks = flow->setup->traits.has_branches && flow->enabled;
	if (walks && flow->wants.stacks && flow_pause_can_move(flow, ip)) {
		if (!flow_walk_to_block(flow, ip))
			return;
		if (flow->ip == flow_block_address(flow, ip) || !flow_pause_comes_round(flow, ip))
			ip = flow->resume_ip = flow->ip;
		else if (!flow_walk_to_ip(flow, ip))
			return;
	} else if (walks && !flow_branch_was_wrong(flow, ip) && !flow_walk_to_ip(flow, ip)) {
		return;
	}
	flow->ip = walks ? flow_block_address(flow, ip) : ip;

	uint16_t interruption = flow_emit_pending_notes(flow);
	if (walks)
		flow->interruption = flow_fup_is_of_vm_entry(flow) ? 0 : interruption;
	else if (flow->overflowed && interruption && flow->setup->traits.has_branches)
		begin_trace(flow, ip);
}

static void finish_interruption(struct pt_flow *flow, uint64_t to, bool ends_trace)
{
	uint16_t flags = flow->interruption;

	flow->interruption = 0;
	if (!to && flags == INTERRUPT_FLAGS)
		flags = BRANCH_TAKEN | BRANCH_ASYNC | BRANCH_TRACE_END;
	flow_emit_branch(flow, flow->ip, to, flags | (ends_trace ? BRANCH_TRACE_END : 0), false);
}

static void on_tip(struct pt_flow *flow, uint64_t ip, bool ends_trace)
{
	bool enters_guest = flow->in_guest && ip && !ends_trace && !flow->wants.quick;

	if (flow->interruption)
		finish_interruption(flow, enters_guest ? 0 : ip, ends_trace);
	else
		flow_walk_to_branch(flow, enters_guest ? 0 : ip, ends_trace);
	if (enters_guest)
		skip_guest(flow, ip);
	if (ends_trace)
		flow_set_enabled(flow, false);
	if (flow->wants.quick && ip)
		flow_emit_arrival(flow, ip);
}

/* After a gap, any packet with an address is a place to go on from, but for a note's FUP while
 * tracing is off. */
static void seek_ip(struct pt_flow *flow, const struct pt_packet *packet, uint64_t ip)
{
	flow->pending_count = 0;
	if (packet->type == PT_TIP_PGD)
		flow_set_enabled(flow, false);
	else if (ip)
		begin_trace(flow, ip);
	if (flow->sync != SYNC_FOLLOWING)
		flow->trail->skipped_bytes += packet->size;
}

/* The packet that said where tracing starts is missing. */
static void on_branch_while_off(struct pt_flow *flow, const struct pt_packet *packet, uint64_t ip)
{
	if (!flow_overflow_lacks_fup(flow, packet))
		flow_emit_gap(flow, GAP_MISMATCH);
	flow->sync = SYNC_NEEDS_IP;
	flow->overflowed = false;
	seek_ip(flow, packet, ip);
}

static void on_flow_packet(struct pt_flow *flow, const struct pt_packet *packet)
{
	bool is_tip = packet->type == PT_TIP || packet->type == PT_TIP_PGD;
	bool is_at_zero = flow->went_to_zero && flow->enabled;

	flow->went_to_zero = false;
	if (flow->psb.open && packet->type == PT_FUP) {
		flow->psb.ip = take_ip(flow, packet);
		return;
	}
	if (flow->psb.open || (flow->interruption && !is_tip && packet->type != PT_TIP_PGE))
		flow_emit_gap(flow, GAP_MISMATCH);
	flow->psb.open = false;

	uint64_t ip = packet->type == PT_TNT ? 0 : take_ip(flow, packet);
	if (!flow->setup->traits.has_branches && packet->type != PT_FUP)
		return;
	if (flow->wants.quick && !(flow->interruption && is_tip)) {
		flow_quick_packet(flow, packet, ip);
	} else if (flow->sync != SYNC_FOLLOWING && (flow->enabled || packet->type != PT_FUP)) {
		seek_ip(flow, packet, ip);
	} else if (!flow->enabled && (is_tip || packet->type == PT_TNT)) {
		on_branch_while_off(flow, packet, ip);
	} else if (packet->type == PT_TNT) {
		flow->outcomes = 1ULL << packet->extra | packet->payload;
		flow_walk_outcomes(flow);
	} else if (packet->type == PT_FUP && !ip && is_at_zero) {
		/* The fault of a null call. 0 means no address here, so it comes from the call. */
		flow->interruption = flow_emit_pending_notes(flow);
	} else if (packet->type == PT_FUP) {
		on_fup(flow, ip);
	} else if (is_tip) {
		on_tip(flow, ip, packet->type == PT_TIP_PGD);
	} else if (ip) {
		flow->interruption = 0;
		begin_trace(flow, flow->resume_ip ? flow->resume_ip : ip);
	}
}

static void on_mode_exec(struct pt_flow *flow, const struct pt_packet *packet)
{
	flow->next_mode = packet->payload & PT_EXEC_LONG ? CODE_MODE_64
			  : packet->payload & PT_EXEC_32 ? CODE_MODE_32
							 : CODE_MODE_16;
	/* With event trace it also reports the interrupt flag, and then a FUP says where. */
	bool is_off = !(packet->payload & PT_EXEC_INTERRUPTS_ON);
	flow->toggles_interrupts = flow->setup->traits.reports_interrupt_flag &&
				   is_off != !!(flow->context.flags & BRANCH_INTERRUPTS_OFF);
	if (!flow->psb.open && flow->enabled && !flow->interruption &&
	    peek_past_status(flow).type == PT_FUP)
		on_note(flow, packet, true);
}

/* A write to CR3 that sends a PIP leaves tracing on, so it is not the one at which a TIP.PGD ends
 * the trace. The walk for any other packet passes it anyway. */
static void on_pip(struct pt_flow *flow, const struct pt_packet *packet)
{
	bool was_in_guest = flow->in_guest;

	flow->in_guest = packet->payload & PT_PIP_NON_ROOT;
	if (was_in_guest || flow->in_guest || flow->psb.open || flow->interruption ||
	    !flow->enabled || flow->sync != SYNC_FOLLOWING || !flow_follows_code(flow))
		return;
	struct pt_packet next = peek_past_status(flow);
	if (next.type == PT_PAD || (next.type == PT_TIP_PGD && next.extra == PT_IP_SUPPRESSED))
		flow_walk_past_cr3_write(flow);
}

static void on_packet(struct pt_flow *flow, const struct pt_packet *packet)
{
	bool new_ratio = run_clock(flow, packet);
	if (new_ratio && flow->psb.open)
		flow->psb.new_ratio = *packet;
	else if (new_ratio)
		flow_emit_note(flow, packet, false);

	switch (packet->type) {
	case PT_TNT:
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		on_flow_packet(flow, packet);
		break;
	case PT_PSB:
		on_psb(flow);
		break;
	case PT_PSBEND:
		if (flow->psb.open)
			on_psb_end(flow);
		break;
	case PT_OVF:
		on_overflow(flow);
		break;
	case PT_TRACESTOP:
		flow_set_enabled(flow, false);
		break;
	case PT_PIP:
		on_pip(flow, packet);
		break;
	case PT_MODE_EXEC:
		on_mode_exec(flow, packet);
		break;
	case PT_MNT:
		if (flow->wants.stacks && flow->enabled && flow->sync == SYNC_FOLLOWING)
			flow_note_stack_switch(flow, packet->payload);
		break;
	case PT_MODE_TSX:
		if (flow->psb.open || !flow->enabled)
			set_context_flag(flow, BRANCH_IN_TX, packet->payload & PT_TSX_IN);
		else
			on_note(flow, packet, true);
		break;
	default:
		if (!is_status(packet->type))
			on_note(flow, packet, packet->fup_follows);
		break;
	}
}

void flow_read_packet(struct pt_flow *flow)
{
	struct pt_packet packet;

	switch (pt_packet_parse(flow_ahead(flow), flow_ahead_size(flow), &flow->item_size,
				&packet)) {
	case PT_PARSED:
		flow_mend_packet(flow, &packet);
		flow->offset += packet.size;
		on_packet(flow, &packet);
		break;
	case PT_INCOMPLETE:
		flow->offset += flow_ahead_size(flow);
		break;
	case PT_INVALID:
		flow->offset++;
		flow->trail->skipped_bytes++;
		/* So much noise means that the PSB+ has no end. */
		flow->psb.open &= flow->offset - flow->psb.offset < LONGEST_PSB_GROUP;
		flow->clock.known_mtc_bits = 0;
		flow_emit_gap(flow, GAP_BAD_PACKET);
		break;
	}
}

bool flow_overflows_next(const struct pt_flow *flow)
{
	return peek_past_status(flow).type == PT_OVF;
}

bool flow_read_deferred_tip(struct pt_flow *flow, uint64_t *ip)
{
	struct pt_packet tip = peek_past_status(flow);
	if (tip.type != PT_TIP || tip.extra == PT_IP_SUPPRESSED)
		return false;

	for (struct peek peek = start_peek(flow); peek_next(&peek);) {
		flow->offset += peek.packet.size;
		if (peek.packet.type == PT_TIP)
			break;
		run_clock(flow, &peek.packet);
		if (peek.packet.type == PT_MODE_EXEC)
			on_mode_exec(flow, &peek.packet);
	}
	*ip = take_ip(flow, &tip);
	return true;
}

void flow_emit_emulated_ptwrite(struct pt_flow *flow)
{
	enum { BITS = 64 };
	unsigned count = 63 - __builtin_clzll(flow->outcomes);
	uint64_t value = flow->outcomes ^ 1ULL << count;

	for (struct peek peek = start_peek(flow); count < BITS && peek_next(&peek);) {
		const struct pt_packet *packet = &peek.packet;
		if (packet->type == PT_TNT) {
			unsigned used = min_u64(packet->extra, BITS - count);
			value = value << used | packet->payload >> (packet->extra - used);
			count += used;
		} else if (packet->type == PT_TIP || packet->type == PT_OVF) {
			return;
		}
	}
	if (count == BITS)
		pt_set_note(flow_emit(flow, TRAIL_NOTE),
			    (struct pt_packet){ .type = PT_PTWRITE, .payload = value });
}
