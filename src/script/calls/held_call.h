/* A call that has ended, or a gap, while it waits for its place in a call trace. */
#ifndef SCRIPT_CALLS_HELD_CALL_H
#define SCRIPT_CALLS_HELD_CALL_H

#include "stacks/calls.h"

struct held_call {
	uint64_t id;	  /* of a gap: the last that a call had been given before it */
	uint64_t last_id; /* of the last call that its thread entered before it ended */
	uint64_t start_time, end_time;
	uint64_t instructions, cycles;
	struct pause_times paused;
	uint32_t path;	/* CALL_TREE_ROOT for a gap */
	uint32_t track; /* see struct call_entries */
	uint32_t gaps;	/* how many its track had had when it ended; it may wrap */
	int32_t start_cpu, end_cpu;
	uint16_t flags;	   /* enum call_flag and enum call_detail */
	uint8_t gap_cause; /* as in struct call_gap */
};

typedef VEC(struct held_call) held_calls;

static inline bool held_is_gap(const struct held_call *call)
{
	return call->path == CALL_TREE_ROOT;
}

#endif
