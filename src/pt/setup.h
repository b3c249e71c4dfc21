/* How a PT recording was made: what decoding has to know besides the packets. */
#ifndef PT_SETUP_H
#define PT_SETUP_H

#include "perfdata/file.h"
#include "pt/address_filter.h"
#include "pt/clock.h"
#include "pt/errata.h"

struct pt_setup {
	const struct perf_event *event; /* NULL for a raw stream */
	struct pt_clock_rates rates;
	struct perf_time_conv conversion;
	bool timeless;	     /* its times, if any, cannot be matched with the records' */
	bool has_branches;   /* else it only has events, such as PTWRITE */
	bool omits_outcomes; /* it has no TNT packets, so code cannot be followed */
	bool has_power_events, has_event_trace;
	bool reports_interrupt_flag; /* in MODE.Exec */
	bool per_cpu;		     /* each CPU had a ring, and not each thread */
	bool has_cyc;		     /* the stream may hold CYC packets */
	bool compresses_returns;     /* a return may be a TNT bit */
	bool traces_kernel;
	bool has_switches; /* the records say which thread each CPU ran */
	bool is_snapshot;
	bool is_translated, stamps_at_calls; /* see pt/pause.h */
	unsigned errata;		     /* enum pt_erratum */
	struct address_filter filter;
	uint64_t switch_ip; /* of __switch_to, if it can be matched with the records; else 0 */
};

/* From the AUXTRACE_INFO record and the PT event. */
int pt_setup_read(const struct perf_file *file, const struct system *system, struct hind_error *err,
		  struct pt_setup *out);
/* Whether `record --translate` made the recording. */
bool pt_is_translated(const struct perf_header *header);
/* What can be assumed of a stream that came with no recording. */
struct pt_setup pt_setup_raw(void);

/* Whether the trace tells the recorder's time, and time off the processor, from the rest. */
static inline bool pt_setup_times_pauses(const struct pt_setup *setup)
{
	return setup->is_translated && !setup->timeless;
}

/* The perf time of @tsc. Without a conversion, a tick counts as a nanosecond. */
static inline uint64_t pt_setup_time(const struct pt_setup *setup, uint64_t tsc)
{
	return perf_time_of_ticks(&setup->conversion, tsc);
}

/* The same as a sample shows it: 0 in a trace without times. */
static inline uint64_t pt_setup_sample_time(const struct pt_setup *setup, uint64_t tsc)
{
	return setup->timeless ? 0 : pt_setup_time(setup, tsc);
}

/* The tick at which a record with this perf time takes effect. */
uint64_t pt_setup_tsc(const struct pt_setup *setup, uint64_t time);
/* The latest perf time that has taken effect at @tsc. */
uint64_t pt_setup_time_reached(const struct pt_setup *setup, uint64_t tsc);

#endif
