/* In call-stack mode, a branch stack holds the user-mode calls that have not returned. */
#ifndef LBR_CALL_STACK_H
#define LBR_CALL_STACK_H

#include "perfdata/sample.h"
#include "system/system.h"

/* Stitching keeps this many of the innermost calls. */
enum { MOST_STITCHED_CALLS = 1024 };

struct lbr_call {
	uint64_t from, to;
};

/* Innermost first. */
struct lbr_stack {
	VEC(struct lbr_call) calls;
	size_t recorded; /* the rest were stitched on */
	uint64_t top;	 /* the register that held the first */
};

/* All zero does not stitch. */
struct lbr_stacks {
	uint32_t registers; /* set it to lbr_register_count() to stitch */
	VEC(struct lbr_stack) by_thread;
	struct lbr_stack spare;
};

static inline bool has_lbr_call_stack(const struct perf_attr *attr)
{
	return (attr->sample_type & SAMPLE_BRANCH_STACK) &&
	       (attr->branch_sample_type & BRANCH_SAMPLE_CALL_STACK);
}

/* The depth of the hardware's stack. 0 if the recording lacks that, or the hardware's index in its
 * samples, so that it cannot be stitched. */
uint32_t lbr_register_count(const struct perf_header *header);

/* The stack of @sample, valid until the next call, or NULL when out of memory. Give it a thread's
 * samples in order. */
const struct lbr_stack *lbr_stacks_add(struct lbr_stacks *stacks, const struct thread *thread,
				       const struct perf_sample *sample);
void lbr_stacks_free(struct lbr_stacks *stacks);

#endif
