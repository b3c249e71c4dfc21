/* How much of some calls was spent waiting, and why the first of them waited. */
#ifndef PROFILE_WAITS_CALL_WAITS_H
#define PROFILE_WAITS_CALL_WAITS_H

#include "profile/waits/causes.h"

/* These add up to the call's length. */
struct call_split {
	uint64_t running, blocked, preempted;
};

enum { MOST_EXPLAINED_IN_CALL = 3 };

/* All zero is an empty one. */
struct call_waits {
	bool are_known;		       /* else the rest is empty */
	VEC(struct call_split) splits; /* by call */
	struct call_tree stacks;
	/* The first call's longest waits in which it was blocked; any that are not used
	 * are empty. */
	wait_chain chains[MOST_EXPLAINED_IN_CALL];
};

/* @calls are from a pass of @profile with @options, which kept checkpoints. */
int call_waits_find(const struct recording *recording, const struct profile_options *options,
		    struct profile *profile, const struct call *calls, size_t count,
		    struct hind_error *err, struct call_waits *out);
void call_waits_free(struct call_waits *waits);

#endif
