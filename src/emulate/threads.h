/* The threads and processes of an emulated program, and the reading of each thread's ring. */
#ifndef EMULATE_THREADS_H
#define EMULATE_THREADS_H

#include "emulate/flow.h"
#include "emulate/tasks.h"

/* A thread as it was when it asked for a new thread or process. */
struct creator {
	int32_t pid, tid;
	uint64_t time;
	char name[TASK_NAME_SIZE];
	int32_t new_tid; /* once the system call has returned */
};

struct guest_thread {
	struct ring *ring; /* NULL once the thread is gone */
	struct guest_flow flow;
	struct thread_trace trace;
	char name[TASK_NAME_SIZE];
	struct guest_syscall syscall; /* its `ip` is 0 outside one */
	struct creator as_creator;
	bool awaits_thread;
	struct thread_event signal_info; /* see deaths_follow_event() */
};

struct guest_process {
	struct ring *ring;
	int32_t pid, parent_pid;
	/* Once there is one, the first is the leader. It stays until the process ends. */
	VEC(struct guest_thread *) threads;
	struct block_list blocks;
	struct code_space code;
	trigger_addresses triggers;
	struct creator creator;	      /* of the latest task */
	VEC(struct creator) creators; /* of threads that are yet to be announced */
	uint64_t program_time;	      /* when the program, or the forked copy of it, started */
	uint64_t code_time;	      /* when code was last replaced */
	uint64_t latest_time;	      /* of a sideband record or a thread that is gone */
};

/* Also writes the COMM record. */
void guest_set_name(struct emulated_tasks *tasks, struct guest_thread *thread, const char *name,
		    bool exec);
/* Takes in what the threads of @process have reported so far. */
void guest_read_threads(struct emulated_tasks *tasks, struct guest_process *process);
/* Makes the `creator` of @process that of the task which @message announces. */
void guest_read_creator(struct emulated_tasks *tasks, struct guest_process *process,
			const struct message *message);

#endif
