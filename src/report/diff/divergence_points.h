/* The names of places in the code, for the text and the JSON of `diff --first`. */
#ifndef REPORT_DIFF_DIVERGENCE_POINTS_H
#define REPORT_DIFF_DIVERGENCE_POINTS_H

#include "profile/diff/divergence.h"

struct named_point {
	const struct function *function;
	bool has_offset;
	uint64_t offset; /* in its file */
	uint64_t into;	 /* its symbol or unwind entry */
	/* As from image_source_at(), but there is at least one, and the last has its function's
	 * name.
	 */
	struct source_frame frames[MOST_INLINED];
	size_t count;
};

/* @function may be NULL. */
void name_point(const struct divergence *divergence, const struct function *function,
		struct code_place point, struct named_point *out);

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
