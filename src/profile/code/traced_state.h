/* The making of a struct traced_code, shared by the files that do it:
 *   traced_blocks.c  what is known of each block and run, and their counts
 *   traced_trails.c  on all workers: counts a trail's visits, and cuts it into intervals
 *   traced.c         on one thread: joins each thread's intervals, in order of time */
#ifndef PROFILE_CODE_TRACED_STATE_H
#define PROFILE_CODE_TRACED_STATE_H

#include "profile/code/traced.h"
#include "stacks/interpolator.h"

/* An instruction that has time of its own, besides that of its block. */
struct timed_instruction {
	struct code_place place;
	const struct owner *owner; /* or NULL */
	_Atomic uint64_t time;	   /* in nanoseconds */
	struct pause_times paused;
};

/* Where owners are counted apart, these have the counts in place of their blocks. */
struct owned_block {
	struct counted_block block;
	const struct owner *owner;
};

/* The steps of a run. */
struct run_steps {
	const struct path_step *items;
	size_t count;
};

struct counted_target {
	const struct counted_block *from;
	struct code_place to;
	uint64_t count;
};

/* A word of a path is the number of a run's steps, or one of these. */
#define PATH_LOST 0U
#define PATH_REPEATS (1U << 31) /* with how many more times the word before it came */

typedef VEC(uint32_t) path_words;

struct traced_code {
	const struct recording *recording;
	struct traced_options options;
	bool counts; /* false in a pass that is only for the path */
	uint64_t instructions;

	pthread_mutex_t lock; /* for this group */
	struct arena arena;
	struct table blocks, owned_blocks, timed_instructions, target_numbers;
	VEC(struct counted_target) targets;

	pthread_mutex_t steps_lock; /* for this group */
	struct arena steps_arena;
	struct table step_numbers;   /* by the number of all but the last step, and that step */
	VEC(struct run_steps) steps; /* by number; only those of whole runs are filled in */

	VEC(struct path_taker) takers;
	path_words path; /* in parts, each after the number of its taker and its length */
	bool dropped_path;
};

/* Lies just before a run. */
struct run_note {
	uint32_t steps; /* their number, or 0 if it has none or no path is wanted */
	bool is_counted;
	uint8_t retpoline; /* which block enters one, from 1; or 0 */
};

/* Lies just before that, if it is counted. */
struct run_counts {
	_Atomic uint64_t visits, time; /* the second as in struct counted_block */
};

static inline const struct run_note *run_note_of(const struct run *run)
{
	return (const struct run_note *)run - 1;
}

/* Counts that a worker holds back, so that most visits write nothing that others read. */
struct held_counts {
	const struct run *run;
	const struct owner *owner;
	uint64_t visits, time;
};

enum { HELD_RUN_BITS = 14 };

/* The caller sets the first, and leaves the rest zero. */
struct trace_counter {
	struct traced_code *traced;
	struct code_store *store;
	struct range_cache ranges;
	struct interpolator times;
	bool failed;
	VEC(const struct run *) counted_runs; /* whose counts it is to pass on to their blocks */
	const struct owner *owner;	      /* of the current interval; or NULL */
	VEC(struct held_counts) owned_runs;   /* with owners, these take the place of those */
	struct table owned_numbers;	      /* of them, by run and owner */
	struct table targets; /* by counted block, and by the block that came next */
	struct held_counts held[1 << HELD_RUN_BITS];
};

/* What one thread did on one queue, with no branch of the trace's own and no gap in it. */
struct thread_interval {
	const struct thread *thread;
	uint64_t order; /* a time in ticks that is surely not after its start */
	uint64_t start_time, end_time;
	uint64_t instructions;
	struct timed_instruction *stop; /* where the thread then waits, if that is wanted code */
	struct pause_times pause;	/* the notes of that wait */
	uint32_t path_end;		/* its words follow those of the interval before */
	bool counted;
	bool ends_in_gap;
};

struct interval_summary {
	VEC(struct thread_interval) intervals;
	path_words path;
};

/* traced_blocks.c. They set `failed` when out of memory. */

/* As in struct run_annotator. */
void counter_annotate_run(struct trace_counter *counter, const struct run *run, struct text *out);
/* NULL if it is not wanted. @block is in a run. */
struct counted_block *counted_block_of(const struct block *block);
/* What has the counts of @block for @owner. Either may be NULL, and so is the result without the
 * first. */
struct counted_block *counter_owned_block(struct trace_counter *counter,
					  struct counted_block *block, const struct owner *owner);
/* For the current owner. NULL if it is not wanted. */
struct timed_instruction *counter_timed_instruction(struct trace_counter *counter,
						    struct code_place place);
void counter_add_target(struct trace_counter *counter, const struct counted_block *from,
			struct code_place to, uint64_t count);
/* Moves the counts in @held to their run. */
void counter_release(struct trace_counter *counter, struct held_counts *held);
/* Passes on all that it has of its store, and goes on with @store, which may be NULL. */
void counter_use_store(struct trace_counter *counter, struct code_store *store);

/* traced_trails.c */

/* Adds the intervals of @trail, which has bare runs, to @summary. */
void counter_add_trail(struct trace_counter *counter, const struct trail *trail,
		       const struct chunk *chunk, struct interval_summary *summary);

#endif
