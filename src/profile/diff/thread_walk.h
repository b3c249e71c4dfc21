/* The blocks that one thread ran, one by one and in order, on whichever CPUs. */
#ifndef PROFILE_DIFF_THREAD_WALK_H
#define PROFILE_DIFF_THREAD_WALK_H

#include "decode/merge.h"

/* A trace with what one pass has told of it. The caller sets the first, and leaves the
 * rest zero. */
struct walked_trace {
	const struct recording *recording;
	struct tally tally;
	struct decode_session code;
	bool is_open;
};

int walked_trace_open(struct walked_trace *trace, struct progress progress, struct hind_error *err);
void walked_trace_close(struct walked_trace *trace);

static inline uint64_t walked_trace_instructions(const struct walked_trace *trace,
						 const struct thread *thread)
{
	return thread->index < trace->tally.threads.count
		       ? trace->tally.threads.items[thread->index].instructions
		       : 0;
}

enum walked_kind {
	WALKED_END,
	WALKED_BLOCK,
	WALKED_BRANCH, /* one that is in no block, such as an interrupt */
	WALKED_GAP,    /* the thread may have run unseen */
};

/* All zero is one that can only be closed. */
struct thread_walk {
	/* What it has come to. These are valid until the next step. */
	const struct block *block;
	uint64_t next_ip;  /* where the thread goes on after it, in the same mode; or 0 */
	bool leaves_trace; /* for code outside an address filter */
	const struct trail_event *event; /* of a branch; or the one before a block's row */
	uint64_t instructions;		 /* the thread's own, up to and with the block */
	uint64_t ticks;

	const struct recording *recording;
	const struct thread *thread;
	uint64_t all_instructions;
	struct feed *feed;
	struct merge *merge;
	struct merged item;
	const struct run_visit *visit, *stop; /* equal unless `item` has more blocks */
	struct slice_step blocks;	      /* those that are left of `visit` */
};

int thread_walk_open(struct thread_walk *walk, struct walked_trace *trace,
		     const struct thread *thread, struct progress progress, struct hind_error *err);
void thread_walk_close(struct thread_walk *walk);
/* An enum walked_kind, or a failure. */
int thread_walk_next(struct thread_walk *walk, struct hind_error *err);

#endif
