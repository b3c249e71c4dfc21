/* A recording's waits, added up by thread and by the place in which they were blocked:
 * `report --waits`. */
#ifndef PROFILE_WAITS_PLACES_H
#define PROFILE_WAITS_PLACES_H

#include "profile/waits/causes.h"

struct wait_sum {
	uint64_t count, time;
};

/* The waits of a place that ended in one way: by a waker with one stack, or without a waker. */
struct place_ending {
	struct wake_up waker; /* of the first */
	uint8_t flags;	      /* enum hind_wait_flag */
	bool has_other_threads;
	struct wait_sum sum;
};

/* A stack with a reason; or where there is no stack, a thread with one. */
struct wait_place {
	struct wait longest;
	uint64_t longest_length; /* within the filter's times */
	bool has_other_threads;
	struct wait_sum sum;
	VEC(struct place_ending) endings; /* the most time first */
	wait_chain chain;		  /* of the longest, once it has been explained */
};

struct thread_waits {
	const struct thread *thread;
	struct wait_sum blocked, preempted;
};

/* All zero is an empty one. */
struct wait_profile {
	struct profile profile; /* has the functions and the tally */
	struct call_tree stacks;
	uint64_t stacks_left_out;
	struct wait_sources sources;
	struct wait_sum blocked, preempted;
	struct wait_sum estimated; /* part of the first */
	VEC(struct thread_waits) threads;
	VEC(struct wait_place) places;
	struct longest_waits longest; /* whatever the filter says */
};

/* Counts the part of each wait that passes the filter. Fails if the recording tells of no waits. */
int wait_profile_build(const struct recording *recording, const struct profile_options *options,
		       struct hind_error *err, struct wait_profile *out);
/* Gives each place a chain, which for the first @count says what the wakers did meanwhile. */
int wait_profile_explain(const struct recording *recording, const struct profile_options *options,
			 size_t count, struct wait_profile *profile, struct hind_error *err);
void wait_place_free(struct wait_place *place);
void wait_profile_free(struct wait_profile *profile);

#endif
