/* The simulated trace unit, which turns branches and the passing of time into PT packets. */
#ifndef PTGEN_PACKETS_H
#define PTGEN_PACKETS_H

#include <stdbool.h>

#include "buffer.h"
#include "truth.h"

/* The core and the TSC run at 3 GHz, and the crystal at 25 MHz. Times are ticks of the TSC. */
enum { BUS_RATIO = 30, TSC_PER_CTC = 120 };
enum { RETURN_STACK_DEPTH = 64, MAX_DEFERRED_TIPS = 8 };

/* There is one for each CPU, or with --per-thread for each thread. */
struct trace_unit {
	int index, cpu, tid;
	struct guest_thread *running;
	struct ground_truth truth;

	struct byte_buffer out;
	size_t next_psb;
	size_t announced, drained; /* how much of @out is in AUX records, and in AUXTRACE ones */

	uint64_t now, next_mtc, last_cyc, last_ip;
	bool enabled, needs_full_ip;
	uint64_t tnt, tnt_time, deferred[MAX_DEFERRED_TIPS];
	unsigned tnt_count, deferred_count;
	uint64_t returns[RETURN_STACK_DEPTH];
	unsigned return_top, return_count;
};

uint64_t ticks_per_mtc(void);

/* The kernel sets or clears TraceEn. */
void unit_start(struct trace_unit *unit);
void unit_stop(struct trace_unit *unit);
void unit_advance(struct trace_unit *unit, uint64_t ticks);
void unit_psb(struct trace_unit *unit, uint64_t ip);

/* The processor enters or leaves user mode. */
void unit_enable(struct trace_unit *unit, uint64_t ip);
void unit_disable(struct trace_unit *unit);
void unit_interrupt(struct trace_unit *unit, uint64_t ip);
/* A lost stretch ends at @ip. */
void unit_overflow(struct trace_unit *unit, uint64_t ip);

void unit_conditional(struct trace_unit *unit, bool taken);
void unit_indirect(struct trace_unit *unit, uint64_t target);
void unit_call(struct trace_unit *unit, uint64_t return_ip);
void unit_return(struct trace_unit *unit, uint64_t target);

#endif
