/* Joins spans, in order of time, into each thread's true stack. */
#ifndef STACKS_STITCH_H
#define STACKS_STITCH_H

#include "stacks/stack.h"

/* What the stitcher needs to know of the CPU or thread buffer that a span came from. */
struct span_source {
	const struct chunk *chunk; /* of the span that is being stitched */
	int32_t cpu;
	const struct thread *thread; /* of the last span in which code ran */
	bool started;
	bool broken;	      /* some of its trace is missing */
	uint64_t break_order; /* where it last went on after that */
};

/* The caller sets the first seven members of @stitcher and `err`, and leaves the rest zero.
 * Failures are kept in its `status`. */
void stitch_span(struct stitcher *stitcher, const struct trail_summary *summary,
		 const struct balanced_span *span, struct span_source *source);
/* Closes all frames that are still open, and frees the stitcher. */
void stitch_finish(struct stitcher *stitcher);
/* The same, but nothing more is given out or counted. */
void stitch_abandon(struct stitcher *stitcher);

#endif
