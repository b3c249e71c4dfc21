#include "export/perfetto/waits.h"

#include <stdio.h>

#include "export/perfetto/packets.h"

void perfetto_add_wait(struct text *out, const struct wait *wait, uint64_t track,
		       uint64_t waker_track, uint64_t arrow)
{
	const char *reason = wait_reason_name(wait->reason);
	bool is_guess = wait->waker.evidence == HIND_WAKER_GUESSED;
	char name[40];

	snprintf(name, sizeof(name), "%s%s%s", wait_is_blocked(wait) ? "blocked: " : "", reason,
		 wait->flags & HIND_WAIT_ESTIMATED ? " (at most)" : "");
	perfetto_add_named_start(out, track, wait->start, name);
	perfetto_add_edge(out, track, wait->end, 0);
	if (!waker_track)
		return;
	/* Perfetto draws no arrow back in time, which an emulated thread's own clock can
	 * ask for. */
	perfetto_add_arrow_end(out, waker_track, wait->waker.time,
			       is_guess ? "wakes (a guess)" : "wakes", arrow, false);
	perfetto_add_arrow_end(out, track, max_u64(wait->end, wait->waker.time),
			       is_guess ? "woken (a guess)" : "woken", arrow, true);
}
