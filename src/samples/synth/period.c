#include "samples/synth/period.h"

/* A block this long could hold a whole slot, and so a sample, however far behind the clock is. */
enum { LONGEST_BLOCK = 256, LONGEST_PERIOD_BITS = 62 };

struct sample_period period_by_instructions(uint64_t period)
{
	return (struct sample_period){ .period = min_u64(period, 1ULL << LONGEST_PERIOD_BITS) };
}

struct sample_period period_by_time(uint64_t ticks)
{
	unsigned bits = min_u64(63 - __builtin_clzll(ticks), LONGEST_PERIOD_BITS);
	return (struct sample_period){ .period = 1ULL << bits, .by_time = true };
}

static uint64_t clock_at(const struct sample_period *sampling, uint64_t count)
{
	return sampling->time + (count - sampling->timed_count);
}

static uint64_t slot_of(const struct sample_period *sampling, uint64_t clock)
{
	return clock & -sampling->period;
}

uint64_t period_due(struct sample_period *sampling, uint64_t count)
{
	if (!sampling->by_time)
		return sampling->period ? max_u64(sampling->sampled + sampling->period, count + 1)
					: NEVER_DUE;

	uint64_t clock = clock_at(sampling, count + !sampling->running),
		 slot = slot_of(sampling, clock);
	if (slot < sampling->sampled)
		return count + sampling->period;
	if (slot > sampling->sampled) {
		if (sampling->running)
			return count + 1;
		/* The slots that passed while tracing was off get no sample. */
		sampling->sampled = slot;
		sampling->running = true;
	}
	return count + (slot + sampling->period - clock);
}

void period_sampled(struct sample_period *sampling, uint64_t count)
{
	sampling->sampled = sampling->by_time
				    ? max_u64(slot_of(sampling, clock_at(sampling, count)),
					      sampling->sampled + sampling->period)
				    : count;
}

uint64_t period_quiet_until(const struct sample_period *sampling)
{
	if (!sampling->by_time)
		return sampling->period ? sampling->sampled + sampling->period - 1 : NEVER_DUE;

	uint64_t last_quiet_tick = sampling->sampled + sampling->period - 2;
	if (sampling->period <= LONGEST_BLOCK || last_quiet_tick < sampling->time)
		return 0;
	return sampling->timed_count + (last_quiet_tick - sampling->time);
}
