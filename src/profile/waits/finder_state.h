/* The inside of a wait_finder, shared by the files that make it up:
 *   finder.c    its steps in order of time, and the waits of system calls
 *   switches.c  the kernel's records and samples of the scheduler */
#ifndef PROFILE_WAITS_FINDER_STATE_H
#define PROFILE_WAITS_FINDER_STATE_H

#include "base/heap.h"
#include "decode/system_calls.h"
#include "profile/waits/stacks.h"
#include "profile/waits/wakers.h"
#include "system/tracepoints.h"

struct thread_in_view {
	const struct thread *thread;
	bool is_waiting, has_exited;
	struct wait wait;

	/* From a software recorder. */
	bool is_in_call, has_made_calls;
	uint8_t call_reason;
	uint64_t call_number; /* among all calls */
	struct caller_state caller;
	uint64_t recorder_until;

	/* From samples. The first waits for the record of the same switch, and the second is a
	 * wake-up that came while the thread was still on its way off the processor. */
	struct wait sampled;
	struct wake_up early_waker;
};

enum scheduler_event { SCHEDULER_OTHER, SCHEDULER_SWITCH, SCHEDULER_WAKING, SCHEDULER_WAKEUP };

struct wait_finder {
	const struct recording *recording;
	struct wait_sources sources;
	struct syscall_roles roles;
	struct wait_stacks *stacks; /* or NULL */
	bool gives_stacks;
	struct thread_in_view **threads; /* by index; each is NULL until it is needed */
	VEC(struct wait) found;
	size_t given;
	uint64_t now; /* in real time */
	bool has_ended, failed;

	struct syscall_reader *calls;
	struct wakers wakers;
	min_heap call_ends;
	uint64_t call_count;
	uint64_t whole_from; /* before it, a snapshot lacks the calls of some threads */
	VEC(struct thread_in_view *) never_return; /* from calls that have their waits open */

	struct sample_source *records; /* or NULL */
	const struct item *next_item;  /* or NULL */
	bool has_switch_records, guesses_wakers;
	struct tracepoints *tracepoints;
	VEC(uint8_t) event_kinds; /* enum scheduler_event, by index */
	/* A tracepoint has the ids of the outermost namespace, which a sample need not have. */
	struct table by_kernel_id;
	bool has_other_ids;
	struct profile own_profile; /* these two only name the kernel's frames */
	struct call_tree own_tree;
};

/* finder.c */

/* NULL for the idle task and the unknown one, and when out of memory. */
struct thread_in_view *finder_thread(struct wait_finder *finder, const struct thread *thread);
/* Starts the wait that `wait` describes, in the thread's system call. */
void finder_block_in_call(struct wait_finder *finder, struct thread_in_view *thread);
void finder_end_wait(struct wait_finder *finder, struct thread_in_view *thread, uint64_t end,
		     unsigned flags);

/* switches.c */

int switches_open(struct wait_finder *finder, const struct wait_options *options,
		  struct hind_error *err);
/* Acts on `next_item`, and reads another. */
int switches_take_item(struct wait_finder *finder, struct hind_error *err);
/* The thread is running, or the recording ends, and no switch has ended its wait. */
void switches_end_unseen(struct wait_finder *finder, struct thread_in_view *thread, unsigned flags);

#endif
