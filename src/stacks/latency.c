#include "stacks/latency.h"

enum { PRECISION_BITS = 5 };

void latencies_free(struct latencies *latencies)
{
	vec_free(&latencies->buckets);
	table_free(&latencies->index);
}

/* As a floating-point number with PRECISION_BITS after its first. */
static uint64_t bucket_number(uint64_t nanoseconds)
{
	unsigned shift = 63 - PRECISION_BITS - __builtin_clzll(nanoseconds | 1 << PRECISION_BITS);
	return ((uint64_t)shift << PRECISION_BITS) + (nanoseconds >> shift);
}

static ALWAYS_INLINE void add_bucket(struct latencies *latencies, struct latency_bucket part)
{
	uint64_t key = (uintptr_t)part.function, number = bucket_number(part.shortest);
	uint64_t place = table_number(&latencies->index, key, number);

	if (LIKELY(place)) {
		struct latency_bucket *bucket = &latencies->buckets.items[place - 1];
		bucket->shortest = min_u64(bucket->shortest, part.shortest);
		bucket->longest = max_u64(bucket->longest, part.longest);
		bucket->calls += part.calls;
		return;
	}
	struct table_entry *entry = vec_push(&latencies->buckets, part)
					    ? table_insert(&latencies->index, key, number)
					    : NULL;
	if (entry)
		entry->number = latencies->buckets.count;
	latencies->failed |= !entry;
}

void latencies_add(struct latencies *latencies, const struct function *function,
		   uint64_t nanoseconds)
{
	add_bucket(latencies, (struct latency_bucket){ function, nanoseconds, nanoseconds, 1 });
}

void latencies_absorb(struct latencies *latencies, struct latencies *part)
{
	vec_for_each(bucket, &part->buckets)
		add_bucket(latencies, *bucket);
	latencies->failed |= part->failed;
	latencies_free(part);
}

static int by_function_then_length(const void *left, const void *right)
{
	const struct latency_bucket *a = left, *b = right;
	return a->function != b->function
		       ? compare_u64((uintptr_t)a->function, (uintptr_t)b->function)
		       : compare_u64(a->shortest, b->shortest);
}

void latencies_finish(struct latencies *latencies)
{
	table_free(&latencies->index);
	vec_sort(&latencies->buckets, by_function_then_length);
}

struct histogram latencies_of(const struct latencies *latencies, const struct function *function)
{
	size_t first = 0, total = latencies->buckets.count;

	for (size_t end = total; first < end;) {
		size_t middle = first + (end - first) / 2;
		if ((uintptr_t)latencies->buckets.items[middle].function < (uintptr_t)function)
			first = middle + 1;
		else
			end = middle;
	}

	struct histogram histogram = { first < total ? &latencies->buckets.items[first] : NULL };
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
