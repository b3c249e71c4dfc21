/* Where a call goes on a timeline. */
#ifndef PROFILE_TRACKS_H
#define PROFILE_TRACKS_H

#include "profile/profile.h"

/* A trace without times has its instructions for a clock. */
static inline uint64_t clock_of(const struct counters *counters, bool timeless)
{
	return timeless ? counters->instructions : counters->time;
}

/* What a call that has @spent this is ranked by. */
static inline uint64_t length_of(const struct counters *spent, bool timeless)
{
	return timeless ? spent->instructions : latency_of(spent);
}

/* Each CPU has its own idle task and its own unknown one, whose calls do not nest with those of
 * the others. So a thread's index and this name one row of a timeline. */
static inline int32_t track_cpu(const struct thread *thread, int32_t cpu)
{
	return thread->tid <= 0 ? cpu : -1;
}

#endif
