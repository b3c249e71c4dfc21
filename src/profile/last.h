/* What `last` shows: a thread's stack, calls and lines at a crash, at its end, or at a
 * given time. */
#ifndef PROFILE_LAST_H
#define PROFILE_LAST_H

#include "perfdata/deaths.h"
#include "profile/last/history.h"

struct last_options {
	uint64_t time;			/* END_OF_TIME for a crash or the end */
	bool at_end;			/* not at a signal that a handler took */
	size_t depth;			/* 0 for the whole stack */
	struct history_options history; /* without its last two */
	struct progress progress;
};

struct last_frame {
	struct stop_frame at;
	const struct named_place *place;
};

/* All zero is an empty one. */
struct last_moment {
	const struct thread *thread;
	const char *comm;
	bool has_crashed; /* that is why it was taken; else it ran last of those that were wanted */
	bool has_panicked;		   /* the kernel has, in this thread */
	const struct death *death;	   /* of its process, or NULL */
	const struct noted_signal *signal; /* of that death, if the thread is stopped at it */
	bool ends_before_death;		   /* the trace does */

	VEC(struct last_frame) frames; /* innermost first */
	bool is_cut;		       /* to the depth that was asked for */
	/* The first frame is at an address with no code, and the second at the branch to there. */
	bool is_nowhere;
	struct thread_stop stop;
	struct history history;
	struct named_places places;
};

int last_moment_find(const struct recording *recording, const struct last_options *options,
		     struct hind_error *err, struct last_moment *out);
void last_moment_free(struct last_moment *moment);

#endif
