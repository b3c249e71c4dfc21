#include "flow/trail.h"

enum { USUAL_EVENTS = 256 };

const char *gap_message(enum gap_cause cause, bool in_guest)
{
	static const char *const messages[GAP_CAUSE_COUNT] = {
		[GAP_BAD_PACKET] = "Bad packet",
		[GAP_NO_CODE] = "Failed to get instruction",
		[GAP_MISMATCH] = "Trace doesn't match instruction",
		[GAP_OVERFLOW] = "Overflow packet",
		[GAP_LOST_DATA] = "Lost trace data",
		[GAP_ENDLESS_LOOP] = "Never-ending loop (refer perf config intel-pt.max-loops)",
	};
	return in_guest ? "Failed to get instruction: guest code" : messages[cause];
}

void trail_reset(struct trail *trail)
{
	code_store_release(trail->code);
	trail->code = NULL;
	/* A worker has many trails, and few need room for so many events. */
	if (trail->events.room > 4 * trail->events.count + USUAL_EVENTS)
		vec_free(&trail->events);
	trail->visits.count = trail->events.count = trail->timings.count = trail->pauses.count = 0;
	trail->runs.count = trail->time_changes.count = 0;
	trail->skipped_bytes = trail->time_reversals = 0;
}

void trail_free(struct trail *trail)
{
	trail_reset(trail);
	vec_free(&trail->visits);
	vec_free(&trail->runs);
	vec_free(&trail->time_changes);
	vec_free(&trail->events);
	vec_free(&trail->timings);
	vec_free(&trail->pauses);
}
