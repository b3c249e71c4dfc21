/* A profile by perf's rules. profile/profile.h has the way in. */
#ifndef PROFILE_PERF_PROFILE_H
#define PROFILE_PERF_PROFILE_H

#include "profile/profile.h"

/* Fills the tree, the latencies and the tally of @profile, which are empty. @sink may be NULL. */
int perf_profile_fill(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct hind_error *err,
		      struct profile *profile);

#endif
