/* A wait as a slice, and its wake-up as an arrow. */
#ifndef EXPORT_PERFETTO_WAITS_H
#define EXPORT_PERFETTO_WAITS_H

#include "profile/waits.h"

/* No wait with its arrow takes more, without its tracks. */
enum { MOST_WAIT_BYTES = 200 };

/* A @waker_track of 0 gives no arrow. @arrow is a number that no other has. */
void perfetto_add_wait(struct text *out, const struct wait *wait, uint64_t track,
		       uint64_t waker_track, uint64_t arrow);

#endif
