/* Snapshot mode: each thread's window, the snapshots that are held back, and the bound on the
 * sideband that these need. trace.h has the calls that take a snapshot. */
#ifndef RECORD_SOFTWARE_SNAPSHOTS_H
#define RECORD_SOFTWARE_SNAPSHOTS_H

#include "record/software/trace.h"

/* Sets the file's `snapshots` and `backlog`. */
int snapshots_open(struct trace_file *file, struct hind_error *err);
void snapshots_close(struct trace_file *file);

/* What the calls of trace.h on a thread's trace do in this mode. */
void snapshots_bound(struct trace_file *file, struct thread_trace *trace);
void snapshots_idle(struct trace_file *file, struct thread_trace *trace, uint64_t tsc);
void snapshots_end_thread(struct trace_file *file, struct thread_trace *trace);

/* Drops the sideband that no window needs, if enough has come since the last time. */
void snapshots_tidy(struct trace_file *file);
void snapshots_write_held(struct trace_file *file);

#endif
