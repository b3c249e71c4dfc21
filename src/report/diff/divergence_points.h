/* Which places in the code the text and the JSON of `diff --first` show. */
#ifndef REPORT_DIFF_DIVERGENCE_POINTS_H
#define REPORT_DIFF_DIVERGENCE_POINTS_H

#include "profile/code/named_places.h"
#include "profile/diff/divergence.h"

/* Gives how many frames it shows as, with those of inlined functions. */
static inline size_t name_stack_entry(const struct divergence *divergence,
				      const struct stack_entry *entry, struct named_place *out)
{
	name_place(divergence->functions, entry->at, out);
	out->function = entry->function;
	return max_u64(out->source_count, 1);
}

/* The place that says most about @step; it may be none. */
static inline struct code_place point_of_step(const struct flow_step *step)
{
	return step->kind == STEP_END || step->kind == STEP_GAP ? step->from : step->to;
}

/* Whether both made the same branch, and went different ways. */
static inline bool parts_at_branch(const struct thread_divergence *thread)
{
	return thread->steps[SIDE_A].kind == STEP_BRANCH &&
	       thread->steps[SIDE_B].kind == STEP_BRANCH;
}

#endif
