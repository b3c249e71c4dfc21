/* The longest slices that fit in a file, picked in one pass. Those that still have a chance wait in
 * memory, in about a third of their size in the file. */
#ifndef EXPORT_PERFETTO_LONGEST_SLICES_H
#define EXPORT_PERFETTO_LONGEST_SLICES_H

#include <stdatomic.h>

#include "export/perfetto/order.h"

/* A bin is under 0.1% wide, and has a single length up to 2 microseconds. */
enum { SLICE_PRECISION = 10, SLICE_BINS = (65 - SLICE_PRECISION) << SLICE_PRECISION };

struct bin_cost {
	uint64_t bytes, calls;
	uint64_t shortest, longest;
};

/* Each is stored as its difference from the one before. */
struct slice_log {
	struct text bytes;
	uint64_t count;
	struct slice last;
};

/* The caller sets the first two, and leaves the rest zero. */
struct longest_slices {
	uint64_t room;
	_Atomic uint64_t shortest; /* what is shorter has no chance; it rises */

	struct bin_cost *costs; /* by bin; those under `least_bin` are not whole */
	uint64_t least_bin;
	uint64_t bytes, calls; /* of the bins from there up */
	struct slice_log log;
};

/* For one that is not under `shortest`, and takes @bytes. False when out of memory. */
MUST_USE bool longest_slices_offer(struct longest_slices *slices, uint64_t track,
				   const struct slice *slice, uint64_t bytes);
void longest_slices_free(struct longest_slices *slices);

/* All zero is at the first. */
struct slice_reader {
	size_t offset;
	uint64_t track;
	struct slice slice;
};

/* In the order in which they came. Some may be under `shortest`. False at the end. */
bool longest_slices_next(const struct longest_slices *slices, struct slice_reader *reader);

#endif
