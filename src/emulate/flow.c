#include "emulate/flow.h"

#include "emulate/flow_step.h"

/* What entering a signal handler is taken to cost. */
enum { SIGNAL_TICKS = 1000 * TICKS_PER_NS };
/* It leaves room for the times of two tracepoints. */
enum { SHORTEST_SYSCALL_NS = 4 };

/* Stops the trace at a call and again at its target, which takes a decoder once over the call. */
static void mark_call(struct pt_encoder *encoder, const struct guest_block *block)
{
	pt_encode_interrupt(encoder, last_of(block));
	pt_encode_enable(encoder, last_of(block));
	pt_encode_interrupt(encoder, block->target);
	pt_encode_enable(encoder, block->target);
}

/* A recursion of nothing but direct calls and jumps needs no packets, so a decoder would go round
 * it once. It shows as a call that comes again with no packet between, and each round is then
 * marked. */
NEVER_INLINE void flow_check_for_recursion(struct guest_flow *flow, const struct guest_block *block)
{
	uint64_t call = end_of(block);
	for (uint32_t i = 0; i < flow->silent_count; i++) {
		if (flow->silent_calls[i] != call)
			continue;
		if (flow->recursive_call != call)
			mark_call(flow->encoder, block); /* the first round */
		mark_call(flow->encoder, block);
		flow->silent_calls[0] = flow->recursive_call = call;
		flow->silent_count = 1;
		return;
	}
	if (flow->silent_count < MOST_SILENT_CALLS)
		flow->silent_calls[flow->silent_count++] = call;
}

/* Only whole blocks are counted, so the time of a part is a share by bytes. */
static void run_up_to(struct guest_flow *flow, uint64_t ip)
{
	const struct guest_block *block = &flow->pending;
	pt_encode_elapse(flow->encoder, block->instructions * (ip - block->start) / block->size);
}

/* An exact time on both sides keeps a wait out of the code around it. */
static void enter_kernel(struct guest_flow *flow)
{
	pt_encode_timestamp(flow->encoder, 0);
	flow->running = false;
}

static void interrupt(struct guest_flow *flow, uint64_t ip)
{
	enter_kernel(flow);
	pt_encode_interrupt(flow->encoder, ip);
}

static void cut_block(struct guest_flow *flow, uint64_t ip)
{
	run_up_to(flow, ip);
	interrupt(flow, ip);
}

static void end_in_kernel(struct guest_flow *flow)
{
	if (flow->pending.kind != BLOCK_KERNEL_ENTRY) {
		cut_block(flow, last_of(&flow->pending));
		return;
	}
	pt_encode_elapse(flow->encoder, flow->pending.instructions);
	enter_kernel(flow);
	pt_encode_disable(flow->encoder);
}

uint64_t flow_time(const struct guest_flow *flow)
{
	return max_u64(flow->encoder->now, flow->resume_time);
}

static void enable(struct guest_flow *flow)
{
	pt_encode_timestamp(flow->encoder, flow_time(flow));
	pt_encode_enable(flow->encoder, flow->pending.start);
	flow->silent_count = 0;
}

static void resume_if_suspended(struct guest_flow *flow)
{
	if (flow->running && !flow->encoder->enabled)
		enable(flow);
}

/* After a store into code, or at an awkward atomic operation, QEMU abandons a block and runs that
 * one instruction as a block of its own. */
static bool redoes_instruction(const struct guest_block *block, const struct guest_block *next)
{
	return next->instructions == 1 && next->kind == BLOCK_PLAIN &&
	       is_inside(block, next->start);
}

static void pass_to(struct guest_flow *flow, const struct guest_block *next)
{
	const struct guest_block *block = &flow->pending;
	if (!redoes_instruction(block, next) &&
	    encode_block(flow, flow->encoder, block, next->start))
		return;
	if (is_inside(block, next->start))
		run_up_to(flow, next->start);
	else
		end_in_kernel(flow); /* a signal that the plugin could not place */
}

/* Any step at all. */
static void enter_block(struct guest_flow *flow, const struct guest_block *next)
{
	resume_if_suspended(flow);
	if (flow->running) {
		flow->reached_trigger |= flow->pending.trigger != TRIGGERS_NEVER;
		pass_to(flow, next);
	}
	if (flow->pause_until > flow_time(flow)) {
		flow->resume_time = flow->pause_until;
		if (flow->running)
			interrupt(flow, next->start);
	}
	bool came_directly = flow->pending.kind <= BLOCK_CALL;
	flow->pending = *next;
	if (came_directly && next->trigger == TRIGGERS_THROUGH_POINTER)
		flow->pending.trigger = TRIGGERS_NEVER;
	flow->running = true;
	resume_if_suspended(flow);
}

/* The usual steps. */
static size_t follow_quickly(struct guest_flow *flow, const struct block_list *blocks,
			     const uint32_t *words, size_t count)
{
	const struct guest_block *defined = blocks->defined.items, *block = &flow->pending;
	struct pt_encoder *encoder = flow->encoder;
	size_t defined_count = blocks->defined.count, done = 0;
	uint32_t generation = blocks->generation;
	for (; done < count; done++) {
		uint32_t index = words[done] ^ generation;
		if (UNLIKELY(index >= defined_count))
			break;
		const struct guest_block *next = &defined[index];
		if (UNLIKELY(next->is_unusual))
			break;
		if (UNLIKELY(!encode_block(flow, encoder, block, next->start))) {
			if (block->kind == BLOCK_REPEAT && next->start == last_of(block))
				continue;
			break;
		}
		block = next;
	}
	flow->pending = *block;
	return done;
}

size_t flow_follow_blocks(struct guest_flow *flow, const struct block_list *blocks,
			  const uint32_t *words, size_t count)
{
	struct pt_encoder *encoder = flow->encoder;
	size_t done = 0;
	while (done < count && !flow->reached_trigger) {
		if (encoder->enabled && !flow->pending.trigger && flow->pause_until <= encoder->now)
			done += follow_quickly(flow, blocks, words + done, count - done);
		uint32_t index = done < count ? words[done] ^ blocks->generation : UINT32_MAX;
		if (index >= blocks->defined.count)
			break;
		enter_block(flow, &blocks->defined.items[index]);
		done++;
	}
	if (encoder->enabled && pt_encoder_psb_due(encoder)) {
		pt_encode_psb(encoder, flow->pending.start);
		flow->silent_count = 0;
	}
	return done;
}

void flow_note_block(struct guest_block *block, enum block_trigger trigger)
{
	block->trigger = trigger;
	block->is_unusual = trigger || (block->instructions == 1 && block->kind == BLOCK_PLAIN);
}

/* A fault stops a block at the instruction that raised it. Any other signal comes between blocks,
 * or between the rounds of a string instruction. */
static void take_signal(struct guest_flow *flow, uint64_t ip, bool is_fault)
{
	const struct guest_block *block = &flow->pending;
	if (is_inside(block, ip) && (is_fault || block->kind == BLOCK_REPEAT)) {
		cut_block(flow, ip);
	} else if (!ip && block->kind > BLOCK_CALL && block->kind != BLOCK_KERNEL_ENTRY) {
		/* perf takes an interrupt at address 0 for missing code. */
		pt_encode_elapse(flow->encoder, block->instructions);
		enter_kernel(flow);
		pt_encode_leave(flow->encoder, ip);
	} else if (encode_block(flow, flow->encoder, block, ip)) {
		interrupt(flow, ip);
	} else {
		end_in_kernel(flow);
	}
}

static void follow_signal(struct guest_flow *flow, const struct thread_event *event, bool is_fault)
{
	/* A handler that jumps to a handler's start looks like the same signal again. */
	bool same = event->frame && event->frame == flow->signal_frame &&
		    event->value == flow->signal_ip;
	flow->signal_frame = event->frame;
	flow->signal_ip = event->value;
	if (!flow->running || (same && !(is_fault && is_inside(&flow->pending, event->value))))
		return;
	take_signal(flow, event->value, is_fault);
	flow->resume_time = flow->encoder->now + SIGNAL_TICKS;
}

void flow_follow_event(struct guest_flow *flow, const struct thread_event *event)
{
	resume_if_suspended(flow);
	flow->reached_trigger |= flow->running && flow->pending.trigger;
	switch (event->word & ~WORD_IS_EVENT) {
	case THREAD_SYSCALL:
		if (flow->running)
			end_in_kernel(flow);
		if (event->value == SYSCALL_ENDS_HANDLER)
			flow->signal_frame = 0;
		break;
	case THREAD_RETURN:
		flow->resume_time =
			flow_time(flow) + max_u64(event->value, SHORTEST_SYSCALL_NS) * TICKS_PER_NS;
		break;
	case THREAD_SIGNAL:
	case THREAD_FAULT:
		follow_signal(flow, event, event->word == (WORD_IS_EVENT | THREAD_FAULT));
		break;
	default:
		break;
	}
}

void flow_suspend(struct guest_flow *flow)
{
	if (!flow->encoder->enabled)
		return;
	interrupt(flow, flow->pending.start);
	flow->running = true;
}

void flow_stop(struct guest_flow *flow)
{
	resume_if_suspended(flow);
	if (flow->running)
		cut_block(flow, last_of(&flow->pending));
}
