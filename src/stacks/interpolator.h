/* Gives every instruction of a trail a time, by spreading the time between two timing packets
 * evenly over the instructions between them. A position counts instructions from the start of the
 * chunk. */
#ifndef STACKS_INTERPOLATOR_H
#define STACKS_INTERPOLATOR_H

#include "pt/setup.h"
#include "flow/trail.h"

struct spread_point {
	uint64_t position;
	uint64_t time, cycles; /* the time is in nanoseconds */
	bool pauses;	       /* tracing was off just before it, for an unknown time */
	bool known;	       /* the time is a packet's */
};

/* All zero is an empty one. Between two points that are not at one position, time is linear. */
struct spread {
	VEC(struct spread_point) points;
	const struct spread_point *at;	/* the last one that is not past the reader */
	uint64_t time_rate, cycle_rate; /* from `at` on, in fixed point */
};

void spread_free(struct spread *spread);
/* Works out the points of @trail, and starts reading at its beginning. False when out of memory. */
bool spread_start(struct spread *spread, const struct trail *trail, const struct pt_setup *setup);

void spread_advance(struct spread *spread, uint64_t position);
/* Passes over the time for which tracing was off. Call it for each event that spread_resumes(). */
void spread_resume(struct spread *spread);

static inline bool spread_resumes(const struct trail_event *event)
{
	return event->kind == TRAIL_BRANCH && (event->branch.flags & BRANCH_TRACE_BEGIN);
}

enum { SPREAD_FRACTION_BITS = 20 };

/* The time and the cycles at @position, which never goes back. */
static inline void spread_read(struct spread *spread, uint64_t position, uint64_t *time,
			       uint64_t *cycles)
{
	if (position >= spread->at[1].position)
		spread_advance(spread, position);
	uint64_t distance = position - spread->at->position;
	*time = spread->at->time + (distance * spread->time_rate >> SPREAD_FRACTION_BITS);
	*cycles = spread->at->cycles + (distance * spread->cycle_rate >> SPREAD_FRACTION_BITS);
}

#endif
