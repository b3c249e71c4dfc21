/* What a recording adds up to, by event, by thread and over all call paths. */
#ifndef PROFILE_TOTALS_H
#define PROFILE_TOTALS_H

#include "decode/tally.h"
#include "stacks/tree.h"

struct spe_counts {
	uint64_t records, loads, stores, branches;
	uint64_t first_time, last_time; /* 0 without timestamps */
};

/* All zero is an empty one. */
struct sample_counts {
	VEC(uint64_t) by_event, by_thread; /* by index; these may be short */
	uint64_t total;
	uint64_t first_time, last_time; /* of the recorded ones; 0 without times */
	struct spe_counts spe;
};

int sample_counts_read(const struct recording *recording, struct hind_error *err,
		       struct sample_counts *out);
/* Reads the whole trace. Each record counts as a sample of its thread. */
int sample_counts_add_spe(const struct recording *recording, struct progress progress,
			  struct hind_error *err, struct tally *tally,
			  struct sample_counts *counts);
void sample_counts_free(struct sample_counts *counts);

struct thread_total {
	const struct thread *thread;
	const char *comm; /* its last */
	uint64_t instructions, branches, samples;
};

typedef VEC(struct thread_total) thread_totals;

/* The threads that ran or were sampled, by pid and tid. False when out of memory. */
bool thread_totals_list(const struct recording *recording, const struct tally *tally,
			const struct sample_counts *samples, thread_totals *out);

struct tree_totals {
	struct weight weight;
	uint64_t calls;
	struct pause_times paused;
};

struct tree_totals tree_totals_of(const struct call_tree *tree);

#endif
