/* Filters threads whose names have to be looked up. */
#ifndef RECORDING_THREAD_FILTER_H
#define RECORDING_THREAD_FILTER_H

#include "recording/recording.h"

/* By the name that it has at @time; or by its last, if that is 0 and so not known. */
static inline bool filter_accepts_thread_at(const struct recording *recording,
					    const struct filter *filter,
					    const struct thread *thread, uint64_t time)
{
	uint64_t until;
	const char *comm = filter->comms ? system_comm(recording->system, thread,
						       time ? time : END_OF_TIME, &until)
					 : "";
	return filter_accepts_thread(filter, thread->pid, thread->tid, comm);
}

#endif
