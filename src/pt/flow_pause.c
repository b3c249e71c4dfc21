/* The pauses of a translated recording: see pt/pause.h. Each is read whole at its start, since the
 * PSB+ near its end may hand the rest to another chunk. */
#include "pt/flow_peek.h"

/* What lies between here and the next TIP.PGE. Times are ticks. */
struct pause_ahead {
	struct pause_times noted;
	uint64_t end;
	uint64_t resume_ip;
	uint64_t resume_offset; /* of the TIP.PGE */
	struct peek after;
};

static void add_note(struct pause_times *noted, uint64_t payload)
{
	enum pause_note note = pause_note_of(payload);

	if (note == PAUSE_TRANSLATING || note == PAUSE_RING_FULL)
		noted->recorder += pause_value(payload);
	else if (note == PAUSE_OFF_CPU)
		noted->off_cpu += pause_value(payload);
}

/* @peek is just past a TIP.PGD. False if the trace does not go on. */
static bool read_ahead(const struct pt_flow *flow, struct peek peek, struct pause_ahead *out)
{
	const struct pt_packet *packet = &peek.packet;
	uint64_t last_ip = flow->last_ip;
	struct pt_clock clock = flow->clock;

	*out = (struct pause_ahead){ 0 };
	while (peek_next(&peek) && packet->type != PT_TIP_PGE) {
		if (packet->type == PT_MNT)
			add_note(&out->noted, packet->payload);
		else if (packet->type == PT_TSC)
			pt_clock_tsc(&clock, packet->payload, false);
		else if (packet->type == PT_TMA)
			pt_clock_tma(&clock, packet, false);
		else if (packet->type == PT_MTC)
			pt_clock_mtc(&clock, packet->payload, false, NULL, 0);
		else if (packet->type == PT_PSB)
			last_ip = 0;
		else if (packet->type != PT_PSBEND && !is_status(packet->type))
			return false;
	}
	if (packet->type != PT_TIP_PGE || packet->extra == PT_IP_SUPPRESSED)
		return false;
	out->end = clock.now;
	out->resume_ip = pt_packet_ip(packet, last_ip);
	out->resume_offset = flow->offset + (peek.at - packet->size - flow_ahead(flow));
	out->after = peek;
	return true;
}

bool flow_pause_can_move(const struct pt_flow *flow, uint64_t ip)
{
	struct peek peek = start_peek(flow);
	struct pause_ahead ahead;

	/* The next chunk would not know of the move, and new mappings may change the block. */
	return peek_on_past_status(&peek).type == PT_TIP_PGD && read_ahead(flow, peek, &ahead) &&
	       ahead.resume_ip == ip && ahead.resume_offset < flow->chunk.end &&
	       ahead.end < flow->context_until;
}

bool flow_pause_comes_round(const struct pt_flow *flow, uint64_t ip)
{
	struct peek peek = start_peek(flow);
	struct pause_ahead ahead;
	peek_on_past_status(&peek);
	if (!read_ahead(flow, peek, &ahead))
		return true;

	struct pt_packet next = peek_on_past_status(&ahead.after);
	if (next.type == PT_PSB)
		next = peek_on_past_status(&ahead.after);
	return next.type == PT_PAD ||
	       (next.type == PT_FUP &&
		flow_block_address(flow, pt_packet_ip(&next, ip)) - flow->ip <
			flow_block_address(flow, ip) - flow->ip);
}

/* Counts back from the end, which alone always has a stamp. Notes that claim more than the time
 * since the last stamp are damaged, and are cut to fit. */
static struct trail_pause measure(const struct pt_flow *flow, const struct pause_ahead *ahead)
{
	const struct pt_setup *setup = flow->setup;
	uint64_t length = ahead->end - flow->clock.now;
	uint64_t recorder = min_u64(ahead->noted.recorder, length);
	uint64_t middle = ahead->end - min_u64(ahead->noted.off_cpu, length - recorder);
	uint64_t middle_time = trace_sample_time(&setup->traits, middle);

	return (struct trail_pause){
		.times.recorder =
			middle_time - trace_sample_time(&setup->traits, middle - recorder),
		.times.off_cpu = trace_sample_time(&setup->traits, ahead->end) - middle_time,
		.latest_start = middle - recorder,
	};
}

uint32_t flow_keep_pause(struct pt_flow *flow, uint16_t flags)
{
	struct pause_ahead ahead;
	if (flow->muted || !read_ahead(flow, start_peek(flow), &ahead))
		return 0;

	struct trail_pause pause = measure(flow, &ahead);
	pause.in_place = (flags & BRANCH_ASYNC) &&
			 (flow->resume_ip || flow_block_address(flow, ahead.resume_ip) == flow->ip);
	/* Generated code is saved as it is translated, which is after the branch to it. */
	if (pause.in_place && flow->wants.stacks && ahead.end >= flow->context_until)
		flow_take_context_at(flow, ahead.end);
	flow->out_of_memory |= !vec_push(&flow->trail->pauses, pause);
	return flow->trail->pauses.count;
}

void flow_note_stack_switch(struct pt_flow *flow, uint64_t payload)
{
	enum pause_note note = pause_note_of(payload);

	if (note == SWITCH_SOURCE) {
		flow->stack_switch.source = pause_value(payload);
	} else if (note == SWITCH_BEFORE) {
		flow->stack_switch.before = pause_value(payload);
	} else if (note == SWITCH_AFTER) {
		flow->stack_switch.after = pause_value(payload);
		flow_emit(flow, TRAIL_STACK_SWITCH)->stack_switch = flow->stack_switch;
		flow->stack_switch = (struct stack_switch){ 0 };
	}
}
