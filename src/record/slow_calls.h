/* The slowest calls of a trigger, for --slower-than. Every recorder ranks them here. */
#ifndef RECORD_SLOW_CALLS_H
#define RECORD_SLOW_CALLS_H

#include "base/vec.h"

struct slow_call {
	int32_t pid, tid;
	uint64_t start_ns, end_ns; /* on the recording's clock, as `script` prints it */
	uint64_t snapshot;	   /* the recorder's own name for the one that holds it */
	uint64_t recorder_ns;	   /* of its time, the translator's, which does not count */
	bool lacks_start;	   /* its snapshot is known to begin after it did */
};

/* Set the first two, which are not 0. */
struct slow_calls {
	uint64_t slower_than_ns, keep;

	uint64_t returned, slow;    /* of all calls, and of those that took longer */
	uint64_t untimed;	    /* began and were not seen to return; the recorder's to set */
	VEC(struct slow_call) kept; /* slowest first, and the earlier of equals */
};

static inline uint64_t slow_call_length(const struct slow_call *call)
{
	return call->end_ns - call->start_ns - call->recorder_ns;
}

/* Counts a call that has returned. True if it ranks: take a snapshot, and
 * call slow_calls_keep(). */
bool slow_calls_count(struct slow_calls *calls, uint64_t length_ns);
/* *@dropped is the call that lost its place, or all zero. False when out of memory. */
MUST_USE bool slow_calls_keep(struct slow_calls *calls, const struct slow_call *call,
			      struct slow_call *dropped);
void slow_calls_free(struct slow_calls *calls);

#endif
