/* Infers wakers from a software recorder's system calls: what each call awaits, and what it brings
 * about for others. */
#ifndef PROFILE_WAITS_WAKERS_H
#define PROFILE_WAITS_WAKERS_H

#include "profile/waits/descriptors.h"
#include "profile/waits/queues.h"

/* The caller sets the first two, and leaves the rest zero. */
struct wakers {
	const struct system *system;
	const struct syscall_roles *roles;
	struct descriptors descriptors;
	struct wait_queues queues;
};

void wakers_free(struct wakers *wakers);

static inline int wakers_check(const struct wakers *wakers, struct hind_error *err)
{
	return wakers->descriptors.failed || wakers->queues.failed ? fail_memory(err) : 0;
}

/* @caller has its thread, call and stack, and must not move until the call has ended. Gives the
 * reason of any wait in that call. */
enum hind_wait_reason wakers_begin_call(struct wakers *wakers, struct caller_state *caller);
void wakers_end_call(struct wakers *wakers, struct caller_state *caller);
/* For a @wait that began with queues_block(), and has its end. Fills in how it ended. */
void wakers_end_wait(struct wakers *wakers, struct caller_state *caller, struct wait *wait);

#endif
