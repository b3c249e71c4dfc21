#include "translate/flow.h"

#include "pt/pause.h"
#include "record/software/syscall_notes.h"
#include "translate/packets.h"
#include "translate/tsc.h"

/* Every system call costs the runtime about this much, which is not worth a note. */
enum { USUAL_SYSCALL_TICKS = 256 };
/* A tracepoint lies this far inside its pause, which is over a nanosecond. */
enum { TRACEPOINT_MARGIN = 8 };

bool flow_add_switch(struct translated_flow *flow, struct cpu_change change)
{
	if (!vec_push(&flow->switches, change))
		return false;
	/* Each CPU reports by itself. */
	struct cpu_change *at = vec_last(&flow->switches);
	for (; at > flow->switches.items && at[-1].tsc > change.tsc; at--)
		*at = at[-1];
	*at = change;
	return true;
}

/* The thread has logged @tsc. Gives how long it was off the processor since it last logged a time.
 * It ran at both moments, so a stay that seems to cross one is off by the clocks' disagreement. */
static uint64_t advance(struct translated_flow *flow, uint64_t tsc)
{
	struct cpu_change *changes = flow->switches.items;
	uint64_t ticks = 0, span = tsc - min_u64(tsc, flow->last_time);
	size_t used = 0;
	flow->last_time = max_u64(flow->last_time, tsc);
	for (size_t i = 0; i < flow->switches.count && changes[i].tsc <= tsc; i++) {
		if (!changes[i].is_in)
			continue;
		if (i && !changes[i - 1].is_in)
			ticks += changes[i].tsc - changes[i - 1].tsc;
		used = i + 1;
	}
	if (used) {
		flow->switches.count -= used;
		memmove(changes, changes + used, flow->switches.count * sizeof(*changes));
	}
	return min_u64(ticks, span);
}

/* Code that ran until @tsc is dated as if it had not been pre-empted. The pause for
 * that follows. */
static uint64_t running_time(const struct translated_flow *flow, uint64_t tsc)
{
	return min_u64(tsc - flow->off_cpu, flow->not_after);
}

static void set_time(struct translated_flow *flow, uint64_t tsc)
{
	struct pt_encoder *encoder = flow->encoder;
	if (flow->is_exact)
		pt_encode_timestamp(encoder, tsc);
	else
		pt_encode_stamp(encoder, tsc - tsc % encoder->config.tsc_per_ctc);
}

/* Takes up to @ticks from *@left. */
static uint64_t note_ticks(struct translated_flow *flow, enum pause_note note, uint64_t ticks,
			   uint64_t *left)
{
	ticks = min_u64(ticks, *left);
	if (ticks)
		pt_encode_maintenance(flow->encoder, pause_payload(note, ticks));
	*left -= ticks;
	return ticks;
}

static uint64_t pause_length(const struct translated_flow *flow, uint64_t end)
{
	if (!flow->is_exact)
		end -= end % flow->encoder->config.tsc_per_ctc;
	return end - min_u64(end, flow->encoder->now);
}

/* After a PSB+, before which the encoder had this @until_psb. */
static void note_stack(struct translated_flow *flow, int64_t until_psb)
{
	shadow_stack_see_psb(&flow->stack, flow->encoder,
			     flow->encoder->config.psb_period - until_psb);
}

static void enable(struct translated_flow *flow, uint64_t tsc)
{
	set_time(flow, tsc);
	int64_t until_psb = flow->encoder->until_psb;
	pt_encode_enable(flow->encoder, flow->ip);
	if (until_psb <= 0)
		note_stack(flow, until_psb);
	flow->shown_time = flow->encoder->now;
	flow->off_cpu = 0;
	flow->is_exact = false;
}

const uint8_t *flow_encode_branches(struct translated_flow *flow, const uint8_t *log,
				    const uint8_t *end)
{
	size_t size = flow->encoder->out.size;
	log = encode_branches(flow->encoder, &flow->stack, log, end);
	if (flow->encoder->out.size != size)
		flow->shown_time = flow->encoder->now;
	return log;
}

/* The thread was at @ip at @tsc. Makes a pause there if it has been off the processor. */
static bool pause_if_preempted(struct translated_flow *flow, uint64_t ip, uint64_t tsc)
{
	if (!flow->off_cpu || tsc > flow->not_after)
		return false;
	flow->ip = ip;
	set_time(flow, running_time(flow, tsc));
	uint64_t length = pause_length(flow, tsc);
	pt_encode_interrupt(flow->encoder, ip);
	note_ticks(flow, PAUSE_OFF_CPU, flow->off_cpu, &length);
	enable(flow, tsc);
	return true;
}

void flow_stamp(struct translated_flow *flow, uint64_t ip, uint64_t tsc)
{
	struct pt_encoder *encoder = flow->encoder;
	flow->ip = ip;
	flow->off_cpu += advance(flow, tsc);
	if (pause_if_preempted(flow, ip, tsc))
		return;
	if (flow->stamps_calls && !pt_encoder_psb_due(encoder)) {
		flow->held_stamp = running_time(flow, tsc);
		return;
	}
	set_time(flow, running_time(flow, tsc));
	if (pt_encoder_psb_due(encoder)) {
		int64_t until_psb = encoder->until_psb;
		pt_encode_psb(encoder, ip);
		note_stack(flow, until_psb);
		flow->shown_time = encoder->now;
	}
}

void flow_release_stamp(struct translated_flow *flow, uint8_t next)
{
	if ((next & LOG_TAG_MASK) < LOG_TIME)
		set_time(flow, flow->held_stamp);
	flow->held_stamp = 0;
}

/* From the low 48 bits of a time that is close to the last. It can be a little earlier, since rdtsc
 * does not wait for earlier instructions. */
static uint64_t whole_time(const struct translated_flow *flow, uint64_t low_bits)
{
	int64_t distance = (int64_t)((low_bits - flow->last_time) << 16) >> 16;
	return flow->last_time + (distance > 0 ? distance : 0);
}

void flow_stamp_call(struct translated_flow *flow, const uint8_t *log)
{
	struct pt_encoder *encoder = flow->encoder;
	uint64_t tsc = whole_time(flow, load_u64(log) >> 8);
	uint64_t call = load_u64(log + LOG_ENTRY_SIZE);
	if ((call & LOG_TAG_MASK) != LOG_CALL)
		return; /* the thread was killed here */
	uint64_t ip = log_entry_value(call) - (*log >> LOG_TAG_BITS);
	uint64_t microsecond = (uint64_t)encoder->config.bus_ratio * BUS_MHZ;

	flow->off_cpu += advance(flow, tsc);
	/* To perf, a stamp holds only from the next branch that has a packet, and a direct call has
	 * none. A PSB+ holds from its own place, but is too large for every call. */
	if (!pause_if_preempted(flow, ip, tsc) &&
	    running_time(flow, tsc) > flow->shown_time + microsecond) {
		int64_t until_psb = encoder->until_psb;
		pt_encode_psb_at(encoder, ip, running_time(flow, tsc));
		note_stack(flow, until_psb);
		flow->shown_time = encoder->now;
	}
	/* Each call gets a packet, even if the clock has hardly moved. */
	set_time(flow, min_u64(max_u64(tsc - flow->off_cpu, encoder->next_mtc), flow->not_after));
}

void flow_pause(struct translated_flow *flow, const struct log_event *event)
{
	struct pt_encoder *encoder = flow->encoder;
	if (!encoder->enabled)
		return;
	flow->off_cpu += advance(flow, event->time);
	flow->is_exact = event->type != EVENT_INTERRUPT;
	flow->recorder_since = event->time;
	set_time(flow, running_time(flow, event->time));
	if (event->type == EVENT_TRAP)
		pt_encode_disable(encoder);
	else if (event->type == EVENT_BAD_TARGET)
		pt_encode_leave(encoder, event->ip);
	else
		pt_encode_interrupt(encoder, event->ip);
}

void flow_resume(struct translated_flow *flow, const struct log_event *event,
		 uint64_t version_start, uint64_t version_end)
{
	/* perf takes a trace that starts there for missing code. The thread is about to fault. */
	if ((int64_t)event->ip <= 0 || flow->encoder->enabled)
		return;
	uint64_t since = flow->last_time;
	/* The context switches of this time are not the program's. */
	if (advance(flow, event->time) && flow->ip) {
		pt_encode_maintenance(flow->encoder, pause_payload(NOTE_RECORDER_SINCE, since));
		pt_encode_maintenance(flow->encoder,
				      pause_payload(NOTE_RECORDER_UNTIL, event->time));
	}
	flow->not_after = version_end - (version_end == UINT64_MAX ? 0 : MARGIN);
	uint64_t end = max_u64(max_u64(event->time, flow->not_before), version_start + MARGIN);
	end = min_u64(end, flow->not_after);

	/* No packet may come before a trace's first PSB but its time. */
	uint64_t left = flow->ip ? pause_length(flow, end) : 0;
	uint64_t own = flow->recorder_since ? end - min_u64(end, flow->recorder_since) : 0;
	note_ticks(flow, PAUSE_OFF_CPU, flow->off_cpu, &left);
	uint64_t waited = note_ticks(flow, PAUSE_RING_FULL, min_u64(own, event->data[0]), &left);
	flow->recorder_ticks += waited;
	if (!flow->is_exact || own - waited > USUAL_SYSCALL_TICKS)
		flow->recorder_ticks += note_ticks(flow, PAUSE_TRANSLATING, own - waited, &left);
	flow->ip = event->ip;
	flow->is_in_syscall = false;
	enable(flow, end);
}

void flow_switch_stack(struct translated_flow *flow, const struct log_event *event)
{
	struct pt_encoder *encoder = flow->encoder;
	shadow_stack_switch(&flow->stack, encoder, event->time, event->ip);
	if (!encoder->enabled)
		return;
	if (event->value)
		pt_encode_maintenance(encoder, pause_payload(SWITCH_SOURCE, event->value));
	pt_encode_maintenance(encoder, pause_payload(SWITCH_BEFORE, event->time));
	pt_encode_maintenance(encoder, pause_payload(SWITCH_AFTER, event->ip));
}

void flow_note_syscall(struct translated_flow *flow, const struct log_event *event)
{
	flow->is_in_syscall = true;
	flow->is_syscall_encoded = flow->is_syscall_noted = false;
	flow->syscall_time = event->time;
	flow->syscall.number = (int32_t)event->value;
	flow->syscall.ip = event->ip + 2;
	memcpy(flow->syscall.arguments, event->data, sizeof(flow->syscall.arguments));
}

uint64_t flow_enter_syscall(struct translated_flow *flow)
{
	struct pt_encoder *encoder = flow->encoder;
	flow->off_cpu += advance(flow, flow->syscall_time);
	flow->is_syscall_encoded = flow->is_exact = true;
	flow->recorder_since = 0;
	/* A call that attaching interrupted is made again before the trace starts. */
	flow->is_syscall_noted = encoder->enabled;
	if (encoder->enabled) {
		set_time(flow, running_time(flow, flow->syscall_time));
		pt_encode_disable(encoder);
		syscall_note_entry(encoder, &flow->syscall);
		if (flow->syscall_time > encoder->now)
			pt_encode_maintenance(
				encoder,
				pause_payload(NOTE_DELAY, flow->syscall_time - encoder->now));
	}
	flow->syscall_time = max_u64(flow->syscall_time, encoder->now) + TRACEPOINT_MARGIN;
	return flow->syscall_time;
}

uint64_t flow_leave_syscall(struct translated_flow *flow, const struct log_event *event)
{
	uint64_t tsc = max_u64(event->time, flow->syscall_time + TRACEPOINT_MARGIN);
	flow->off_cpu += advance(flow, event->time);
	flow->is_in_syscall = false;
	flow->syscall.result = (int64_t)event->data[0];
	flow->syscall.detail = event->data[1];
	if (flow->is_syscall_noted)
		syscall_note_return(flow->encoder, &flow->syscall);
	flow->is_syscall_noted = false;
	flow->recorder_since = event->time;
	flow->not_before = max_u64(flow->not_before, tsc + TRACEPOINT_MARGIN);
	return tsc;
}

void flow_cancel_syscall(struct translated_flow *flow, const struct log_event *event)
{
	struct log_event stop = { .type = EVENT_SIGNAL,
				  .time = flow->syscall_time,
				  .ip = event->ip };
	flow->is_in_syscall = false;
	flow_pause(flow, &stop);
}
