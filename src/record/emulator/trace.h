/* The emulator's perf.data: its made-up processor, its sideband, and a trace for each thread. */
#ifndef RECORD_EMULATOR_TRACE_H
#define RECORD_EMULATOR_TRACE_H

#include "perfdata/writer.h"
#include "pt/encoder.h"
#include "record/destination.h"
#include "record/emulator/emulate.h"
#include "record/emulator/syscalls.h"

/* The virtual processor runs one instruction a tick. */
enum { TICKS_PER_NS = 4 };

/* One thread's packets. */
struct thread_trace {
	struct pt_encoder encoder;
	int32_t pid, tid;
	int32_t index;	 /* among those in the file; -1 until it is written */
	uint64_t offset; /* of `encoder.out`, in all the thread's packets */
};

struct trace_file {
	struct destination destination;
	struct perf_writer *writer;
	struct emulated_events events;
	uint64_t snapshot_size;
	int32_t trace_count;
	uint64_t trace_size;

	/* The threads that have ended since the last snapshot, oldest first from `first_ended`. */
	VEC(struct thread_trace) ended;
	size_t first_ended;
	uint64_t ended_size;
	bool out_of_memory;
};

/* Starts the file under a temporary name. Needs trace_file_close() after a failure too. */
int trace_file_open(struct trace_file *file, const struct emulate_options *options,
		    struct hind_error *err);
int trace_file_check(const struct trace_file *file, struct hind_error *err);
void trace_file_close(struct trace_file *file);

/* For a sideband record about a thread at @tsc. */
struct perf_origin trace_file_origin(const struct trace_file *file, int32_t pid, int32_t tid,
				     uint64_t tsc);

void thread_trace_begin(struct trace_file *file, struct thread_trace *trace, int32_t pid,
			int32_t tid, uint64_t tsc);
/* Keeps the trace's memory bounded: writes it out or, between snapshots, drops the oldest. */
void thread_trace_bound(struct trace_file *file, struct thread_trace *trace);
/* Writes what it holds. For a snapshot, tracing must be disabled. */
void thread_trace_write(struct trace_file *file, struct thread_trace *trace);
/* Takes over the trace of a thread that has ended, and writes it now or with the next snapshot. */
void thread_trace_end(struct trace_file *file, struct thread_trace *trace);
void trace_file_write_ended(struct trace_file *file);

#endif
