#include "profile/bins.h"

/* No finer than the latency buckets, so that each of those lies in one bin. */
enum { FINEST_PRECISION = 4, WANTED_BINS = 16 };

void bins_make(const struct histogram *histogram, struct bins *out)
{
	*out = (struct bins){ 0 };
	if (!histogram->count)
		return;

	uint64_t shortest = histogram->buckets[0].shortest;
	uint64_t longest = histogram->buckets[histogram->count - 1].longest;
	unsigned precision = FINEST_PRECISION;
	while (precision && bin_of(longest, precision) - bin_of(shortest, precision) >= WANTED_BINS)
		precision--;

	uint64_t first = bin_of(shortest, precision);
	out->count = bin_of(longest, precision) - first + 1;
	for (size_t i = 0; i < out->count; i++) {
		out->items[i].first = i ? bin_start(first + i, precision) : shortest;
		out->items[i].last =
			i + 1 < out->count ? bin_start(first + i + 1, precision) - 1 : longest;
	}
	for (size_t i = 0; i < histogram->count; i++) {
		const struct latency_bucket *bucket = &histogram->buckets[i];
		struct bin *bin = &out->items[bin_of(bucket->shortest, precision) - first];
		bin->calls += bucket->calls;
		out->fullest = max_u64(out->fullest, bin->calls);
	}
}
