/* What a thread did last: the return addresses of its open calls, and its latest branches. These
 * are perf's simple rules, for call chains on samples. src/stacks has the exact ones. */
#ifndef SAMPLES_SYNTH_THREAD_STACK_H
#define SAMPLES_SYNTH_THREAD_STACK_H

#include "base/table.h"
#include "flow/slice.h"
#include "perfdata/format.h"

struct thread_stack;

/* The caller sets the first three, and leaves the rest zero. */
struct thread_stacks {
	bool keeps_calls;
	uint32_t branches_kept; /* may be 0 */
	uint64_t kernel_start;

	struct table by_thread;
	bool out_of_memory;
};

void thread_stacks_free(struct thread_stacks *thread_stacks);

/* Each CPU's idle task has its own. NULL when out of memory. */
struct thread_stack *thread_stack_of(struct thread_stacks *thread_stacks,
				     const struct thread *thread, int32_t cpu);

/* Says which stream the next branches come from. A change forgets everything. */
void thread_stack_follow(struct thread_stack *stack, const void *stream);
/* @size is that of the branch instruction, or 0 if there is none. */
void thread_stack_add(struct thread_stack *stack, uint64_t from, uint64_t to, uint32_t flags,
		      unsigned size);
/* Adds the branches of the whole visits from @first up to @end. */
void thread_stack_add_visits(struct thread_stack *stack, const struct trail_slice *slice,
			     const struct run_visit *first, const struct run_visit *end);

uint32_t thread_stack_depth(const struct thread_stack *stack);

/* These fill in at most @room entries, and say how many. A chain needs room for 2. */

size_t thread_stack_chain(const struct thread_stack *stack, uint64_t ip, uint64_t *chain,
			  size_t room);
size_t thread_stack_branches(const struct thread_stack *stack, struct perf_branch *branches,
			     size_t room);

/* A recorded sample gets its time after the interrupt has run for a while. These leave out what
 * the kernel did since @ip. */

size_t thread_stack_chain_before(const struct thread_stack *stack, uint64_t ip, uint64_t *chain,
				 size_t room);
size_t thread_stack_branches_before(const struct thread_stack *stack, uint64_t ip,
				    struct perf_branch *branches, size_t room);

#endif
