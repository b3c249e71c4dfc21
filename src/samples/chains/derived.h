/* User-mode stacks for the samples that cannot have their own: the kernel refuses LBR on
 * tracepoints and software events. They are worked out in a pass of their own, since both ways of
 * doing it look ahead. */
#ifndef SAMPLES_CHAINS_DERIVED_H
#define SAMPLES_CHAINS_DERIVED_H

#include "base/table.h"
#include "callchain/chain.h"
#include "recording/recording.h"

/* A stack is the number of its innermost frame, and stacks share their outer frames. */
enum { EMPTY_STACK = 0 };

struct stack_frame {
	uint64_t address;
	uint32_t caller;
};

/* All zero has none. */
struct derived_stacks {
	VEC(struct stack_frame) frames; /* by number, less one */
	struct table numbers;		/* by caller and address */
	struct table by_sample;		/* by the sequence number of its record */
	bool failed;			/* for good, once an allocation has failed */
};

/* Whether the samples of this event get a derived stack. */
bool needs_derived_stack(const struct perf_attr *attr);

/* The stack with @address inside @caller. */
uint32_t derived_push(struct derived_stacks *stacks, uint32_t caller, uint64_t address);
/* Accepts EMPTY_STACK, which assigns nothing. */
void derived_assign(struct derived_stacks *stacks, uint64_t sequence, uint32_t stack);
/* Appends the frames of @stack, or the innermost and TRUNCATION_MARK. False when out of memory. */
MUST_USE bool derived_read(const struct derived_stacks *stacks, uint32_t stack,
			   chain_entries *chain);
void derived_stacks_free(struct derived_stacks *stacks);

static inline uint32_t derived_stack_of(const struct derived_stacks *stacks, uint64_t sequence)
{
	return table_number(&stacks->by_sample, sequence, 0);
}

/* Gives each sample the stack that its thread has in the PT trace, which has times. */
int derive_traced_stacks(const struct recording *recording, struct progress progress,
			 struct hind_error *err, struct derived_stacks *stacks);

/* Gives each sample that has no stack yet the calls that its thread's LBR stacks just before and
 * just after it share, if both are within @age_limit nanoseconds. */
int derive_estimated_stacks(const struct recording *recording, uint64_t age_limit,
			    struct hind_error *err, struct derived_stacks *stacks);

#endif
