/* What a trace of the control flow has and lacks, and how its ticks become times. */
#ifndef FLOW_TRAITS_H
#define FLOW_TRAITS_H

#include "perfdata/file.h"

/* A trace's times are late by up to the distance between its timing packets. */
enum { CLOCK_SLACK_NS = 20 * 1000 };

struct trace_traits {
	const struct perf_event *event; /* NULL for a raw stream */
	struct perf_time_conv conversion;
	bool timeless;	     /* its times, if any, cannot be matched with the records' */
	bool has_branches;   /* else it only has events, such as PTWRITE */
	bool omits_outcomes; /* of conditional branches, so code cannot be followed */
	bool counts_cycles;
	bool has_power_events, has_event_trace, has_ptwrite;
	bool reports_interrupt_flag;
	bool per_cpu; /* each CPU had a ring, and not each thread */
	bool traces_kernel;
	bool has_switches; /* the records say which thread each CPU ran */
	bool is_snapshot;
	bool is_translated, stamps_at_calls; /* see pt/pause.h */
	uint8_t nominal_ratio;		     /* of the core's clock to the bus's, or 0 */
	uint8_t sync_size;		     /* of the pattern at which decoding can start */
};

/* Whether the trace tells the recorder's time, and time off the processor, from the rest. */
static inline bool trace_times_pauses(const struct trace_traits *trace)
{
	return trace->is_translated && !trace->timeless;
}

/* The perf time of @tsc. Without a conversion, a tick counts as a nanosecond. */
static inline uint64_t trace_time(const struct trace_traits *trace, uint64_t tsc)
{
	return perf_time_of_ticks(&trace->conversion, tsc);
}

/* The same as a sample shows it: 0 in a trace without times. */
static inline uint64_t trace_sample_time(const struct trace_traits *trace, uint64_t tsc)
{
	return trace->timeless ? 0 : trace_time(trace, tsc);
}

/* The tick at which a record with this perf time takes effect. */
uint64_t trace_ticks(const struct trace_traits *trace, uint64_t time);
/* The latest perf time that has taken effect at @tsc. */
uint64_t trace_time_reached(const struct trace_traits *trace, uint64_t tsc);

#endif
