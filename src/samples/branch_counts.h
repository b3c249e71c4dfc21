/* A recording's edges and ranges: exact from its PT trace, or else sampled by its branch stacks. */
#ifndef SAMPLES_BRANCH_COUNTS_H
#define SAMPLES_BRANCH_COUNTS_H

#include "decode/trace_edges.h"

/* Fills the empty @counts and sorts it. Fails if the recording has neither source. */
int branch_counts_take(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct hind_error *err, struct edge_counts *counts,
		       struct tally *tally);

#endif
