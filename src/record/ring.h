/* The reader's side of the two rings that the kernel shares for a CPU or a thread: one of records,
 * and one of trace (AUX). */
#ifndef RECORD_RING_H
#define RECORD_RING_H

#include <linux/perf_event.h>

#include "base/text.h"
#include "perfdata/header.h"

struct ring_pair {
	struct perf_event_mmap_page *page; /* NULL while it is not mapped */
	const uint8_t *records, *trace;
	uint64_t records_size, trace_size; /* powers of two */

	/* How far the trace has been read, counted from its very start. */
	uint64_t position;
	/* For snapshots: the head at the last one, and the bytes that were just before it. */
	uint64_t last_head;
	struct text witness;
};

/* Each of these replaces the contents of @out, which may then have failed. Trace ends at
 * `position`. */

/* Takes the whole records that are new, and gives their room back. */
void ring_take_records(struct ring_pair *ring, struct text *out);
/* Copies them, and leaves them there. */
void ring_peek_records(const struct ring_pair *ring, struct text *out);
/* Takes the trace that is new, and gives its room back. */
void ring_take_trace(struct ring_pair *ring, struct text *out);
/* For a ring that is overwritten, while its events are disabled: copies up to @most of its last
 * bytes, or none if nothing is new. Only with @overlap does it repeat any of the last snapshot. */
void ring_take_snapshot(struct ring_pair *ring, uint64_t most, bool overlap, struct text *out);

/* The same, but whatever the last snapshot had, since that may be thrown away. */
void ring_take_whole_snapshot(struct ring_pair *ring, uint64_t most, struct text *out);

/* How the kernel turns the hardware's counter into time. All zero if it does not say. */
struct perf_time_conv ring_clock(const struct ring_pair *ring);

#endif
