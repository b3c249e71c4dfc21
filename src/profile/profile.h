/* A recording's call paths with what each cost, by the exact rules or by perf's. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "samples/source.h"
#include "stacks/pass.h"

enum { USUAL_MAX_PATHS = 1000000 };

enum stack_rules {
	STACKS_EXACT,
	/* Times and the counts of calls are then those of perf's branch samples, and what the
	 * filter rejects is not seen at all. See perf/rules.h. */
	STACKS_PERF,
};

struct profile_options {
	/* What it rejects still shapes the stacks, but is not counted. NULL accepts all. */
	const struct filter *filter;
	bool inlined; /* the tree gets nodes for inlined functions, which have no calls */
	struct progress progress;
	enum stack_rules rules;
	unsigned skips; /* enum pass_skips */
	/* Past this many, the lightest paths are folded into their parents. 0 is no limit. */
	uint64_t max_paths;
	bool folds_only_to_fit; /* more may stay if there was the room to count them */
	bool replays;		/* keep the decoded code and checkpoints for that */
	bool needs_no_times;	/* so traces with different clocks add up */
	bool is_one_of_many;	/* so it may lack samples of the `event` */

	/* For samples, and for profile/groups: only so many innermost frames. 0 is no limit. */
	uint64_t max_stack;

	/* For profile/sampled.h. */
	const char *event;    /* only its samples; NULL for all */
	struct itrace itrace; /* samples to make from a trace */
	struct chain_options chains;
};

/* Gives the calls to @sink, which may be NULL. Their functions get their final names only at the
 * end. @out is empty, or as from profile_init() or profile_init_from(). */
int profile_build(const struct recording *recording, const struct profile_options *options,
		  const struct call_sink *sink, struct hind_error *err, struct profile *out);
/* The same, only to get the stacks and the names right for a replay. */
int profile_settle(const struct recording *recording, const struct profile_options *options,
		   struct hind_error *err, struct profile *out);
/* Decodes again, and gives the calls to @sink. @profile is built anew, with the same functions and
 * the same numbers for calls. */
int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile);
/* The end of profile_build(), for a caller that has made the @pass itself. */
int profile_finish_paths(const struct recording *recording, const struct profile_options *options,
			 struct pass_options pass, struct profile *profile, struct hind_error *err);
/* Keeps it within `max_paths`. */
int profile_fold_lightest(struct profile *profile, const struct profile_options *options,
			  struct hind_error *err);
/* Appends a line if paths have been folded. */
void profile_note_folding(const struct profile *profile, struct text *lines);

static inline struct pass_options pass_options_of(const struct profile_options *options)
{
	return (struct pass_options){ .filter = options->filter,
				      .inlined = options->inlined,
				      .skips = options->skips,
				      .max_paths = options->max_paths,
				      .progress = options->progress };
}

#endif
