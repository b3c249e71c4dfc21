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

struct sample_period {
	uint64_t period; /* 0 for no samples */
	bool by_time;
	uint64_t sampled;	    /* the last sample's count; or by time, the start of its slot */
	uint64_t time, timed_count; /* of the last timing packet */
	bool running;		    /* a new slot has begun since tracing was last off */
};

struct sample_period period_by_instructions(uint64_t period);
/* @ticks is not 0. */
struct sample_period period_by_time(uint64_t ticks);

static inline void period_set_clock(struct sample_period *sampling, uint64_t count, uint64_t time)
{
	sampling->timed_count = count;
	sampling->time = time;
}

static inline void period_pause(struct sample_period *sampling)
{
	sampling->running = false;
}

/* The next sample, if it lies in the block that starts after @count. Ask again after a sample. */
uint64_t period_due(struct sample_period *sampling, uint64_t count);
void period_sampled(struct sample_period *sampling, uint64_t count);
/* Unless the clock is set, the blocks up to this count need no period_due(). */
uint64_t period_quiet_until(const struct sample_period *sampling);

#endif
