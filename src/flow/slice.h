/* A stretch of a trail with no event inside, and its branches one by one. */
#ifndef FLOW_SLICE_H
#define FLOW_SLICE_H

#include "flow/trail.h"

/* The time changes inside a visit, at its timed block, so that is where a slice can be cut. */
struct trail_slice {
	const struct trail *trail;
	const struct trail_event *next; /* the one before it has the context */
	const struct run_visit *first, *end;
	bool starts_at_timing; /* of `first`; an earlier slice had the rest */
	bool ends_at_timing;   /* of `end`, which is else not in the slice */
	uint64_t time;	       /* at its start; no part of it is shown as earlier */
};

/* Blocks [from, to) of one visit. */
struct slice_step {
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
		.from = visit == slice->first && slice->starts_at_timing ? visit->run->timed_block
									 : 0,
		.to = visit == slice->end ? visit->run->timed_block : visit->run->count,
	};
}

/* The set of @visit's taken branches that lie in the slice. */
static inline unsigned slice_branches(const struct trail_slice *slice,
				      const struct run_visit *visit)
{
	struct slice_step step = slice_step_at(slice, visit);
	return run_branches_in(visit->run, step.from, step.to);
}

/* Where the branch that ends block @index of @visit went. */
static inline uint64_t slice_target(const struct trail_slice *slice, const struct run_visit *visit,
				    unsigned index)
{
	if (index + 1 < visit->run->count)
		return visit->run->blocks[index + 1]->ip;
	return visit_destination(slice->trail, visit, slice->next);
}

/* Whether the last instruction of @visit is the next event's, and so has its time. */
static inline bool slice_ends_in_event(const struct trail_slice *slice,
				       const struct run_visit *visit)
{
	const struct trail_event *next = slice->next;
	return next->kind == TRAIL_BRANCH && next->branch.by_instruction &&
	       visit + 1 == slice->trail->visits.items + next->visits;
}

#endif
