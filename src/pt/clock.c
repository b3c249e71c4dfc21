#include "pt/clock.h"

/* A measured cycle that is this much longer than the ratio says means that the core slept. */
#define SLOWEST_CYCLE 1.25

static uint64_t crystal_to_tsc(const struct pt_clock_rates *rates, uint64_t ticks)
{
	uint64_t whole = ticks / rates->crystal_ticks, part = ticks % rates->crystal_ticks;
	return whole * rates->tsc_ticks +
	       (part ? part * rates->tsc_ticks / rates->crystal_ticks : 0);
}

static double nominal_ticks_per_cycle(const struct pt_clock *clock)
{
	return clock->ratio ? (double)clock->nominal_ratio / clock->ratio : 0;
}

static void set_coarse(struct pt_clock *clock, uint64_t time)
{
	clock->coarse = max_u64(clock->coarse, time);
	clock->now = max_u64(clock->now, time);
	clock->cycles_since_coarse = 0;
}

static void restart_cycles(struct pt_clock *clock)
{
	clock->cycle_base = clock->now;
	clock->cycles_since_base = 0;
	if (!clock->calibrated)
		clock->ticks_per_cycle = nominal_ticks_per_cycle(clock);
}

static void restart_count(struct pt_clock *clock)
{
	clock->count_base_time = clock->now;
	clock->count_base_cycles = clock->cycles;
}

static void count_by_time(struct pt_clock *clock)
{
	if (!clock->precise || clock->has_cyc || !clock->counting || !clock->nominal_ratio)
		return;
	double cycles_per_tick = clock->ratio / (double)clock->nominal_ratio;
	double cycles = (double)(clock->now - clock->count_base_time) * cycles_per_tick +
			(double)clock->count_base_cycles;
	if (cycles < 0x1p64)
		clock->cycles = max_u64(clock->cycles, (uint64_t)cycles);
}

/* The time nearest to the last one that has these low 56 bits. */
static uint64_t whole_tsc(const struct pt_clock *clock, uint64_t payload)
{
	if (!clock->last_tsc)
		return payload;
	int64_t distance = (int64_t)((payload - clock->last_tsc) << 8) >> 8;
	bool below_zero = distance < 0 && -(uint64_t)distance > clock->last_tsc;
	return below_zero ? payload : clock->last_tsc + distance;
}

static uint64_t plausible_tsc(const struct pt_clock *clock, uint64_t payload)
{
	uint64_t time = whole_tsc(clock, payload);
	bool is_wild = clock->bounds.latest && time > clock->bounds.latest;
	return is_wild ? max_u64(clock->now, clock->bounds.earliest) : time;
}

bool pt_clock_tsc(struct pt_clock *clock, uint64_t payload, bool after_cyc)
{
	bool first = !clock->now;
	uint64_t before = clock->last_tsc;

	clock->last_tsc = plausible_tsc(clock, payload);
	clock->known_mtc_bits = 0;
	set_coarse(clock, clock->last_tsc);
	if (first)
		restart_count(clock);
	if (after_cyc) {
		clock->calibrated = false;
		restart_cycles(clock);
	}
	return !first && clock->last_tsc < before;
}

void pt_clock_tma(struct pt_clock *clock, const struct pt_packet *tma, bool in_psb)
{
	unsigned shift = clock->rates.mtc_shift;
	if (!clock->rates.crystal_ticks)
		return;

	if (clock->counting && !in_psb)
		restart_count(clock);
	else
		count_by_time(clock);

	uint64_t since_mtc = tma->payload & ((1U << shift) - 1);
	clock->crystal_base =
		clock->last_tsc - tma->extra - crystal_to_tsc(&clock->rates, since_mtc);
	clock->crystal_ticks = 0;
	clock->last_mtc = tma->payload >> shift;
	/* A TMA has 16 bits of the crystal clock, and an MTC with a long period has higher ones. */
	clock->known_mtc_bits = 0xffff >> shift;
}

static uint64_t crystal_ticks_at(const struct pt_clock *clock, uint8_t mtc)
{
	uint64_t periods = ((mtc - clock->last_mtc - 1U) & clock->known_mtc_bits) + 1ULL;
	return clock->crystal_ticks + (periods << clock->rates.mtc_shift);
}

static uint64_t time_at(const struct pt_clock *clock, uint64_t crystal_ticks)
{
	return clock->crystal_base + crystal_to_tsc(&clock->rates, crystal_ticks);
}

static uint64_t advance_crystal(struct pt_clock *clock, uint8_t mtc)
{
	clock->crystal_ticks = crystal_ticks_at(clock, mtc);
	clock->last_mtc = mtc;
	clock->known_mtc_bits = UINT8_MAX;
	return time_at(clock, clock->crystal_ticks);
}

/* After these, cycles and time may have gone at different rates. */
static bool spoils_calibration(const struct pt_clock *clock, const struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_CBR:
		return (uint8_t)packet->payload != clock->ratio;
	case PT_TSC:
	case PT_TMA:
	case PT_TIP_PGD:
	case PT_TRACESTOP:
	case PT_EXSTOP:
	case PT_MWAIT:
	case PT_PWRE:
	case PT_PWRX:
	case PT_OVF:
		return true;
	default:
		return false;
	}
}

/* Counts the cycles up to the next MTC that has a CYC of its own, to learn their true length. */
static void calibrate(struct pt_clock *clock, const uint8_t *at, size_t size)
{
	const uint8_t *end = at + size;
	struct pt_clock later = *clock;
	uint64_t cycles = 0, time = 0;
	uint8_t item_size = 0;

	for (bool after_cyc = false; !time;) {
		/* Nearly all packets here are a short TNT or a short CYC. */
		for (; at < end && !item_size && *at != 2 && (!(*at & 1) || (*at & 7) == 3); at++) {
			cycles += *at & 1 ? *at >> 3 : 0;
			after_cyc = *at ? *at & 1 : after_cyc;
		}

		struct pt_packet packet;
		if (pt_packet_parse(at, end - at, &item_size, &packet) != PT_PARSED ||
		    spoils_calibration(clock, &packet))
			return;
		at += packet.size;
		if (packet.type == PT_CYC) {
			cycles += packet.payload;
		} else if (packet.type == PT_MTC) {
			uint64_t mtc_time = advance_crystal(&later, packet.payload);
			if (mtc_time < clock->now)
				return;
			time = after_cyc ? mtc_time : 0;
		}
		after_cyc = packet.type == PT_CYC || (after_cyc && packet.type == PT_PAD);
	}
	if (!cycles)
		return;

	double measured = (double)(time - clock->now) / (double)cycles;
	if (clock->ratio && measured / nominal_ticks_per_cycle(clock) > SLOWEST_CYCLE)
		return;
	clock->ticks_per_cycle = measured;
	clock->calibrated = true;
}

bool pt_clock_mtc(struct pt_clock *clock, uint8_t payload, bool after_cyc, const uint8_t *ahead,
		  size_t size)
{
	if (!clock->known_mtc_bits)
		return false;
	set_coarse(clock, advance_crystal(clock, payload));
	count_by_time(clock);
	if (after_cyc && clock->precise) {
		clock->calibrated = false;
		restart_cycles(clock);
		calibrate(clock, ahead, size);
	}
	return true;
}

bool pt_clock_cbr(struct pt_clock *clock, uint8_t ratio)
{
	if (ratio == clock->ratio)
		return false;
	clock->ratio = ratio;
	restart_cycles(clock);
	restart_count(clock);
	return true;
}

void pt_clock_set_counting(struct pt_clock *clock, bool counting)
{
	if (counting && !clock->counting)
		restart_count(clock);
	clock->counting = counting;
}

static uint64_t cycles_to_ticks(const struct pt_clock *clock, uint64_t cycles)
{
	bool known = clock->ratio && clock->nominal_ratio;
	return known ? cycles * clock->nominal_ratio / clock->ratio : cycles;
}

uint64_t pt_clock_mtc_period(const struct pt_clock *clock)
{
	return clock->known_mtc_bits ? crystal_to_tsc(&clock->rates, 1ULL << clock->rates.mtc_shift)
				     : 0;
}

uint64_t pt_clock_rough(const struct pt_clock *clock)
{
	return clock->coarse + cycles_to_ticks(clock, clock->cycles_since_coarse);
}

uint64_t pt_clock_guess(const struct pt_clock *clock, uint64_t instructions)
{
	return cycles_to_ticks(clock, 2 * instructions);
}

uint64_t pt_clock_peek(const struct pt_clock *clock, const uint8_t *ahead, size_t size,
		       bool *restarted)
{
	struct pt_packet packet;
	uint8_t item_size = 0;
	bool enabled = true;

	*restarted = false;
	for (size_t at = 0;
	     pt_packet_parse(ahead + at, size - at, &item_size, &packet) == PT_PARSED;
	     at += packet.size) {
		if (packet.type == PT_TIP_PGD || packet.type == PT_TIP_PGE)
			enabled = packet.type == PT_TIP_PGE;
		if (packet.type == PT_MTC && clock->known_mtc_bits)
			return time_at(clock, crystal_ticks_at(clock, packet.payload));
		if (packet.type == PT_TSC) {
			*restarted = !enabled;
			return plausible_tsc(clock, packet.payload);
		}
	}
	return 0;
}
