#include "stacks/latency.h"

#include "base/pages.h"
#include "base/sort.h"

enum { PRECISION_BITS = 5, BUCKET_BITS = PRECISION_BITS + 6 };

void latencies_free(struct latencies *latencies)
{
	pages_free(latencies->buckets, latencies->room * sizeof(*latencies->buckets));
	*latencies = (struct latencies){ 0 };
}

/* As a floating-point number with PRECISION_BITS after its first. */
static uint64_t bucket_number(uint64_t nanoseconds)
{
	unsigned shift = 63 - PRECISION_BITS - __builtin_clzll(nanoseconds | 1 << PRECISION_BITS);
	return ((uint64_t)shift << PRECISION_BITS) + (nanoseconds >> shift);
}

/* The buckets are their own keys, so that adding a call touches one cache line. */
static ALWAYS_INLINE struct latency_bucket *probe(const struct latencies *latencies,
						  const struct latency_bucket *wanted)
{
	uint64_t number = bucket_number(wanted->shortest);

	for (size_t at = hash_pair((uintptr_t)wanted->function, number);; at++) {
		struct latency_bucket *bucket = &latencies->buckets[at & (latencies->room - 1)];
		if (!bucket->calls || (bucket->function == wanted->function &&
				       bucket_number(bucket->shortest) == number))
			return bucket;
	}
}

static NEVER_INLINE bool grow(struct latencies *latencies)
{
	struct latencies larger = { .count = latencies->count,
				    .room = max_u64(2 * latencies->room, 1024) };

	larger.buckets = pages_alloc(larger.room * sizeof(*larger.buckets));
	latencies->failed |= !larger.buckets;
	if (!larger.buckets)
		return false;
	for (size_t i = 0; i < latencies->room; i++)
		if (latencies->buckets[i].calls)
			*probe(&larger, &latencies->buckets[i]) = latencies->buckets[i];
	larger.failed = latencies->failed;
	latencies_free(latencies);
	*latencies = larger;
	return true;
}

static ALWAYS_INLINE void add_bucket(struct latencies *latencies, struct latency_bucket part)
{
	if (UNLIKELY(2 * latencies->count >= latencies->room) && !grow(latencies))
		return;

	struct latency_bucket *bucket = probe(latencies, &part);
	if (UNLIKELY(!bucket->calls)) {
		*bucket = part;
		latencies->count++;
		return;
	}
	bucket->shortest = min_u64(bucket->shortest, part.shortest);
	bucket->longest = max_u64(bucket->longest, part.longest);
	bucket->calls += part.calls;
}

void latencies_add(struct latencies *latencies, const struct function *function,
		   uint64_t nanoseconds)
{
	add_bucket(latencies, (struct latency_bucket){ .function = function,
						       .shortest = nanoseconds,
						       .longest = nanoseconds,
						       .calls = 1 });
}

void latencies_absorb(struct latencies *latencies, struct latencies *part)
{
	if (part->count > latencies->count) {
		struct latencies smaller = *latencies;
		*latencies = *part;
		*part = smaller;
	}
	for (size_t i = 0; i < part->room; i++)
		if (part->buckets[i].calls)
			add_bucket(latencies, part->buckets[i]);
	latencies->failed |= part->failed;
	latencies_free(part);
}

/* Leaves room for a bucket's number. */
static uint64_t key_of(const struct function *function)
{
	return (uintptr_t)function / _Alignof(struct function) << BUCKET_BITS;
}

void latencies_finish(struct latencies *latencies)
{
	struct latencies sorted = { .room = latencies->count + 1, .failed = latencies->failed };
	AUTO_FREE struct keyed *order = malloc(sorted.room * sizeof(*order));

	sorted.buckets = pages_alloc(sorted.room * sizeof(*sorted.buckets));
	for (size_t i = 0; order && i < latencies->room; i++) {
		struct latency_bucket *bucket = &latencies->buckets[i];
		if (bucket->calls)
			order[sorted.count++] =
				(struct keyed){ .key = key_of(bucket->function) |
						       bucket_number(bucket->shortest),
						.pointer = bucket };
	}
	if (!order || !sorted.buckets || !sort_keyed(order, sorted.count)) {
		sorted.failed = true;
		sorted.count = 0;
	}
	for (size_t i = 0; i < sorted.count; i++)
		sorted.buckets[i] = *(struct latency_bucket *)order[i].pointer;
	latencies_free(latencies);
	*latencies = sorted;
}

struct histogram latencies_of(const struct latencies *latencies, const struct function *function)
{
	size_t first = 0, total = latencies->count;

	for (size_t end = total; first < end;) {
		size_t middle = first + (end - first) / 2;
		if (key_of(latencies->buckets[middle].function) < key_of(function))
			first = middle + 1;
		else
			end = middle;
	}

	struct histogram histogram = { .buckets =
					       first < total ? &latencies->buckets[first] : NULL };
	while (first + histogram.count < total &&
	       histogram.buckets[histogram.count].function == function)
		histogram.calls += histogram.buckets[histogram.count++].calls;
	return histogram;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = max_u64((histogram->calls * percent + 99) / 100, 1);

	for (size_t i = 0; i < histogram->count; rank -= histogram->buckets[i++].calls) {
		const struct latency_bucket *bucket = &histogram->buckets[i];
		if (rank == bucket->calls)
			return bucket->longest;
		if (rank < bucket->calls)
			return rank == 1 ? bucket->shortest
					 : bucket->shortest +
						   (bucket->longest - bucket->shortest) / 2;
	}
	return 0;
}
