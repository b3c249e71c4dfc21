/* Which function a name means is known only after a pass. So one pass gathers the calls, the
 * callers and the callees of all that it may mean. */
#ifndef PROFILE_FUNCTION_SEARCH_H
#define PROFILE_FUNCTION_SEARCH_H

#include "profile/function_profile.h"
#include "stacks/function_choice.h"

struct candidate_function;

/* The caller sets the first five, and leaves the rest zero. */
struct function_search {
	const char *name;
	struct function_choice *choice; /* of that name */
	const struct profile *profile;	/* that the pass builds */
	size_t slowest_count;
	bool timeless;

	const struct function *also;		     /* one more to gather, or NULL */
	VEC(uint8_t) verdicts;			     /* by function, under the lock of their set */
	VEC(struct candidate_function *) candidates; /* by function */
	struct latencies counted_lengths;	     /* in a trace without times */
};

void function_search_free(struct function_search *search);
struct call_sink function_search_sink(struct function_search *search);
/* Forgets what it has gathered. */
void function_search_restart(void *context);
bool function_search_gathers(struct function_search *search, const struct function *function);
/* After the pass: moves what it has of the function in `total` to @out. */
int function_search_finish(struct function_search *search, struct hind_error *err,
			   struct function_profile *out);

#endif
