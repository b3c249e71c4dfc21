/* The time within a trace, in TSC ticks, from its TSC, TMA, MTC, CYC and CBR packets. */
#ifndef PT_CLOCK_H
#define PT_CLOCK_H

#include "flow/stream_part.h"
#include "pt/packet.h"

struct pt_clock_rates {
	uint32_t tsc_ticks, crystal_ticks; /* in equal time; 0 if unknown */
	uint8_t mtc_shift;		   /* an MTC every 2^mtc_shift crystal ticks */
};

struct pt_clock {
	struct pt_clock_rates rates;
	struct time_bounds bounds;
	uint8_t nominal_ratio; /* the trace's; at this core-to-bus ratio a cycle is a tick */
	/* Whether CYC packets move `now`. That takes a look ahead at every MTC. */
	bool precise;

	uint64_t now;	 /* never goes back; the same as perf's if `precise` */
	uint64_t coarse; /* by TSC and MTC alone */
	uint64_t cycles; /* spent while `counting` */
	bool counting;

	uint64_t last_tsc; /* or any time near the first, for the bits that a packet leaves out */
	uint64_t crystal_base, crystal_ticks;
	uint8_t last_mtc, known_mtc_bits; /* the second is a mask, and 0 before a TMA */
	uint8_t ratio;

	bool has_cyc;
	uint64_t cycles_since_coarse;
	uint64_t cycle_base, cycles_since_base;
	double ticks_per_cycle;
	bool calibrated; /* `ticks_per_cycle` is measured, and not from `ratio` */

	/* Without CYC packets, `cycles` is worked out from the time and the ratio. */
	uint64_t count_base_time, count_base_cycles;
};

/* @after_cyc: the packet before was a CYC, so the time is exact to a cycle. True if the time is
 * before the last TSC packet's. */
bool pt_clock_tsc(struct pt_clock *clock, uint64_t payload, bool after_cyc);
void pt_clock_tma(struct pt_clock *clock, const struct pt_packet *tma, bool in_psb);
/* @ahead is the @size bytes of trace after the packet. False if it could not be used. */
bool pt_clock_mtc(struct pt_clock *clock, uint8_t payload, bool after_cyc, const uint8_t *ahead,
		  size_t size);
/* True if the ratio changed. */
bool pt_clock_cbr(struct pt_clock *clock, uint8_t ratio);
void pt_clock_set_counting(struct pt_clock *clock, bool counting);

static inline void pt_clock_cyc(struct pt_clock *clock, uint64_t cycles)
{
	clock->has_cyc = true;
	clock->cycles_since_coarse += cycles;
	if (!clock->precise)
		return;

	clock->cycles += clock->counting ? cycles : 0;
	clock->cycles_since_base += cycles;
	/* In floating point throughout, to round as perf does. */
	double time = (double)clock->cycle_base +
		      (double)clock->cycles_since_base * clock->ticks_per_cycle;
	if (clock->cycle_base && time < 0x1p64)
		clock->now = max_u64(clock->now, (uint64_t)time);
}

/* In ticks, or 0 if unknown. */
uint64_t pt_clock_mtc_period(const struct pt_clock *clock);
/* The time by the nominal frequency, which does not depend on `precise`. */
uint64_t pt_clock_rough(const struct pt_clock *clock);
/* perf's guess at how long @instructions take. */
uint64_t pt_clock_guess(const struct pt_clock *clock, uint64_t instructions);

/* The time in the first TSC or MTC of the @size bytes at @ahead, or 0. *@restarted says that it is
 * a TSC sent because tracing was switched on again. */
uint64_t pt_clock_peek(const struct pt_clock *clock, const uint8_t *ahead, size_t size,
		       bool *restarted);

#endif
