/* How long the calls of each function took, in buckets that are about 3% wide, so that memory does
 * not grow with the number of calls. */
#ifndef STACKS_LATENCY_H
#define STACKS_LATENCY_H

#include "base/vec.h"
#include "stacks/functions.h"

enum {
	LATENCY_PRECISION = 5,
	BUCKETS_IN_ROW = 1 << LATENCY_PRECISION,
	/* A row is for one power of two. So many reach to 4 ms, past which calls are few. */
	LATENCY_ROWS = 18,
	MOST_BUCKETS = (65 - LATENCY_PRECISION) * BUCKETS_IN_ROW,
};

struct latency_bucket {
	uint64_t shortest, longest; /* of the calls in it, in nanoseconds */
	uint64_t calls;
};

/* A bucket in a third of the room. All zero is an empty one. */
struct latency_cell {
	uint32_t calls;
	uint16_t inverted_shortest, longest; /* from the start of the bucket */
};

struct latency_row {
	struct latency_cell cells[BUCKETS_IN_ROW];
};

struct row_numbers {
	uint32_t numbers[LATENCY_ROWS]; /* from 1 */
};

struct row_owner {
	uint32_t function, row;
};

struct listed_bucket {
	uint64_t key;
	struct latency_bucket bucket;
};

/* All zero is an empty one. */
struct latencies {
	VEC(struct row_numbers) by_function;
	VEC(struct latency_row) rows;
	VEC(struct row_owner) owners; /* by row */
	/* What no cell can hold. The first `sorted` are in order, and distinct. */
	VEC(struct listed_bucket) listed;
	size_t sorted;
	bool failed; /* for good, once an allocation has failed */
};

void latencies_free(struct latencies *latencies);

/* A length as a floating-point number, with LATENCY_PRECISION bits after its first. */
static inline unsigned latency_shift(uint64_t length)
{
	return 63 - LATENCY_PRECISION - __builtin_clzll(length | BUCKETS_IN_ROW);
}

static inline unsigned latency_bucket_number(uint64_t length)
{
	return latency_shift(length) * BUCKETS_IN_ROW + (length >> latency_shift(length));
}

/* @function is an index. */
void latencies_add(struct latencies *latencies, uint32_t function, uint64_t nanoseconds);

struct call_length {
	uint64_t nanoseconds;
	uint32_t function;
};

enum { LENGTHS_AT_ONCE = 256 };

/* Adds up to that many. Most miss the cache, so together they are several times as fast. */
void latencies_add_all(struct latencies *latencies, const struct call_length *lengths,
		       size_t count);

/* Moves all that is in @part to @latencies. */
void latencies_absorb(struct latencies *latencies, struct latencies *part);
/* Call it after the last addition, and before reading. */
void latencies_finish(struct latencies *latencies);

/* One function's buckets, shortest first. */
struct histogram {
	size_t count;
	uint64_t calls;
	struct latency_bucket buckets[MOST_BUCKETS];
};

void latencies_of(const struct latencies *latencies, const struct function *function,
		  struct histogram *out);
/* The other way round. @function is an index. */
void latencies_add_histogram(struct latencies *latencies, uint32_t function,
			     const struct histogram *histogram);
void histogram_add(struct histogram *sum, const struct histogram *part);
/* The nearest-rank percentile: within 2%, and exact for 100. It is 0 if there are no calls. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

#endif
