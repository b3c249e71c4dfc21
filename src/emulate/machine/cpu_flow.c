#include "emulate/machine/cpu_flow.h"

#include "emulate/flow_step.h"

/* If QEMU's clock is this far ahead, the processor has slept. */
enum { SHORTEST_SLEEP = 64 };

void cpu_flow_note(struct cpu_flow *flow, enum cpu_report_type type, uint64_t value)
{
	struct cpu_step *step = &flow->step;
	step->is_reported = true;
	if (type == CPU_CUT) {
		step->is_cut = true;
		step->progress = value;
	} else if (type == CPU_CLOCK) {
		step->clock = max_u64(step->clock, value);
	} else if (type == CPU_MOVED) {
		step->moved_to = value;
	} else {
		step->enters_handler = true;
		step->is_exception = type == CPU_EXCEPTION;
		step->return_address = value;
	}
}

size_t cpu_flow_follow(struct cpu_flow *flow, const struct block_list *blocks,
		       const uint32_t *words, size_t count)
{
	struct guest_flow *steps = &flow->steps;
	if (flow->step.is_reported || !steps->running || steps->pending.trigger ||
	    steps->encoder->config.code_32)
		return 0;
	const struct guest_block *defined = blocks->defined.items, *block = &steps->pending;
	struct pt_encoder *encoder = steps->encoder;
	size_t defined_count = blocks->defined.count, done = 0;
	for (; done < count && LIKELY(words[done] < defined_count); done++) {
		const struct guest_block *next = &defined[words[done]];
		if (UNLIKELY(next->is_unusual))
			break;
		if (UNLIKELY(!encode_block(steps, encoder, block, next->start))) {
			if (block->kind != BLOCK_REPEAT || next->start != last_of(block))
				break;
			pt_encode_elapse(encoder, block->instructions);
		}
		block = next;
	}
	steps->pending = *block;
	return done;
}

/* Whether a step to the block's own last instruction means that this is still to complete. QEMU
 * starts one again that reached a device, or wrote to the page of its own code. */
static bool awaits_last(const struct guest_block *block, bool is_exception)
{
	return is_exception || block->kind <= BLOCK_REPEAT || block->kind == BLOCK_CALL ||
	       block->kind == BLOCK_INDIRECT_CALL;
}

/* Encodes the pending block, after which the next instruction is at *@ip. For a software interrupt,
 * PT has the address of that instruction instead. False if the block cannot lead there. */
static bool finish_block(struct cpu_flow *flow, uint64_t *ip)
{
	const struct cpu_step *step = &flow->step;
	const struct guest_block *block = &flow->steps.pending;
	struct pt_encoder *encoder = flow->steps.encoder;
	if (step->is_cut) {
		uint64_t size = step->progress >> PROGRESS_SIZE_SHIFT;
		uint64_t count = step->progress - (size << PROGRESS_SIZE_SHIFT);
		if (*ip - block->start > size)
			return false;
		pt_encode_elapse(encoder, count - (*ip != block->start + size));
		return true;
	}
	if (block->kind == BLOCK_KERNEL_ENTRY) {
		pt_encode_elapse(encoder, block->instructions);
		if (step->enters_handler && (*ip == end_of(block) || *ip == last_of(block)))
			*ip = last_of(block);
		else
			pt_encode_indirect(encoder, *ip);
		flow->steps.silent_count = 0;
		return true;
	}
	if (*ip == last_of(block) && awaits_last(block, step->is_exception)) {
		bool ran_round = block->kind == BLOCK_REPEAT && !step->is_exception;
		pt_encode_elapse(encoder, block->instructions - !ran_round);
		return true;
	}
	return encode_block(&flow->steps, encoder, block, *ip);
}

/* An exact time on both sides keeps a sleep out of the code around it. */
static void follow_clock(struct pt_encoder *encoder, uint64_t clock)
{
	if (clock > encoder->now + SHORTEST_SLEEP) {
		pt_encode_timestamp(encoder, 0);
		pt_encode_timestamp(encoder, clock);
	} else if (clock > encoder->now) {
		pt_encode_elapse(encoder, clock - encoder->now);
	}
}

static void step_to(struct cpu_flow *flow, uint64_t start, bool is_32_bit)
{
	const struct cpu_step *step = &flow->step;
	struct pt_encoder *encoder = flow->steps.encoder;
	uint64_t ip = step->enters_handler ? step->return_address : start;
	if (!step->enters_handler)
		pt_encode_mode(encoder, is_32_bit);
	bool is_explained = ip != UNKNOWN_RETURN && finish_block(flow, &ip);
	follow_clock(encoder, step->clock);
	if (!is_explained) {
		flow->losses++;
		pt_encode_mode(encoder, is_32_bit);
		pt_encode_overflow(encoder, start);
	} else if (step->enters_handler) {
		pt_encode_handler(encoder, ip, start);
	}
	if (!is_explained || step->enters_handler)
		flow->steps.silent_count = 0;
}

struct guest_block cpu_flow_place(const struct cpu_flow *flow, const struct guest_block *defined)
{
	struct guest_block block = *defined;
	if (flow->step.moved_to) {
		block.target += flow->step.moved_to - block.start;
		block.start = flow->step.moved_to;
	}
	return block;
}

void cpu_flow_enter(struct cpu_flow *flow, const struct guest_block *next, bool is_32_bit)
{
	struct guest_flow *steps = &flow->steps;
	if (steps->running)
		step_to(flow, next->start, is_32_bit);
	else
		pt_encode_enable(steps->encoder, next->start);
	steps->running = true;
	steps->pending = *next;
	flow->step = (struct cpu_step){ 0 };
}

void cpu_flow_synchronise(struct cpu_flow *flow)
{
	pt_encode_psb(flow->steps.encoder, flow->steps.pending.start);
	flow->steps.silent_count = 0;
}
