/* The inside of a pass, shared by the files that make it up:
 *   pass.c         its steps
 *   path_budget.c  folding its paths
 *   checkpoints.c  saving its place, and going on from there
 *   stop.c         stopping it at a moment of one thread */
#ifndef STACKS_PASS_STATE_H
#define STACKS_PASS_STATE_H

#include <pthread.h>

#include "base/heap.h"
#include "decode/feed.h"
#include "stacks/pass.h"
#include "stacks/stitch.h"

/* A reader's place in the spans of one CPU or thread. */
struct queue_cursor {
	const struct chunk *chunk, *end; /* those that it has not finished */
	struct decoded_trail *decoded;	 /* NULL until its next span is needed */
	size_t summaries;		 /* of `chunk`, before that one */
	size_t taken;			 /* how many of those this pass has had */
	size_t next_span;
	uint64_t order; /* of its next span */
	struct span_source source;
	bool is_timed; /* its summary has times from the start */
};

/* How far a pass has come, besides its cursors and stacks. */
struct pass_place {
	uint64_t steps;
	uint64_t time;	   /* see stack_pass_time() */
	uint64_t last_end; /* the latest time in any span so far */
};

struct stack_pass {
	const struct recording *recording;
	struct pass_options options;
	struct profile *profile;
	struct feed *feed;
	struct summary_worker *workers;
	struct latencies pooled; /* what workers had no room for */
	pthread_mutex_t pool_lock;
	struct stitcher stitcher;
	bool stitched; /* to the end, so that the stitcher is freed */
	struct queue_cursor *cursors;
	min_heap waiting; /* the cursors that have more, by `order` */
	struct pass_place place;
	uint64_t last_start;

	size_t fixed_paths; /* the first so many are never folded */
	size_t path_limit;
	uint64_t bytes_to_checkpoint; /* of trace */
	bool is_at_checkpoint;
};

/* pass.c */

/* 1 and the cursor whose span the next step will stitch, with its summary; or 0 at the end. */
int pass_next_cursor(struct stack_pass *pass, struct hind_error *err, struct queue_cursor **out);

/* path_budget.c */

/* Call it before the first step, and then whenever the tree is past `path_limit`. */
void pass_set_path_limit(struct stack_pass *pass, size_t frames);
int pass_fold_paths(struct stack_pass *pass, struct hind_error *err);

/* checkpoints.c */

/* NULL when out of memory. */
struct checkpoints *checkpoints_create(void);
/* Accepts NULL. */
void checkpoints_destroy(struct checkpoints *checkpoints);
/* Keeps one if that is worth its memory, and sets `bytes_to_checkpoint`. */
int pass_offer_checkpoint(struct stack_pass *pass, struct hind_error *err);
/* Sets the cursors, the stacks and the place. */
void pass_restore(struct stack_pass *pass, const struct checkpoint *checkpoint);

#endif
