/* The time-stamp counter, which is the recording's one clock, and CLOCK_MONOTONIC. */
#ifndef TRANSLATE_TSC_H
#define TRANSLATE_TSC_H

#include "record/software/trace.h"

/* The unit of a processor's `bus_ratio`. */
enum { BUS_MHZ = 100 };

/* Both clocks at one moment. */
struct tsc_reading {
	uint64_t tsc, ns;
};

struct tsc_reading read_both_clocks(void);

/* Measures the counter's rate from @first until now, or until enough time has passed for that. */
struct software_processor describe_processor(struct tsc_reading first, bool stamps_calls);
/* Whether the processor says that the counter keeps its rate whatever the cores do. */
bool tsc_is_steady(void);

uint64_t ns_of_ticks(const struct software_processor *processor, uint64_t ticks);
/* For a moment near @anchor, so that an error in the rate does not matter. */
uint64_t tsc_at(const struct software_processor *processor, struct tsc_reading anchor, uint64_t ns);

#endif
