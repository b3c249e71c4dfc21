/* Lengths on a logarithmic scale, for histograms that people look at. */
#ifndef PROFILE_BINS_H
#define PROFILE_BINS_H

#include "stacks/latency.h"

enum { MOST_BINS = 65 };

/* Counts from 0, in 2 to the @precision steps for each doubling. */
static inline uint64_t bin_of(uint64_t length, unsigned precision)
{
	unsigned shift = 63 - precision - __builtin_clzll(length | 1U << precision);
	return ((uint64_t)shift << precision) + (length >> shift);
}

/* The shortest length in @bin. */
static inline uint64_t bin_start(uint64_t bin, unsigned precision)
{
	uint64_t shift = max_u64(bin >> precision, 1) - 1;
	return (bin - (shift << precision)) << shift;
}

struct bins {
	struct bin {
		uint64_t first, last; /* both are inside */
		uint64_t calls;
	} items[MOST_BINS];
	size_t count;
	uint64_t fullest; /* the most calls in one */
};

/* From the shortest call to the longest, as finely as still fits on a screen. */
void bins_make(const struct histogram *histogram, struct bins *out);

#endif
