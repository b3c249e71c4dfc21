/* Turns the blocks that a thread enters into packets.
 *
 * How a block ends shows only in what comes next, so the latest block is always pending: the
 * packets so far take a decoder to its start. */
#ifndef EMULATE_FLOW_H
#define EMULATE_FLOW_H

#include "base/vec.h"
#include "emulate/channel.h"
#include "pt/encoder.h"

/* The virtual processor runs one instruction a tick. */
enum { TICKS_PER_NS = 4 };

struct block_list {
	VEC(struct guest_block) defined;
	uint32_t generation; /* 0 or BLOCK_GENERATION */
};

enum { MOST_SILENT_CALLS = 32 };

struct guest_flow {
	struct pt_encoder *encoder;
	bool running; /* in `pending`, not in the kernel */
	struct guest_block pending;
	uint64_t resume_time;		  /* the TSC at which it next leaves the kernel, at least */
	uint64_t pause_until;		  /* the next block is not to start before this TSC */
	uint64_t signal_frame, signal_ip; /* of the handler entered last */
	bool reached_trigger;
	/* The direct calls since a decoder was last told where the thread is, by their ends. */
	uint32_t silent_count;
	uint64_t silent_calls[MOST_SILENT_CALLS];
	uint64_t recursive_call; /* that came round again with no packet between */
};

/* Fills in the recorder's part of a new block. */
void flow_note_block(struct guest_block *block, enum block_trigger trigger);

/* Follows up to @count words, and returns how many. It stops early at an event, at a block that is
 * not defined yet, and after a trigger block has run. */
size_t flow_follow_blocks(struct guest_flow *flow, const struct block_list *blocks,
			  const uint32_t *words, size_t count);
void flow_follow_event(struct guest_flow *flow, const struct thread_event *event);

/* The thread's clock, with the time it has been blocked. */
uint64_t flow_time(const struct guest_flow *flow);
/* Disables tracing, for a snapshot. It is enabled again when the flow goes on. */
void flow_suspend(struct guest_flow *flow);
/* The thread is gone, and it is not known how far it got in the pending block. */
void flow_stop(struct guest_flow *flow);

#endif
