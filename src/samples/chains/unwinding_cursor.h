/* A recording's records in PERF_TIME_ORDER, in which samples have whole call chains in place of
 * their copied stacks. Workers read those from the file and unwind them, ahead of the reader. */
#ifndef SAMPLES_CHAINS_UNWINDING_CURSOR_H
#define SAMPLES_CHAINS_UNWINDING_CURSOR_H

#include "callchain/counts.h"
#include "perfdata/record.h"
#include "recording/recording.h"

struct unwinding_cursor;

/* Close *@out even if this fails. */
int unwinding_cursor_open(const struct recording *recording, struct hind_error *err,
			  struct unwinding_cursor **out);
/* Accepts NULL. */
void unwinding_cursor_close(struct unwinding_cursor *cursor);

/* As perf_cursor_next(). */
int unwinding_cursor_next(struct unwinding_cursor *cursor, struct hind_error *err,
			  const struct perf_record **out);
/* After the last record: adds to @out. */
void unwinding_cursor_count(const struct unwinding_cursor *cursor, struct chain_counts *out);

#endif
