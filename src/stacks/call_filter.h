/* A timeline needs the long calls, and only the density of the rest. So the workers sort the calls
 * that begin and end within a span, and hand over few of them. All other calls come as they are. */
#ifndef STACKS_CALL_FILTER_H
#define STACKS_CALL_FILTER_H

#include "stacks/calls.h"

struct balanced_span;
struct chunk;
struct trail_summary;

/* Calls of one thread that ended between two neighbouring multiples of a power of two. */
struct short_calls {
	uint64_t start, length; /* from the first entry to the last return */
	uint64_t count;
	uint32_t depth, path; /* of the deepest */
};

enum { SLOWEST_CALLS = 10 };

struct slowest_lengths;

/* NULL when out of memory. */
struct slowest_lengths *slowest_lengths_create(void);
/* Accepts NULL. */
void slowest_lengths_destroy(struct slowest_lengths *slowest);

/* In a trace without times, lengths are instructions. */
struct call_filter {
	bool timeless;
	/* Calls that lie outside these times, or in another thread, are dropped. */
	uint64_t from, to;
	bool has_tid;
	int32_t tid;
	/* Shorter calls become struct short_calls. It is 0 or a power of two, and may rise. */
	_Atomic uint64_t shortest;
	/* With this, the SLOWEST_CALLS of each function are among those that come. May be NULL. */
	struct slowest_lengths *slowest;
};

/* A span that has just been hung under its thread's stack. Its calls have been given. */
struct stitched_span {
	const struct thread *thread;
	int32_t cpu;
	const struct chunk *chunk;
	struct counters start; /* the thread's */
	const struct trail_summary *summary;
	const struct balanced_span *own, *before;
	const struct call_tree *tree;
	const uint32_t *paths; /* of its nodes */
};

/* The thread's clock at @clock of the span, which is a time or a position in the chunk. */
uint64_t stitched_clock(const struct stitched_span *span, uint64_t clock, bool timeless);
size_t stitched_short_count(const struct stitched_span *span);
/* By the thread's clock, and with a path of the tree. The depth is only that within the span. */
struct short_calls stitched_short_calls(const struct stitched_span *span, size_t index,
					bool timeless);

#endif
