/* What the recorder knows of the processes and threads that it follows. */
#ifndef TRANSLATE_TASKS_H
#define TRANSLATE_TASKS_H

#include "base/table.h"
#include "base/thread_pool.h"
#include "record/software/code.h"
#include "translate/channel_file.h"
#include "translate/flow.h"
#include "translate/switches.h"
#include "translate/translate.h"

enum { NAME_SIZE = 256 };

struct translated_thread {
	struct translated_process *process;
	struct thread_trace trace;
	struct translated_flow flow;

	struct thread_slot *slot; /* NULL once its log is over */
	uint32_t slot_number;
	int32_t own_tid;	 /* in its own PID namespace */
	uint64_t state;		 /* the address of its struct runtime_thread */
	uint64_t position, head; /* how far its log is read, and is to be read in this round */

	bool has_ended; /* there is no more after that */
	bool is_dying;	/* its last event was a fatal signal */

	/* For the thread that runs the session to see to, before the log is read on. */
	bool has_trigger_event, wants_snapshot, is_damaged;
	struct log_event trigger_event;
	bool has_entered_trigger;
};

/* A process, or several that share their memory, with one runtime and one cache. */
struct address_space {
	struct channel_file *channel;
	struct process_slot *slot;
	uint32_t slot_number;
	uint64_t base;				    /* of the runtime */
	VEC(struct translated_process *) processes; /* the first is the owner */
	bool was_attached, has_left;
	bool is_unwanted;	  /* it was for a fork that failed */
	uint64_t detach_deadline; /* in nanoseconds, or 0 */
	bool was_stopped;	  /* by a signal, at an attempt to detach */

	struct code_space code;
	/* When each version of the code starts, from `first_version` on. An earlier one counts as
	 * that. */
	VEC(uint64_t) versions;
	uint32_t first_version;
	uint64_t program_time; /* when the program, or this copy of it, started */
	uint64_t latest_time;  /* of a sideband record, or of a thread that is gone */

	/* Of a fork whose child has not been heard from. */
	struct {
		int32_t pid, tid;
		uint64_t since; /* in nanoseconds */
	} creator;

	struct table open_calls; /* of the trigger */
	bool moves_stacks;
};

struct translated_process {
	int32_t pid, parent_pid;
	int pidfd;
	bool is_target; /* the recording ends when all of these have */
	bool has_died;
	int32_t own_pid; /* in its own PID namespace; 0 until its program has said */
	uint64_t start_time;
	uint64_t latest_time;	     /* of a sideband record or a thread that is gone */
	struct address_space *space; /* NULL while it runs untraced */
	/* The first is the leader. It stays until the process ends, and through each exec. */
	VEC(struct translated_thread *) threads;

	/* It is making an exec that we do not follow, and may be another program by now. */
	uint64_t exec_since;
	struct untraced_program *untraced_exec; /* what to say if that does not fail, or NULL */
};

/* A thread that ptrace holds for the length of an exec. */
struct held_exec {
	struct translated_process *process;
	int32_t tid;
};

struct tasks {
	const struct translate_options *options;
	struct translate_result *result;
	struct trace_file trace;
	struct recorded_code code;
	pthread_mutex_t trace_lock; /* for `trace`, while logs are read on several threads */
	int poll_fd, bell_fd; /* an epoll, in which a pidfd points to its process; an eventfd */

	VEC(struct address_space *) spaces;
	VEC(struct translated_process *) processes;
	struct table threads; /* those that have a log, by tid */
	struct table triggers_by_file;
	bool has_found_trigger;
	VEC(struct held_exec) execs;
	struct switch_rings switches;
	struct thread_pool *pool;
	bool is_ending; /* no more snapshots are taken, and no more programs followed */
};

/* For each thread that has a log. `break` does not end it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @thread is a declarator */
#define for_each_log(thread, tasks)                                                                \
	for (struct table_entry *entry_ = NULL; (entry_ = table_next(&(tasks)->threads, entry_));) \
		for (struct translated_thread *thread = entry_->pointer; thread; thread = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL when out of memory, or if there is no such slot. Takes a use of @channel. */
struct address_space *add_space(struct tasks *tasks, struct channel_file *channel, uint32_t slot,
				uint64_t base, uint64_t tsc);
/* Frees it if no process has it. With @is_reusable, none will touch its slot again. */
void release_space(struct tasks *tasks, struct address_space *space, bool is_reusable);
uint32_t latest_version(const struct address_space *space);
/* Starts a version at @tsc, or after all that has been encoded if that is later. */
MUST_USE bool start_version(struct address_space *space, uint64_t tsc);
/* UINT64_MAX for one that is yet to come. */
uint64_t version_start(const struct address_space *space, uint32_t version);

/* With its leader, which has no log yet. NULL when out of memory. */
struct translated_process *add_process(struct tasks *tasks, int32_t pid, int32_t parent_pid,
				       uint64_t tsc);
MUST_USE bool enter_space(struct translated_process *process, struct address_space *space);
/* Its logs have been read. With @is_gone, its threads cannot write to them any more. */
void leave_space(struct tasks *tasks, struct translated_process *process, bool is_gone);
void remove_process(struct tasks *tasks, struct translated_process *process);
/* Of its program, for a warning. */
void name_program(int32_t pid, char name[NAME_SIZE]);
/* The same for one that a debugger takes. A fork of @debugger is called its child, since it is
 * usually about to exec the program that is meant, and the debugger itself is still traced. */
void name_debugged(const struct translated_process *process, int32_t debugger,
		   char name[NAME_SIZE]);
/* Adds to the result's, unless it is there. */
void add_warning(struct tasks *tasks, const char *format, ...) PRINTF_LIKE(2);

/* Gives the thread a log, and makes it first unless it is the leader. NULL when out of memory. */
struct translated_thread *start_log(struct tasks *tasks, struct translated_process *process,
				    int32_t tid, uint32_t slot, uint64_t tsc);
/* Its log has been read. Any thread but the leader is freed. */
void end_log(struct tasks *tasks, struct translated_thread *thread, bool is_gone);

void tasks_free(struct tasks *tasks);

#endif
