/* Which thread ran last. */
#ifndef PROFILE_LAST_LATEST_THREAD_H
#define PROFILE_LAST_LATEST_THREAD_H

#include "recording/recording.h"

/* Up to @time, of the threads and CPUs that @filter accepts, and of process @pid unless that is -1.
 * It decodes about one chunk of each queue. *@out is NULL if none ran. */
int latest_thread(const struct recording *recording, const struct filter *filter, int32_t pid,
		  uint64_t time, struct hind_error *err, const struct thread **out);

#endif
