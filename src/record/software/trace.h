/* A software recorder's perf.data: its made-up processor, its sideband, and a trace for each
 * thread.
 *
 * Every time here is a TSC value. Calls must take turns, but a call touches the encoder of no
 * living thread except the one that it is given, so other threads' packets can be encoded
 * meanwhile. Failures are kept for trace_file_check().
 *
 * In snapshot mode each thread keeps a window of its latest packets. The sideband is held in memory
 * too, and a snapshot writes only what its windows need. */
#ifndef RECORD_SOFTWARE_TRACE_H
#define RECORD_SOFTWARE_TRACE_H

#include "perfdata/writer.h"
#include "pt/encoder.h"
#include "record/build_ids.h"
#include "record/destination.h"
#include "record/software/code_file.h"
#include "record/software/deaths.h"
#include "record/software/recorder.h"
#include "record/software/syscalls.h"

struct software_processor {
	const char *description; /* FEATURE_CPUDESC, by which readers know the recorder */
	/* Nanoseconds are time_zero + (TSC * time_mult >> time_shift). */
	uint32_t time_mult;
	uint16_t time_shift;
	uint64_t time_zero;
	/* As in struct pt_encoder_config. */
	uint16_t tsc_per_ctc;
	uint8_t mtc_period, bus_ratio;
	bool has_switches; /* the file gets an event for trace_file_switch() */
};

/* One thread's packets. */
struct thread_trace {
	struct pt_encoder encoder;
	int32_t pid, tid;
	int32_t index;		  /* among those in the file; -1 until it is written */
	uint64_t offset;	  /* of `encoder.out`, in all the thread's packets */
	struct held_thread *held; /* in snapshot mode */
};

/* It must not move while it is open. */
struct trace_file {
	struct destination destination;
	struct perf_writer *writer;
	struct code_file code;
	struct build_ids build_ids;
	struct software_processor processor;
	struct software_events events;
	struct death_log deaths;
	const struct software_options *options;
	struct software_result *result;
	uint64_t snapshot_size;
	int32_t trace_count;
	struct snapshots *snapshots; /* these two only in snapshot mode */
	struct backlog *backlog;
	bool is_of_machine; /* see trace_file_open_for_machine() */
	bool out_of_memory;
};

/* What its records say of their CPU. */
static inline int32_t trace_file_cpu(const struct trace_file *file)
{
	return file->is_of_machine ? 0 : -1;
}

/* Starts the file under a temporary name: see destination_publish(). Needs trace_file_close() after
 * a failure too. @options and @result are borrowed. The file keeps the result's `snapshots`,
 * `samples`, `trace_size`, `code_path` and `cache_error` up to date. */
int trace_file_open(struct trace_file *file, const struct software_options *options,
		    const struct software_processor *processor, struct software_result *result,
		    struct hind_error *err);
/* The same for a folder with the one trace of a processor that runs a kernel. All its sideband is
 * written at once, in snapshot mode too. The caller gives the events their ids, adds its own, sets
 * the processor's clock, and then starts the file with that kernel's @release. */
int trace_file_open_for_machine(struct trace_file *file, const struct software_options *options,
				const struct software_processor *processor,
				struct software_result *result, struct hind_error *err);
int trace_file_start(struct trace_file *file, const char *release, struct hind_error *err);
int trace_file_check(const struct trace_file *file, struct hind_error *err);
/* Makes what has been written so far readable. */
void trace_file_flush(struct trace_file *file);
/* Writes the snapshots that are held back, completes the file, and waits for the copies into the
 * build-id cache. Every thread's trace has been ended. */
int trace_file_finish(struct trace_file *file, struct hind_error *err);
void trace_file_close(struct trace_file *file);

/* The sideband. Records may come in any order of time, but a thread's fork comes before all else
 * about it. A fork in which @tid is @pid starts a process, with its parent's mappings. */
void trace_file_fork(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     int32_t parent_tid, uint64_t tsc);
/* For a new process whose fork, dated @tsc, will be told only after its parent has gone on. Until
 * then snapshot mode keeps the mappings that it inherits. */
void trace_file_expect_fork(struct trace_file *file, int32_t parent_pid, uint64_t tsc);
void trace_file_exit(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     uint64_t tsc);
/* With @exec, the process loses its mappings. */
void trace_file_comm(struct trace_file *file, int32_t pid, int32_t tid, const char *name, bool exec,
		     uint64_t tsc);
/* With a @copy, that gives the path and the offset. Recorders use code_record_change(). */
void trace_file_mmap(struct trace_file *file, int32_t pid, const struct perf_mmap *map,
		     struct page_copy *copy, uint64_t tsc);
/* Recorders use code_record_marker(). */
void trace_file_marker(struct trace_file *file, int32_t pid, const struct perf_mmap *map,
		       uint64_t tsc);
/* No record says this, but snapshots need not keep what is gone. Recorders use code_unmap(). */
void trace_file_munmap(struct trace_file *file, int32_t pid, uint64_t start, uint64_t size,
		       uint64_t tsc);
/* A sample for each tracepoint that was asked for and fires. */
void trace_file_syscall(struct trace_file *file, int32_t pid, int32_t tid,
			const struct guest_syscall *call, enum syscall_side side, uint64_t tsc);

enum switch_kind { SWITCH_IN, SWITCH_OUT, SWITCH_OUT_PREEMPTED };

/* Needs `has_switches`. */
void trace_file_switch(struct trace_file *file, int32_t pid, int32_t tid, int32_t cpu,
		       enum switch_kind kind, uint64_t tsc);

void thread_trace_begin(struct trace_file *file, struct thread_trace *trace, int32_t pid,
			int32_t tid, uint64_t tsc);
/* Call it after each batch of packets. Keeps the trace's memory bounded: writes it out or, in
 * snapshot mode, drops the oldest. Packets that come after the last call must need no code that was
 * recorded after it. */
void thread_trace_bound(struct trace_file *file, struct thread_trace *trace);
/* Promises that the thread runs no code from its last packet until @tsc. Call it now and then for a
 * thread that sleeps, or snapshot mode has to keep all the code that it might have run. */
void thread_trace_idle(struct trace_file *file, struct thread_trace *trace, uint64_t tsc);
/* Writes what it holds. Does nothing in snapshot mode. */
void thread_trace_write(struct trace_file *file, struct thread_trace *trace);
/* The same in either mode, for the trace of a machine. */
void thread_trace_write_now(struct trace_file *file, struct thread_trace *trace);
/* Takes over the trace of a thread that has ended, and writes it now or with the next snapshot. */
void thread_trace_end(struct trace_file *file, struct thread_trace *trace);

/* For this folder. *@index is the trace's among those in the file, or -1 to give it one. */
void trace_file_write_packets(struct trace_file *file, int32_t *index, struct perf_auxtrace *record,
			      const void *packets);

/* The rank of a snapshot that is written at once, together with those that are held back. It
 * empties the windows. */
#define SNAPSHOT_NOW UINT64_MAX

/* Any other snapshot is held back, and leaves the windows as they are. Only the `keep` of highest
 * @rank reach the file, in order of time and joined where they overlap. False if that many of at
 * least this rank are held: then nothing has begun. One snapshot is taken at a time, and any other
 * call may come between these three. */
bool trace_file_begin_snapshot(struct trace_file *file, uint64_t rank);
/* For each living thread. Tracing must be disabled in its encoder. */
void trace_file_add_to_snapshot(struct trace_file *file, struct thread_trace *trace);
/* After that, for a snapshot that is held back: whether the thread's trace reaches back to @tsc. */
bool thread_trace_reaches(const struct thread_trace *trace, uint64_t tsc);
/* Adds the threads that have ended. */
void trace_file_end_snapshot(struct trace_file *file);

#endif
