/* The sideband that snapshot mode holds in memory.
 *
 * Each record is in force for a period: a mapping until other code has covered all of it, a name
 * until the next one, a sample for an instant. The caller says in which periods it needs which
 * threads, and then has the records that meet those written, or the others dropped.
 *
 * A new thread gets a record of its name, and a new process records of the mappings that it
 * inherits, so that neither needs its ancestors. */
#ifndef RECORD_SOFTWARE_BACKLOG_H
#define RECORD_SOFTWARE_BACKLOG_H

#include "base/table.h"
#include "record/software/mappings.h"
#include "record/software/periods.h"
#include "record/software/sideband.h"

struct held_record {
	struct sideband sideband; /* a mapping owns its path, and a reference to its page */
	uint64_t until;
	uint64_t serial;    /* rises within a list */
	uint64_t uncovered; /* bytes of a mapping */
	bool is_written;
};

typedef VEC(struct held_record) held_list;

struct held_process {
	int32_t pid;
	struct held_thread *leader;
	held_list records; /* mappings and execs */
	/* What is mapped now, with a record's serial as the origin. A saved page does not end the
	 * mapping of the file below it, which still has its names. */
	mapping_list files, pages;
	uint64_t newest;	/* the time of its latest record or packet */
	uint64_t newest_before; /* the same, at the last drop */
	period_list needed;
};

struct held_thread {
	int32_t tid;
	uint64_t serial;
	struct held_process *process;
	held_list identity; /* its fork, names, start of trace and exit */
	held_list events;   /* samples and switches */
	period_list needed;
	bool has_begun, is_tracing, has_exited, is_in_file;

	/* Of its window, while it is tracing. */
	period_list active;  /* when it ran code or had an event */
	uint64_t next_from;  /* packets yet to come are dated no earlier */
	bool is_next_forced; /* nobody promised that; earlier packets will be dropped */
	uint64_t valid_from; /* packets before a PSB this late lack their sideband; or 0 */
	uint64_t noted_size; /* of all its packets, when `active` was last extended */
	uint64_t noted_drops;
	uint64_t batch_serial; /* of the latest record, at its last batch of packets */

	int32_t index;	       /* of its trace in the file, or -1 */
	uint64_t written_size; /* the offset, in all its packets, of the end of those in the file */
};

enum { MOST_EXPECTED_FORKS = 256 };

/* Set `file`, which is told of a lack of memory. */
struct backlog {
	struct trace_file *file;
	VEC(struct held_process *) processes;
	VEC(struct held_thread *) threads;
	struct table process_by_pid, thread_by_tid; /* the latest with each id */
	struct expected_fork {
		struct held_process *parent;
		uint64_t tsc, last_serial;
	} forks[MOST_EXPECTED_FORKS];
	size_t next_fork;
	uint64_t serials, newest, drops;
	uint64_t size; /* in bytes, roughly */
};

void backlog_add(struct backlog *backlog, const struct sideband *record);
void backlog_expect_fork(struct backlog *backlog, int32_t parent_pid, uint64_t tsc);
void backlog_unmap(struct backlog *backlog, int32_t pid, uint64_t start, uint64_t end,
		   uint64_t tsc);
/* Takes a RECORD_ITRACE_START. NULL when out of memory. The thread stays until `is_tracing` has
 * been cleared and a drop does not need it. */
struct held_thread *backlog_begin_trace(struct backlog *backlog, const struct sideband *record);
void backlog_note_activity(struct backlog *backlog, struct held_thread *thread,
			   struct period period);

/* Needs the code of @thread's process in these @periods from @from on, and its own records from the
 * first of those to the last. */
void backlog_need(struct backlog *backlog, struct held_thread *thread, const period_list *periods,
		  uint64_t from);

/* Each of these forgets the needs. */
void backlog_write_needed(struct backlog *backlog);
/* The `size` that backlog_drop_unneeded() would leave. */
uint64_t backlog_measure_needed(struct backlog *backlog);
/* Also keeps what is in force in a living process. */
void backlog_drop_unneeded(struct backlog *backlog);

void backlog_free(struct backlog *backlog);

#endif
