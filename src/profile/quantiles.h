/* Exact percentiles of many groups of small numbers. Memory follows how many distinct pairs of
 * group and value there are, not how often they occur. */
#ifndef PROFILE_QUANTILES_H
#define PROFILE_QUANTILES_H

#include "base/vec.h"

struct quantile_entry {
	uint32_t group, value;
	uint64_t count;
};

/* All zero is an empty one. */
struct quantiles {
	VEC(struct quantile_entry) entries;
	size_t settled; /* so many at the start are in order, and distinct */
};

void quantiles_free(struct quantiles *quantiles);
/* False when out of memory. */
MUST_USE bool quantiles_add(struct quantiles *quantiles, uint32_t group, uint32_t value);
/* Call it after the last value, and before reading. */
void quantiles_settle(struct quantiles *quantiles);

/* One group's values, smallest first. */
struct distribution {
	const struct quantile_entry *entries;
	size_t size;
	uint64_t count, sum;
};

/* Ask for the groups in rising order. *@cursor starts at 0. */
struct distribution quantiles_of(const struct quantiles *quantiles, uint32_t group, size_t *cursor);
/* By nearest rank. 0 if there are no values. */
uint32_t distribution_percentile(const struct distribution *distribution, unsigned percent);

#endif
