/* The simulated kernel, which moves threads over CPUs and starts and stops their tracing. */
#ifndef PTGEN_SCHEDULER_H
#define PTGEN_SCHEDULER_H

#include "flow.h"
#include "packets.h"

enum { KERNEL_TICKS = 2500, MAX_SIGNAL_NESTING = 16 };

struct guest_thread {
	int tid, last_system_call;
	bool has_exited;
	uint64_t now, slice_end;
	struct trace_unit *unit;     /* that it is running on, or NULL */
	struct trace_unit *own_unit; /* with --per-thread */

	/* A block is retired, from the instruction @first on, once its successor is known. */
	int pending, first;		     /* -1 for no block */
	int interrupted[MAX_SIGNAL_NESTING]; /* the blocks that signals cut short, or -1 */
	unsigned nesting;

	struct ground_truth truth;
	uint64_t system_calls, interrupts, signals, overflows;
	FILE *branch_list;
};

void start_cpus(void);
/* Threads are numbered from 0, and start when first named. */
struct guest_thread *thread_of(uint32_t number);
/* Gives the thread a unit, or another one if its slice is over. */
void schedule(struct guest_thread *thread);
void interrupt(struct guest_thread *thread, uint64_t ip);
/* What the kernel does when the buffer passes its watermark. */
void restart_tracing(struct guest_thread *thread);
void finish_system_call(struct guest_thread *thread, int number);
void map_code(struct guest_thread *thread, const struct logged_map *map);
/* Ends the threads that are left, and writes every file. */
void shut_down(void);

#endif
