/* A kernel with tracing hardware, which replays a recording through the rings: first its sideband,
 * then its trace. It refuses what the kernel refuses, with the same errno. */
#ifndef TESTS_SUPPORT_SIMULATED_KERNEL_H
#define TESTS_SUPPORT_SIMULATED_KERNEL_H

#include "record/kernel.h"

struct simulation {
	const char *source; /* a scratch file with PT or SPE */
	uint64_t seed;
	uint64_t burst; /* the most bytes of trace that come between two rounds */
	/* Runs on a thread of its own, beside the reader. */
	bool races;
	/* Does not wait for room: it stops at the last free byte and disables the event. PT then
	 * resumes with a TSC and no PSB. */
	bool truncates;
	unsigned snapshot_interval; /* SIGUSR2 comes once in so many rounds */
	uint64_t lock_limit;	    /* on the bytes of all rings; 0 for none */
	/* A bit for each CPU of FAKE_SPE_TYPE, and of the type after it; 0 for all. */
	uint64_t spe_cpus[2];
	bool pt_excludes_lbr;
};

struct simulation_outcome {
	unsigned wraps, truncations;
	unsigned cut_packets; /* truncations inside a packet */
	bool overwrote;	      /* the AUX rings were mapped read-only */
};

/* Also gives the fake intel_pt PMU the source's clock ratios. The kernel's tasks end when it has
 * replayed everything. */
const struct kernel *simulation_begin(struct simulation simulation);
struct simulation_outcome simulation_end(void);

#endif
