#include "translate/tsc.h"

#include <cpuid.h>

#include "base/clock.h"
#include "pt/pause.h"
#include "translate/channel.h"

/* The number is the version of all that docs/translation.md says of these files. */
#define DESCRIPTION TRANSLATOR_DESCRIPTION " 1"

/* A reading is good to about 10 ns, so this gives the rate to a few parts in a million. */
enum { MEASURING_NS = 1500000 };
enum { TIME_SHIFT = 30 };
/* An MTC is this many ticks, and can skip 254 of them. */
enum { TICKS_PER_MTC = 32, TICKS_PER_MTC_AT_CALLS = 4 };

struct tsc_reading read_both_clocks(void)
{
	enum { TRIES = 8 };
	struct tsc_reading best = { 0 };
	uint64_t shortest = UINT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = read_tsc(), ns = monotonic_ns();
		__builtin_ia32_lfence();
		uint64_t span = read_tsc() - before;
		if (span < shortest) {
			shortest = span;
			best = (struct tsc_reading){ .tsc = before + span / 2, .ns = ns };
		}
	}
	return best;
}

struct software_processor describe_processor(struct tsc_reading first, bool stamps_calls)
{
	struct tsc_reading last = read_both_clocks();
	while (last.ns - first.ns < MEASURING_NS)
		last = read_both_clocks();
	double ns_per_tick = (double)(last.ns - first.ns) / (double)(last.tsc - first.tsc);

	struct software_processor processor = {
		.description = stamps_calls ? DESCRIPTION ", " STAMPS_AT_CALLS : DESCRIPTION,
		.time_mult = (uint32_t)(ns_per_tick * (1 << TIME_SHIFT)),
		.time_shift = TIME_SHIFT,
		.tsc_per_ctc = stamps_calls ? TICKS_PER_MTC_AT_CALLS : TICKS_PER_MTC,
		.bus_ratio = (uint8_t)((1000 / ns_per_tick + BUS_MHZ / 2.0) / BUS_MHZ),
	};
	processor.time_zero = last.ns - ns_of_ticks(&processor, last.tsc);
	return processor;
}

bool tsc_is_steady(void)
{
	enum { INVARIANT_TSC = 1 << 8, IN_VIRTUAL_MACHINE = 31 };
	unsigned a = 0, b = 0, c = 0, d = 0;
	/* Many virtual machines hide the bit so that they can move, on hosts that all have it. */
	return (__get_cpuid(1, &a, &b, &c, &d) && c >> IN_VIRTUAL_MACHINE) ||
	       (__get_cpuid(0x80000007, &a, &b, &c, &d) && d & INVARIANT_TSC);
}

uint64_t ns_of_ticks(const struct software_processor *processor, uint64_t ticks)
{
	return (unsigned __int128)ticks * processor->time_mult >> processor->time_shift;
}

uint64_t tsc_at(const struct software_processor *processor, struct tsc_reading anchor, uint64_t ns)
{
	__int128 distance = (int64_t)(ns - anchor.ns);
	return anchor.tsc +
	       (int64_t)(distance * (1 << processor->time_shift) / processor->time_mult);
}
