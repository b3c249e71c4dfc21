/* Snapshots that wait in memory, because a slower call may still take their place. */
#ifndef RECORD_LIVE_HELD_SNAPSHOTS_H
#define RECORD_LIVE_HELD_SNAPSHOTS_H

#include "base/text.h"
#include "base/vec.h"

/* What one ring had. */
struct held_trace {
	uint8_t *bytes;
	uint64_t size, end; /* the second is counted from the ring's very start */
};

struct held_snapshot {
	uint64_t number; /* from 1 */
	uint64_t users;
	uint64_t reference;	       /* the hardware's counter when it was taken */
	VEC(struct held_trace) traces; /* by outlet */
};

/* All zero is none. */
struct held_snapshots {
	VEC(struct held_snapshot) all; /* oldest first */
	uint64_t taken;
};

/* A new one with one user and @rings empty traces, valid until the next call. NULL when out of
 * memory. */
struct held_snapshot *held_snapshots_add(struct held_snapshots *held, size_t rings);
MUST_USE bool held_trace_fill(struct held_trace *trace, const struct text *bytes, uint64_t end);

/* These ignore the number 0. A snapshot goes with its last user. */
void held_snapshots_retain(struct held_snapshots *held, uint64_t number);
void held_snapshots_release(struct held_snapshots *held, uint64_t number);
void held_snapshots_free(struct held_snapshots *held);

#endif
