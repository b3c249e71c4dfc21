/* A PT recording of a few packets over a few instructions, for what no generator makes. A tick is a
 * nanosecond. Its one thread is 7, "rare", on CPU 0. */
#ifndef TESTS_SUPPORT_RARE_TRACE_H
#define TESTS_SUPPORT_RARE_TRACE_H

#include "perfdata/sample.h"

#define RARE_POWER_EVENTS (1ULL << 4)
#define RARE_EVENT_TRACE (1ULL << 31)
#define RARE_NO_TNT (1ULL << 55)

struct rare_trace {
	const char *code;    /* assembly for _start, which is at 0x401000 */
	const char *packets; /* see support/packets.h */
	uint64_t config;     /* more bits for the PT event */
	bool pipe, traces_kernel;
	bool anonymous; /* its records have no SAMPLE_IDENTIFIER */

	/* A second event, if its sample_type is not 0. Who, when and where are added to that. */
	struct perf_attr other;
	/* One sample of it, if its time is not 0. With SAMPLE_AUX, it carries the packets. */
	struct perf_sample sample;
};

/* Writes the scratch files "rare" and "perf.data". */
void rare_trace_write(const struct rare_trace *trace);

#endif
