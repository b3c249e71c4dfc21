/* Picks the longest calls out of a replay, in memory that follows only how many are wanted. */
#ifndef PROFILE_LONGEST_H
#define PROFILE_LONGEST_H

#include <stdatomic.h>

#include "profile/tracks.h"

/* The caller sets the first two, and leaves the rest zero. */
struct longest_calls {
	size_t most;
	bool timeless;
	VEC(struct call) calls;
	_Atomic uint64_t too_short; /* what is shorter has no chance any more */
};

/* For call_sink.wants, on any thread. */
bool longest_may_take(const struct longest_calls *longest, uint64_t nanoseconds);
int longest_offer(struct longest_calls *longest, const struct call *call, struct hind_error *err);
/* Leaves at most `most` calls, longest first. A call comes after its parent. */
void longest_finish(struct longest_calls *longest);
void longest_free(struct longest_calls *longest);

#endif
