/* How long the calls of each function took, in buckets that are about 3% wide, so that memory does
 * not grow with the number of calls. */
#ifndef STACKS_LATENCY_H
#define STACKS_LATENCY_H

#include "base/table.h"
#include "stacks/functions.h"

struct latency_bucket {
	const struct function *function;
	uint64_t shortest, longest; /* of the calls in it, in nanoseconds */
	uint64_t calls;
};

/* All zero is an empty one. */
struct latencies {
	struct latency_bucket *buckets; /* a hash table, and once finished a sorted list */
	size_t count, room;
	bool failed; /* for good, once an allocation has failed */
};

void latencies_free(struct latencies *latencies);
void latencies_add(struct latencies *latencies, const struct function *function,
		   uint64_t nanoseconds);
/* Adds @part to @latencies, and frees it. */
void latencies_absorb(struct latencies *latencies, struct latencies *part);
/* After this they can be read, and not added to. It may set `failed`. */
void latencies_finish(struct latencies *latencies);

/* One function's buckets, shortest first. */
struct histogram {
	const struct latency_bucket *buckets;
	size_t count;
	uint64_t calls;
};

struct histogram latencies_of(const struct latencies *latencies, const struct function *function);
/* The nearest-rank percentile: within 2%, and exact for 100. It is 0 if there are no calls. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

#endif
