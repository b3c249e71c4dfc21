/* A kernel with tracing hardware, which replays a recording through the rings: first its sideband,
 * then its trace. It refuses what the kernel refuses, with the same errno.
 *
 * Each new task gets copies of the AUX events of one of the attached threads, in turn. A full ring
 * disables one event, and a request on a descriptor reaches only its event and the copies
 * of that. */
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
	/* With that: the ring of records is full at each loss, or the kernel has no record
	 * of it. */
	bool drops_records, stops_silently;
	bool faults; /* disables a ring that is overwritten once, as SPE does when it loses data */
	unsigned snapshot_interval; /* SIGUSR2 comes once in so many rounds */
	uint64_t lock_limit;	    /* on the bytes of all rings; 0 for none */
	/* A bit for each CPU of FAKE_SPE_TYPE, and of the type after it; 0 for all. */
	uint64_t spe_cpus[2];
	bool pt_excludes_lbr;
	bool is_paranoid; /* the user may not see the kernel */
};

struct simulation_outcome {
	unsigned wraps, truncations;
	unsigned cut_packets;	   /* truncations inside a packet */
	unsigned stopped_children; /* truncations that disabled an inherited event */
	unsigned filters;	   /* that were accepted */
	bool overwrote;		   /* the AUX rings were mapped read-only */
};

/* Also gives the fake intel_pt PMU the source's clock ratios. The kernel's tasks end when it has
 * replayed everything. */
const struct kernel *simulation_begin(struct simulation simulation);
struct simulation_outcome simulation_end(void);

#endif
