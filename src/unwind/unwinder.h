/* Makes the call chain of a sample that has a copy of its user-mode stack, as perf record
 * --call-graph dwarf takes it. */
#ifndef UNWIND_UNWINDER_H
#define UNWIND_UNWINDER_H

#include "callchain/chain.h"
#include "perfdata/perf_changes.h"

/* So that a sample with its chain fits in a record. */
enum { MOST_UNWOUND_FRAMES = 4096 };

/* For one thread at a time. */
struct unwinder;

/* Whether the samples of one of its events can be unwound. */
bool has_stacks_to_unwind(const struct perf_header *header);
/* Whether one has copied stacks that cannot be. */
bool has_foreign_stacks(const struct perf_header *header);

int unwinder_create(const struct perf_header *header, perf_changes changes, struct hind_error *err,
		    struct unwinder **out);
/* Accepts NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* If @sample has a stack to unwind, takes that off it, and points it to its whole chain, which is
 * valid until the next call. As in perf, a caller's address is that of the last byte of its call.
 * A chain that could not be followed to its end has TRUNCATION_MARK there. @layout is that of the
 * sample's process. False when out of memory. */
MUST_USE bool unwinder_complete(struct unwinder *unwinder, const struct layout *layout,
				struct perf_sample *sample);
/* Adds to @out what it has counted so far. */
void unwinder_count(const struct unwinder *unwinder, struct chain_counts *out);

#endif
