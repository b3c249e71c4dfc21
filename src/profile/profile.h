/* A recording's call paths with what each cost, by the exact rules or by perf's. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "samples/source.h"
#include "stacks/pass.h"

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
	uint64_t start; /* for STACKS_EXACT: decode from about this time, as if the trace began
			   there */

	/* For profile/sampled.h. */
	const char *event;    /* only its samples; NULL for all */
	struct itrace itrace; /* samples to make from a trace */
	struct chain_options chains;
};

int profile_build(const struct recording *recording, const struct profile_options *options,
		  struct hind_error *err, struct profile *out);
/* Decodes again, and gives the calls to @sink. @profile is built anew, with the same functions;
 * with the same @options, it also comes out with the same paths and numbers. */
int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile);

static inline struct pass_options pass_options_of(const struct profile_options *options)
{
	return (struct pass_options){ .filter = options->filter,
				      .inlined = options->inlined,
				      .start = options->start,
				      .progress = options->progress };
}

#endif
