/* The stacks in which threads wait and wake. Those of a trace come from one pass, which goes only
 * as far as it has been asked. */
#ifndef PROFILE_WAITS_STACKS_H
#define PROFILE_WAITS_STACKS_H

#include "profile/profile.h"
#include "profile/waits.h"

/* A thread's time in the kernel, and the stack with which it went there. */
struct kernel_visit {
	const struct thread *thread;
	uint64_t start, end;
	uint32_t stack; /* may be NO_STACK */
	bool is_system_call;
};

struct wait_stack_options {
	/* It has the functions. If it has been through no pass yet, it gets checkpoints. */
	struct profile *profile;
	struct call_tree *tree; /* gets the stacks, and may have some already */
	bool ignores_trace;
	bool inlined;	   /* as in the profile's other passes */
	uint64_t earliest; /* that will be asked about */
	struct progress progress;
};

/* Whether stacks can be taken from it. */
bool trace_has_timed_stacks(const struct recording *recording);

int wait_stacks_open(const struct recording *recording, const struct wait_stack_options *options,
		     struct hind_error *err, struct wait_stacks **out);
/* Accepts NULL. */
void wait_stacks_close(struct wait_stacks *stacks);
/* Takes the pass to its end, and gives the functions their final names. *@left_out is how many
 * stacks there was no room for. */
int wait_stacks_finish(struct wait_stacks *stacks, struct hind_error *err, uint64_t *left_out);

static inline void wait_stacks_close_at_scope_end(struct wait_stacks **stacks)
{
	wait_stacks_close(*stacks);
}

#define AUTO_WAIT_STACKS AUTO(wait_stacks_close_at_scope_end)

bool wait_stacks_follow_trace(const struct wait_stacks *stacks);
/* Where @thread was at @time; all zero if the trace does not show that it was in the kernel. Ask in
 * order of time, or under emulation in each thread's own order. */
int wait_stacks_at(struct wait_stacks *stacks, const struct thread *thread, uint64_t time,
		   struct hind_error *err, struct kernel_visit *out);

enum { RECENT_SYSTEM_CALLS = 64 };

/* The latest system calls of all threads, up to a little after the time last asked about, in no
 * order. Unused places are all zero. They are kept from the first time that this is called. */
const struct kernel_visit *wait_stacks_recent(struct wait_stacks *stacks);

/* As sample_paths_find(). */
const struct function *const *wait_stacks_name_sample(struct wait_stacks *stacks,
						      const struct item *item, size_t *count);
/* The stack of @functions, which are innermost first. */
uint32_t wait_stacks_add(struct wait_stacks *stacks, const struct function *const *functions,
			 size_t count);
/* The reverse, for at most @room of them. Gives their number. */
size_t wait_stacks_read(const struct wait_stacks *stacks, uint32_t stack,
			const struct function **functions, size_t room);

#endif
