/* The step from one block to the next, which is the same for a thread and for a whole processor. */
#ifndef EMULATE_FLOW_STEP_H
#define EMULATE_FLOW_STEP_H

#include "emulate/flow.h"

static inline uint64_t end_of(const struct guest_block *block)
{
	return block->start + block->size;
}

static inline uint64_t last_of(const struct guest_block *block)
{
	return end_of(block) - block->last_size;
}

static inline bool is_inside(const struct guest_block *block, uint64_t ip)
{
	return ip - block->start < block->size;
}

void flow_check_for_recursion(struct guest_flow *flow, const struct guest_block *block);

static ALWAYS_INLINE void note_direct_call(struct guest_flow *flow, const struct guest_block *block)
{
	if (flow->silent_count) {
		flow_check_for_recursion(flow, block);
		return;
	}
	flow->silent_calls[flow->silent_count++] = end_of(block);
	flow->recursive_call = 0;
}

/* Encodes the whole of @block, if it is a near branch or none that can lead to @next. */
static ALWAYS_INLINE bool encode_block(struct guest_flow *flow, struct pt_encoder *encoder,
				       const struct guest_block *block, uint64_t next)
{
	bool reaches_target = next == block->target;
	if (LIKELY(block->kind == BLOCK_CONDITIONAL)) {
		if (UNLIKELY(!(reaches_target | (next == end_of(block)))))
			return false;
		pt_encode_elapse(encoder, block->instructions);
		pt_encode_conditional(encoder, next != end_of(block));
		flow->silent_count = 0;
		return true;
	}
	if (block->kind <= BLOCK_CALL ? !reaches_target : block->kind == BLOCK_KERNEL_ENTRY)
		return false;
	pt_encode_elapse(encoder, block->instructions);
	if (block->kind == BLOCK_CALL || block->kind == BLOCK_INDIRECT_CALL)
		pt_encode_call(encoder, end_of(block));
	if (block->kind == BLOCK_CALL)
		note_direct_call(flow, block);
	else if (block->kind > BLOCK_CALL)
		flow->silent_count = 0;
	if (block->kind == BLOCK_RETURN)
		pt_encode_return(encoder, next);
	else if (block->kind > BLOCK_CALL)
		pt_encode_indirect(encoder, next);
	return true;
}

#endif
