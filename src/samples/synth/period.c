#include "samples/synth/period.h"

/* A block this long could hold a whole slot, and so a sample, however far behind the clock is. */
enum { LONGEST_BLOCK = 256, LONGEST_PERIOD_BITS = 62 };

struct pace pace_by_instructions(uint64_t period)
{
	return (struct pace){ .period = min_u64(period, 1ULL << LONGEST_PERIOD_BITS) };
}

struct pace pace_by_time(uint64_t ticks)
{
	unsigned bits = min_u64(63 - __builtin_clzll(ticks), LONGEST_PERIOD_BITS);
	return (struct pace){ .period = 1ULL << bits, .by_time = true };
}

static uint64_t clock_at(const struct pace *pace, uint64_t count)
{
	return pace->time + (count - pace->timed_count);
}

static uint64_t slot_of(const struct pace *pace, uint64_t clock)
{
	return clock & -pace->period;
}

uint64_t pace_due(struct pace *pace, uint64_t count)
{
	if (!pace->by_time)
		return pace->period ? max_u64(pace->sampled + pace->period, count + 1) : NEVER_DUE;

	uint64_t clock = clock_at(pace, count + !pace->running), slot = slot_of(pace, clock);
	if (slot < pace->sampled)
		return count + pace->period;
	if (slot > pace->sampled) {
		if (pace->running)
			return count + 1;
		/* The slots that passed while tracing was off get no sample. */
		pace->sampled = slot;
		pace->running = true;
	}
	return count + (slot + pace->period - clock);
}

void pace_sampled(struct pace *pace, uint64_t count)
{
	pace->sampled = pace->by_time ? max_u64(slot_of(pace, clock_at(pace, count)),
						pace->sampled + pace->period)
				      : count;
}

uint64_t pace_quiet_until(const struct pace *pace)
{
	if (!pace->by_time)
		return pace->period ? pace->sampled + pace->period - 1 : NEVER_DUE;

	uint64_t last_quiet_tick = pace->sampled + pace->period - 2;
	if (pace->period <= LONGEST_BLOCK || last_quiet_tick < pace->time)
		return 0;
	return pace->timed_count + (last_quiet_tick - pace->time);
}
