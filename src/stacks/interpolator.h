/* Gives every instruction of a trail a time, by spreading the time between two timing packets
 * evenly over the instructions between them. A position counts instructions from the start of the
 * chunk. */
#ifndef STACKS_INTERPOLATOR_H
#define STACKS_INTERPOLATOR_H

#include "flow/trail.h"
#include "flow/traits.h"

struct time_point {
	uint64_t position;
	uint64_t time, cycles; /* the time is in nanoseconds */
	bool pauses;	       /* tracing was off just before it, for an unknown time */
	bool known;	       /* the time is a packet's */
};

/* All zero is an empty one. Between two points that are not at one position, time is linear. */
struct interpolator {
	VEC(struct time_point) points, earlier_points; /* the second is only room to work in */
	VEC(uint64_t) waits;			       /* the same, for positions */
	const struct time_point *at;	/* the last one that is not past the reader */
	uint64_t time_rate, cycle_rate; /* from `at` on, in fixed point */
	struct time_point from;		/* a copy of `at`, which saves each read a step */
	uint64_t until;			/* the position of the next */
};

void interpolator_free(struct interpolator *times);
/* Whether it reads the blocks of runs. */
static inline bool interpolator_needs_blocks(const struct trace_traits *traits)
{
	return traits->stamps_at_calls || traits->traces_kernel;
}

/* Works out the points of @trail, which has bare runs, and starts reading at its beginning. False
 * when out of memory. */
bool interpolator_start(struct interpolator *times, const struct trail *trail,
			const struct trace_traits *traits);

void interpolator_advance(struct interpolator *times, uint64_t position);
/* Passes over the time for which tracing was off. Call it for each event that
 * event_resumes_trace(). */
void interpolator_resume(struct interpolator *times);

static inline bool event_resumes_trace(const struct trail_event *event)
{
	return event->kind == TRAIL_BRANCH && (event->branch.flags & BRANCH_TRACE_BEGIN);
}

enum { RATE_FRACTION_BITS = 20 };

/* The time and the cycles at @position, which never goes back. */
static inline void interpolator_read(struct interpolator *times, uint64_t position, uint64_t *time,
				     uint64_t *cycles)
{
	if (UNLIKELY(position >= times->until))
		interpolator_advance(times, position);
	uint64_t distance = position - times->from.position;
	*time = times->from.time + (distance * times->time_rate >> RATE_FRACTION_BITS);
	*cycles = times->from.cycles + (distance * times->cycle_rate >> RATE_FRACTION_BITS);
}

#endif
