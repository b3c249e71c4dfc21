/* A stretch of a trail with no event inside, and its branches one by one. */
#ifndef FLOW_SLICE_H
#define FLOW_SLICE_H

#include "flow/trail.h"

/* The time changes inside a stride, after its lead, so that is where a passage can be cut. */
struct passage {
	const struct trail *trail;
	const struct trail_event *next; /* the one before it has the context */
	const struct stride *first, *end;
	bool skips_lead; /* of `first`, which an earlier passage had */
	bool adds_lead;	 /* of `end` */
	uint64_t time;	 /* at its start; no part of it is shown as earlier */
};

/* Blocks [from, to) of one stride. */
struct passage_step {
	const struct stride *stride;
	unsigned from, to;
};

static inline const struct stride *passage_stop(const struct passage *passage)
{
	return passage->end + passage->adds_lead;
}

static inline struct passage_step passage_step_at(const struct passage *passage,
						  const struct stride *stride)
{
	return (struct passage_step){
		.stride = stride,
		.from = stride == passage->first && passage->skips_lead ? stride->run->lead : 0,
		.to = stride == passage->end ? stride->run->lead : stride->run->count,
	};
}

/* The bits of the run's `taken` that lie in the step. */
static inline unsigned step_taken(struct passage_step step)
{
	return step.stride->run->taken & ((1U << step.to) - (1U << step.from));
}

/* Where the branch that ends block @index of @stride went. */
static inline uint64_t passage_target(const struct passage *passage, const struct stride *stride,
				      unsigned index)
{
	if (index + 1 < stride->run->count)
		return stride->run->blocks[index + 1]->ip;
	return stride_destination(passage->trail, stride, passage->next);
}

#endif
