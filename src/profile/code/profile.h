/* What each instruction of a recording cost: exactly from a trace, or else by samples, branch
 * stacks or Arm SPE. line_profile.h and annotation.h add that up. */
#ifndef PROFILE_CODE_PROFILE_H
#define PROFILE_CODE_PROFILE_H

#include "profile/code/sampled.h"
#include "profile/code/traced.h"
#include "profile/profile.h"

/* A trace, the operations of Arm SPE, or the samples of one event. */
struct code_event {
	char *name;		    /* NULL for a trace */
	unsigned measures;	    /* enum cost_measure */
	uint64_t weight;	    /* of all its code, wanted or not: see code_cost_weight() */
	struct traced_code *traced; /* or NULL */
	struct sampled_code sampled;
};

/* All zero is an empty one. */
struct code_profile {
	const struct recording *recording;
	struct function_set *functions;
	/* Borrowed. With them, costs are apart by owner, and have no branch stacks. */
	struct owners *owners;
	VEC(struct code_event) events; /* those that have samples */
	struct tally tally;
};

static inline bool counts_spe_operations(const struct recording *recording,
					 const struct profile_options *options)
{
	return recording->has_spe && !options->event && !options->itrace.decodes;
}

/* Chooses between the trace and the samples as profile_takes_samples() does. Of @options it uses
 * `filter`, `progress`, `event` and `itrace`. Of a trace it counts the code that @traced wants; the
 * first four members of that are not used. @out is empty, but may have its functions and owners. */
int code_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct traced_options traced, struct hind_error *err,
		       struct code_profile *out);
/* Empties it, but keeps its functions. */
void code_profile_clear(struct code_profile *profile);
void code_profile_free(struct code_profile *profile);

int code_profile_visit(const struct code_profile *profile, const struct code_event *event,
		       const struct cost_visitor *visitor, struct hind_error *err);

#endif
