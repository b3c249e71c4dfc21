/* Where two runs of a program, or two calls of a function, first go different ways:
 * `diff --first`. */
#ifndef PROFILE_DIFF_DIVERGENCE_H
#define PROFILE_DIFF_DIVERGENCE_H

#include "profile/diff/stack_at.h"
#include "profile/diff/thread_pairs.h"
#include "profile/profile.h"

/* In rising order of interest. */
enum divergence_outcome {
	OUTCOME_SAME,
	OUTCOME_UNKNOWN, /* they are the same up to a gap */
	OUTCOME_PARTED,
};

struct thread_divergence {
	struct thread_pair pair;
	enum divergence_outcome outcome;
	uint64_t branches; /* that both made alike */
	/* What each did next. For a branch that both made, those are its two ways. */
	struct flow_step steps[SIDES];
	/* On the side that is shown: that branch, or else the last that both made alike. */
	struct flow_step last;
	int shown_side; /* B, unless only A has the thread */
};

/* All zero is an empty one. */
struct divergence {
	struct walked_trace traces[SIDES]; /* for two calls, only A's is open */
	struct place_numbers places;
	struct function_set *functions;

	const struct function *function; /* of two calls; or NULL */
	struct call calls[SIDES];	 /* the typical one, and the slowest */
	bool ranks_by_instructions;
	struct profile profile; /* in which those were found */

	VEC(struct thread_divergence) threads; /* those that part come first, the earliest first */
	struct stack_at stack;		       /* of the first, unless that is the same */
	uint64_t branches;		       /* alike, in all threads */
	uint64_t skipped_signals;
	struct code_place first_changed; /* as in struct step_reader */
};

struct divergence_options {
	struct compared_code code;
	bool ranks_by_instructions; /* two calls are chosen by those, and not by their time */
	struct progress progress;
};

/* The filters choose threads. */
int divergence_of_runs(const struct recording *const recordings[SIDES],
		       const struct filter filters[SIDES], const struct divergence_options *options,
		       struct hind_error *err, struct divergence *out);
/* Of the calls of @name that the @profiling finds. */
int divergence_of_calls(const struct recording *recording, const char *name,
			const struct profile_options *profiling,
			const struct divergence_options *options, struct hind_error *err,
			struct divergence *out);
void divergence_free(struct divergence *divergence);

static inline const struct recording *divergence_recording(const struct divergence *divergence,
							   int side)
{
	return divergence->traces[divergence->function ? SIDE_A : side].recording;
}

#endif
