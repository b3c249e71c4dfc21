/* One pass over a recording's records. A file can have any number of cursors, each used by one
 * thread at a time. Compressed records are given too, each followed by those it holds. */
#ifndef PERFDATA_CURSOR_H
#define PERFDATA_CURSOR_H

#include "perfdata/stretch.h"

enum perf_order {
	/* As stored. The files of a directory take turns. */
	PERF_FILE_ORDER,
	/* As perf script handles them. A record with a time waits for a FINISHED_ROUND to release
	 * it, in time order with ties as stored; any other comes at once. Two rounds wait at a
	 * time, which is everything if the recording has no rounds, and nothing if it is in order
	 * as stored. */
	PERF_TIME_ORDER,
	/* The same, but faster: a sample that is not a tracepoint's may be cut to its header, or
	 * left out if it tells of no new thread. Sequence numbers stay the same. */
	PERF_SIDEBAND_ORDER,
};

struct perf_cursor;

int perf_cursor_open(const struct perf_file *file, enum perf_order order, struct hind_error *err,
		     struct perf_cursor **out);
void perf_cursor_close(struct perf_cursor *cursor);

/* Before the first record: lets it cut samples that have copied stacks, and not read those. See
 * stretch_of_cut_sample(). */
void perf_cursor_cut_large_samples(struct perf_cursor *cursor);
/* From here on, PERF_SIDEBAND_ORDER leaves out no sample. */
void perf_cursor_skip_no_more(struct perf_cursor *cursor);

/* 1 and a record that is valid until the next call, 0 at the end, or a failure to read or to
 * allocate. Damage is no failure: see perf_file_damage(). */
int perf_cursor_next(struct perf_cursor *cursor, struct hind_error *err,
		     const struct perf_record **out);

/* If a stretch of at most @most_bytes comes next, steps over it, for another thread to read. */
bool perf_cursor_take_stretch(struct perf_cursor *cursor, uint64_t most_bytes,
			      struct perf_stretch *out);

static inline void perf_cursor_close_at_scope_end(struct perf_cursor **cursor)
{
	perf_cursor_close(*cursor);
}

#define AUTO_PERF_CURSOR AUTO(perf_cursor_close_at_scope_end)

#endif
