#include "profile/profile.h"

#include "profile/perf/profile.h"

int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	if (options->rules == STACKS_PERF) {
		profile_clear(profile);
		return perf_profile_fill(recording, options, sink, err, profile);
	}
	struct pass_options exact = pass_options_of(options);
	return stack_pass_run(recording, &exact, sink, err, profile);
}

int profile_build(const struct recording *recording, const struct profile_options *options,
		  struct hind_error *err, struct profile *out)
{
	TRY(profile_init(out, err));
	TRY(profile_replay(recording, options, NULL, err, out));
	return profile_needs_second_pass(out) ? profile_replay(recording, options, NULL, err, out)
					      : 0;
}
