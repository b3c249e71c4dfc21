/* The values that one thing had, to be looked up by time or by record. All zero is an empty one. */
#ifndef SYSTEM_TIMELINE_H
#define SYSTEM_TIMELINE_H

#include "base/vec.h"

struct moment {
	uint64_t time;
	uint64_t sequence; /* of a record, in PERF_TIME_ORDER */
};

struct change {
	struct moment moment;
	const void *value;
};

struct timeline {
	VEC(struct change) changes;
};

void timeline_free(struct timeline *timeline);

/* A time before the latest change counts as that change's. False when out of memory. */
MUST_USE bool timeline_add(struct timeline *timeline, struct moment moment, const void *value);

/* The first value also holds before its own moment. All give NULL for an empty timeline. */

const void *timeline_latest(const struct timeline *timeline);
/* Lowers *@until to the time of the next change. */
const void *timeline_at_time(const struct timeline *timeline, uint64_t time, uint64_t *until);
/* Of that change, in a timeline that is not empty. */
size_t timeline_index(const struct timeline *timeline, uint64_t time);
const void *timeline_at_record(const struct timeline *timeline, uint64_t sequence);

#endif
