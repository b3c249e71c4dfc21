/* Which thread ran last. */
#ifndef PROFILE_LAST_LATEST_THREAD_H
#define PROFILE_LAST_LATEST_THREAD_H

#include "recording/recording.h"

/* The first process of an emulated machine, which is the recorder's. */
enum { GUEST_INIT_PID = 1 };

/* In place of a process id. The first takes an idle task only for want of another thread. */
enum { ANY_PROCESS = -1, ANY_PROCESS_OR_IDLE = -2, DESCENDANTS_OF_INIT = -3 };

/* Up to @time, of the threads and CPUs that @filter accepts, and of process @pid. It decodes about
 * one chunk of each queue. *@out is NULL if none ran. */
int latest_thread(const struct recording *recording, const struct filter *filter, int32_t pid,
		  uint64_t time, struct hind_error *err, const struct thread **out);

#endif
