/* Which instructions of one queue are periodic samples. An instruction is named by the count of
 * instructions once it has run.
 *
 * For a period in time this picks the ones that perf picks. Its clock is the last timing packet
 * plus a tick for each instruction since, it rounds the period down to a power of two, and it
 * reads that clock only where a block starts. */
#ifndef SAMPLES_SYNTH_PERIOD_H
#define SAMPLES_SYNTH_PERIOD_H

#include "base/core.h"

#define NEVER_DUE UINT64_MAX

struct pace {
	uint64_t period; /* 0 for no samples */
	bool by_time;
	uint64_t sampled;	    /* the last sample's count; or by time, the start of its slot */
	uint64_t time, timed_count; /* of the last timing packet */
	bool running;		    /* a new slot has begun since tracing was last off */
};

struct pace pace_by_instructions(uint64_t period);
/* @ticks is not 0. */
struct pace pace_by_time(uint64_t ticks);

static inline void pace_set_clock(struct pace *pace, uint64_t count, uint64_t time)
{
	pace->timed_count = count;
	pace->time = time;
}

static inline void pace_pause(struct pace *pace)
{
	pace->running = false;
}

/* The next sample, if it lies in the block that starts after @count. Ask again after a sample. */
uint64_t pace_due(struct pace *pace, uint64_t count);
void pace_sampled(struct pace *pace, uint64_t count);
/* Unless the clock is set, the blocks up to this count need no pace_due(). */
uint64_t pace_quiet_until(const struct pace *pace);

#endif
