#include "packets.h"

#include <string.h>

#include "options.h"

/* The first bytes of each packet, as a little-endian number. */
enum {
	TIP = 0x0d,
	TIP_PGE = 0x11,
	TIP_PGD = 0x01,
	FUP = 0x1d,
	TSC = 0x19,
	MTC = 0x59,
	TMA = 0x7302,
	CBR = 0x0302,
	OVF = 0xf302,
	PSBEND = 0x2302,
	LONG_TNT = 0xa302,
	MODE_64_BIT = 0x0199,
};
#define HALF_A_PSB 0x8202820282028202

/* Appends the low @size bytes of @value, which may be up to 8. */
static void put(struct trace_unit *unit, uint64_t value, unsigned size)
{
	memcpy(grow(&unit->out, 8), &value, 8);
	unit->out.size -= 8 - size;
}

/* Hardware pads so that longer packets tend not to straddle lines of 16 bytes. */
static void put_unbroken(struct trace_unit *unit, uint64_t value, unsigned size)
{
	unsigned left = 16 - unit->out.size % 16;

	if (size > left && !options.no_pad)
		put(unit, 0, left);
	put(unit, value, size);
}

static void put_cyc(struct trace_unit *unit, uint64_t time)
{
	if (!options.cyc || time <= unit->last_cyc)
		return;
	uint64_t cycles = time - unit->last_cyc;
	unit->last_cyc = time;
	put(unit, (cycles & 31) << 3 | (cycles > 31) << 2 | 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(unit, (cycles & 127) << 1 | (cycles > 127), 1);
}

static void put_ip(struct trace_unit *unit, unsigned opcode, uint64_t ip)
{
	uint64_t changed = unit->needs_full_ip ? UINT64_MAX : ip ^ unit->last_ip;
	unsigned words = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;
	uint64_t packet = ip << 8 | words << 5 | opcode;

	if (words > 1)
		put_unbroken(unit, packet, 1 + 2 * words);
	else
		put(unit, packet, 3);
	unit->last_ip = ip;
	unit->needs_full_ip = false;
}

static void flush_tnt(struct trace_unit *unit)
{
	if (!unit->tnt_count)
		return;
	uint64_t bits = 1ull << unit->tnt_count | unit->tnt;
	put_cyc(unit, unit->tnt_time);
	if (unit->tnt_count <= 6)
		put(unit, bits << 1, 1);
	else
		put(unit, bits << 16 | LONG_TNT, 8);
	for (unsigned i = 0; i < unit->deferred_count; i++)
		put_ip(unit, TIP, unit->deferred[i]);
	unit->tnt = unit->tnt_count = unit->deferred_count = 0;
}

/* This goes before any packet that is ordered and timed. */
static void catch_up(struct trace_unit *unit)
{
	flush_tnt(unit);
	put_cyc(unit, unit->now);
}

uint64_t ticks_per_mtc(void)
{
	return (uint64_t)TSC_PER_CTC << options.mtc_period;
}

static void skip_missed_mtcs(struct trace_unit *unit)
{
	uint64_t period = ticks_per_mtc();
	unit->next_mtc = options.timeless ? UINT64_MAX : (unit->now / period + 1) * period;
}

static void put_time(struct trace_unit *unit)
{
	if (!options.timeless) {
		uint64_t crystal = unit->now / TSC_PER_CTC & 0xffff, fast = unit->now % TSC_PER_CTC;
		put_cyc(unit, unit->now);
		put_unbroken(unit, unit->now << 8 | TSC, 8);
		put_unbroken(unit, fast << 40 | crystal << 16 | TMA, 7);
	}
	put(unit, BUS_RATIO << 16 | CBR, 4);
}

void unit_psb(struct trace_unit *unit, uint64_t ip)
{
	flush_tnt(unit);
	unit->next_psb = unit->out.size + options.psb;
	put(unit, HALF_A_PSB, 8);
	put(unit, HALF_A_PSB, 8);
	unit->last_ip = unit->return_count = 0;
	unit->needs_full_ip = !options.psb_zero_ip;
	put_time(unit);
	if (unit->enabled) {
		put(unit, MODE_64_BIT, 2);
		put_ip(unit, FUP, ip);
	}
	put(unit, PSBEND, 2);
}

void unit_start(struct trace_unit *unit)
{
	unit->last_cyc = unit->now;
	unit->return_count = 0;
	skip_missed_mtcs(unit);
	if (unit->out.size >= unit->next_psb)
		unit_psb(unit, 0);
	else
		put_time(unit);
	unit->needs_full_ip = true;
}

void unit_stop(struct trace_unit *unit)
{
	put(unit, 0, -unit->out.size % 8);
	unit->next_mtc = UINT64_MAX;
}

void unit_advance(struct trace_unit *unit, uint64_t ticks)
{
	for (unit->now += ticks; unit->next_mtc <= unit->now; unit->next_mtc += ticks_per_mtc()) {
		flush_tnt(unit);
		put_cyc(unit, unit->next_mtc);
		put(unit, unit->next_mtc / ticks_per_mtc() << 8 | MTC, 2);
	}
}

void unit_enable(struct trace_unit *unit, uint64_t ip)
{
	if (unit->out.size >= unit->next_psb)
		unit_psb(unit, 0);
	catch_up(unit);
	/* The mode is told once after each TraceEn or PSB. */
	if (unit->needs_full_ip || !unit->last_ip)
		put(unit, MODE_64_BIT, 2);
	put_ip(unit, TIP_PGE, ip);
	unit->enabled = true;
}

void unit_disable(struct trace_unit *unit)
{
	catch_up(unit);
	put(unit, TIP_PGD, 1);
	unit->enabled = false;
}

void unit_interrupt(struct trace_unit *unit, uint64_t ip)
{
	flush_tnt(unit);
	put_ip(unit, FUP, ip);
	unit_disable(unit);
}

void unit_overflow(struct trace_unit *unit, uint64_t ip)
{
	catch_up(unit);
	put(unit, OVF, 2);
	unit->return_count = 0;
	unit->needs_full_ip = true;
	put_ip(unit, FUP, ip);
	skip_missed_mtcs(unit);
}

void unit_conditional(struct trace_unit *unit, bool taken)
{
	if (!unit->tnt_count)
		unit->tnt_time = unit->now;
	unit->tnt = unit->tnt << 1 | taken;
	if (++unit->tnt_count == (options.long_tnt ? 47 : 6))
		flush_tnt(unit);
}

void unit_indirect(struct trace_unit *unit, uint64_t target)
{
	if (options.defer && unit->tnt_count && unit->deferred_count < MAX_DEFERRED_TIPS) {
		unit->deferred[unit->deferred_count++] = target;
		return;
	}
	catch_up(unit);
	put_ip(unit, TIP, target);
}

void unit_call(struct trace_unit *unit, uint64_t return_ip)
{
	unit->returns[++unit->return_top % RETURN_STACK_DEPTH] = return_ip;
	unit->return_count += unit->return_count < RETURN_STACK_DEPTH;
}

void unit_return(struct trace_unit *unit, uint64_t target)
{
	if (unit->return_count && !options.noretcomp) {
		unit->return_count--;
		if (unit->returns[unit->return_top-- % RETURN_STACK_DEPTH] == target) {
			unit_conditional(unit, true);
			return;
		}
		/* Decoders disagree on whether an uncompressed RET pops. To forget all older calls
		 * suits both kinds. */
		if (!options.sdm_ret)
			unit->return_count = 0;
	}
	/* The TIP of a RET is never deferred. */
	catch_up(unit);
	put_ip(unit, TIP, target);
}
