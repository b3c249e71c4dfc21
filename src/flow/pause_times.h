/* The parts of a wait that a translated recording tells apart. */
#ifndef FLOW_PAUSE_TIMES_H
#define FLOW_PAUSE_TIMES_H

#include "base/core.h"

struct pause_times {
	uint64_t recorder; /* translating, and waiting on a full ring */
	uint64_t off_cpu;
};

static inline void pause_times_add(struct pause_times *sum, struct pause_times part)
{
	sum->recorder += part.recorder;
	sum->off_cpu += part.off_cpu;
}

static inline uint64_t pause_times_sum(struct pause_times times)
{
	return times.recorder + times.off_cpu;
}

#endif
