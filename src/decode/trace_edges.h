/* Exact counts of a PT trace's edges and ranges. */
#ifndef DECODE_TRACE_EDGES_H
#define DECODE_TRACE_EDGES_H

#include "decode/tally.h"
#include "lbr/edges.h"
#include "recording/filter.h"

/* Adds to @counts, and adds what was decoded to @tally. An interrupt is no edge, and a range goes
 * on after one if the same thread resumes there on the same CPU. */
int trace_edges_count(const struct recording *recording, const struct filter *filter,
		      struct progress progress, struct hind_error *err, struct edge_counts *counts,
		      struct tally *tally);

#endif
