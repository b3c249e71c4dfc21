/* Picks the longest calls out of a pass, in memory that follows only how many are wanted. */
#ifndef PROFILE_LONGEST_H
#define PROFILE_LONGEST_H

#include "profile/tracks.h"

/* The caller sets the first two, and leaves the rest zero. */
struct longest_calls {
	size_t most;
	bool timeless;
	VEC(struct call) calls;
	uint64_t too_short; /* what is shorter has no chance any more */
};

int longest_offer(struct longest_calls *longest, const struct call *call, struct hind_error *err);
/* Leaves at most `most` calls, longest first. A call comes after its parent. */
void longest_finish(struct longest_calls *longest);
/* Leaves it as it was at first. */
void longest_free(struct longest_calls *longest);

#endif
