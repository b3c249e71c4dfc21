/* The call paths of samples, wherever they came from: a tree for each event. The parts of a
 * hybrid processor's event are one, unless the options name a part. */
#ifndef PROFILE_SAMPLED_H
#define PROFILE_SAMPLED_H

#include "profile/profile.h"

struct event_profile {
	char *name;
	size_t index; /* of the event, or of its first part */
	bool has_chains;
	uint64_t first_period;
	struct weight all;
	struct call_tree tree;	/* a weight is samples and their periods */
	function_totals folded; /* as in struct profile; only in a sum of recordings */
};

/* Sees each sample too, with the `index` of its event. All zero is nobody. */
struct sample_observer {
	int (*observe)(void *context, size_t event, const struct item *item,
		       struct hind_error *err);
	void *context;
};

/* Puts more than functions into the trees. Each may be NULL, and gives NULL when out of memory. */
struct frame_namer {
	/* What a sample's path starts with. */
	const struct function *(*root)(void *context, const struct item *item);
	/* What stands for @function at @address, with the same index. So many @inlined functions
	 * lie within it there. @mapping may be NULL. */
	const struct function *(*site)(void *context, const struct function *function,
				       const struct mapping *mapping, uint64_t address,
				       size_t inlined);
	void *context;
};

/* All zero is an empty one. The caller may set the first two. */
struct sampled_profile {
	struct sample_observer observer;
	struct frame_namer namer;
	struct function_set *functions;
	VEC(struct event_profile) events; /* those that have samples, in the source's order */
	struct tally tally;
};

/* What was mapped for code in a sample's @mode. NULL for a guest or a hypervisor. */
static inline const struct layout *layout_of_mode(const struct space *space, unsigned mode)
{
	return mode == MISC_USER ? space->user : mode == MISC_KERNEL ? space->kernel : NULL;
}

/* Whether a profile is of samples, and not of a whole PT trace: if that is asked for, if there is
 * no such trace, or if it is only there to give tracepoints their stacks. */
bool profile_takes_samples(const struct recording *recording,
			   const struct profile_options *options);

/* Fails, listing the events, if @options name one that has no samples. */
int sampled_profile_build(const struct recording *recording, const struct profile_options *options,
			  struct hind_error *err, struct sampled_profile *out);
void sampled_profile_free(struct sampled_profile *profile);
/* Moves its first event, which it must have, to the empty @out. */
int sampled_profile_take_first(struct sampled_profile *sampled,
			       const struct profile_options *options, struct hind_error *err,
			       struct profile *out);

/* Names the frames of samples, as for those trees. NULL when out of memory. */
struct sample_paths *sample_paths_create(struct function_set *functions);
/* Accepts NULL. */
void sample_paths_destroy(struct sample_paths *paths);
/* The *@count functions of a sample, innermost first, until the next call. NULL when out
 * of memory. */
const struct function *const *sample_paths_find(struct sample_paths *paths, const struct item *item,
						size_t *count);

/* Gives the failure for a result that needs some. */
int profile_refuse_no_samples(const struct recording *recording, struct hind_error *err);

/* profile_build(), or the first event's tree if the profile takes samples. */
int profile_build_any(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct hind_error *err, struct profile *out);

#endif
