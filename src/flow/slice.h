/* A stretch of a trail with no event inside, and its branches one by one. */
#ifndef FLOW_SLICE_H
#define FLOW_SLICE_H

#include "flow/trail.h"

/* The time changes inside a visit, after its lead, so that is where a slice can be cut. */
struct trail_slice {
	const struct trail *trail;
	const struct trail_event *next; /* the one before it has the context */
	const struct run_visit *first, *end;
	bool starts_at_timing; /* of `first`, which an earlier slice had */
	bool ends_at_timing;   /* of `end` */
	uint64_t time;	       /* at its start; no part of it is shown as earlier */
};

/* Blocks [from, to) of one visit. */
struct slice_step {
	const struct run_visit *visit;
	unsigned from, to;
};

static inline const struct run_visit *slice_stop(const struct trail_slice *slice)
{
	return slice->end + slice->ends_at_timing;
}

static inline struct slice_step slice_step_at(const struct trail_slice *slice,
					      const struct run_visit *visit)
{
	return (struct slice_step){
		.visit = visit,
		.from = visit == slice->first && slice->starts_at_timing ? visit->run->timed_block
									 : 0,
		.to = visit == slice->end ? visit->run->timed_block : visit->run->count,
	};
}

/* The bits of the run's `taken` that lie in the step. */
static inline unsigned step_taken(struct slice_step step)
{
	return step.visit->run->taken & ((1U << step.to) - (1U << step.from));
}

/* Where the branch that ends block @index of @visit went. */
static inline uint64_t slice_target(const struct trail_slice *slice, const struct run_visit *visit,
				    unsigned index)
{
	if (index + 1 < visit->run->count)
		return visit->run->blocks[index + 1]->ip;
	return visit_destination(slice->trail, visit, slice->next);
}

#endif
