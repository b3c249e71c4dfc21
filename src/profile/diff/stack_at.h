/* The exact stack of a thread at one of its instructions, with the place of each call. */
#ifndef PROFILE_DIFF_STACK_AT_H
#define PROFILE_DIFF_STACK_AT_H

#include "profile/diff/steps.h"
#include "stacks/pass.h"

struct stack_entry {
	const struct function *function;
	struct code_place at;	/* its `ip` is 0 if its call was not seen */
	uint64_t entered_after; /* so many of the thread's instructions */
};

/* All zero is an empty one. */
struct stack_at {
	VEC(struct stack_entry) entries; /* innermost first */
	struct profile profile;		 /* owns the functions */
};

/* At the `from` of @step. */
int stack_at_find(struct walked_trace *trace, const struct thread *thread,
		  const struct flow_step *step, struct progress progress, struct hind_error *err,
		  struct stack_at *out);
void stack_at_free(struct stack_at *stack);

#endif
