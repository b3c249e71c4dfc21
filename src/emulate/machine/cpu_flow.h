/* Turns the blocks that a processor runs, in user mode and in the kernel, into packets. As in
 * emulate/flow.h, the latest block is pending. A tick is an instruction, or a round of one. */
#ifndef EMULATE_MACHINE_CPU_FLOW_H
#define EMULATE_MACHINE_CPU_FLOW_H

#include "emulate/flow.h"
#include "emulate/machine/channel.h"

/* Set the encoder in `steps`. */
struct cpu_flow {
	struct guest_flow steps;
	/* What the plugin has said of the step that comes next. */
	struct cpu_step {
		bool is_reported, is_cut, enters_handler, is_exception;
		uint64_t progress, clock, return_address, moved_to;
	} step;
	uint64_t
		losses; /* steps that nothing explains, each of which is an overflow in the trace */
};

/* Takes a report from CPU_CUT to CPU_MOVED. */
void cpu_flow_note(struct cpu_flow *flow, enum cpu_report_type type, uint64_t value);
/* Follows those of @count words that are usual steps to usual blocks, and gives their number. */
size_t cpu_flow_follow(struct cpu_flow *flow, const struct block_list *blocks,
		       const uint32_t *words, size_t count);
/* The next block, as it was @defined, at the address where it runs this time. */
struct guest_block cpu_flow_place(const struct cpu_flow *flow, const struct guest_block *defined);
/* Any step at all. A block that @is_32_bit must be marked as unusual. */
void cpu_flow_enter(struct cpu_flow *flow, const struct guest_block *next, bool is_32_bit);

/* A PSB, at which decoders take up the sideband up to the present time. */
void cpu_flow_synchronise(struct cpu_flow *flow);

#endif
