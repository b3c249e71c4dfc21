/* A kernel with tracing hardware, which replays a recording through the rings: first its sideband,
 * then its trace. It keeps the kernel's rules, and fails the test if the recorder does not. */
#ifndef TESTS_SUPPORT_SIMULATED_KERNEL_H
#define TESTS_SUPPORT_SIMULATED_KERNEL_H

#include "record/kernel.h"

struct simulation {
	const char *source; /* a scratch file with PT or SPE */
	uint64_t seed;
	uint64_t burst; /* the most bytes of trace that come between two rounds */
	/* Runs on a thread of its own, beside the reader. */
	bool races;
	/* Does not wait for room: it cuts the trace short, and disables the event. */
	bool truncates;
	unsigned snapshot_interval; /* SIGUSR2 comes once in so many rounds */
};

struct simulation_outcome {
	unsigned wraps, truncations;
	bool overwrote; /* the AUX rings were mapped read-only */
};

/* Also gives the fake intel_pt PMU the source's clock ratios. The kernel's tasks end when it has
 * replayed everything. */
const struct kernel *simulation_begin(struct simulation simulation);
struct simulation_outcome simulation_end(void);

#endif
