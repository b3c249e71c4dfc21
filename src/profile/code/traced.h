/* How often each instruction of a trace ran and for how long, and the path that each thread took
 * through them. It needs no stacks. Times are those of stacks/interpolator.h, and a wait goes to
 * the instruction at which its thread stopped. */
#ifndef PROFILE_CODE_TRACED_H
#define PROFILE_CODE_TRACED_H

#include "profile/code/cost.h"
#include "profile/groups/group.h"

/* A block of flow/block.h that outlives its store of code. */
struct counted_block {
	struct code_place place;
	uint32_t number; /* small, and unique in its count */
	uint16_t size;
	uint8_t instructions;
	uint8_t mode; /* enum code_mode */
	bool switches_stack;
	bool enters_retpoline;
	_Atomic uint64_t executions, taken;
	_Atomic uint64_t time; /* of each instruction, with RATE_FRACTION_BITS */
};

struct traced_options {
	const struct filter *filter; /* NULL accepts all */
	struct progress progress;
	struct function_set *functions;
	struct owners *owners; /* to count each apart; or NULL, as it must be with `wants` */
	/* Whose code is counted; a block that reaches into another function may come with it. It is
	 * called on any thread. With NULL, all code is counted, but with no targets and no path. */
	bool (*wants)(void *context, const struct function *function);
	void *context;
	/* A path that takes more bytes is not kept, and is decoded again if it is needed. */
	size_t path_budget;
};

struct traced_code;

/* @recording and all that @options point to must outlive the result. */
int traced_code_count(const struct recording *recording, const struct traced_options *options,
		      struct hind_error *err, struct tally *tally, struct traced_code **out);
/* Accepts NULL. */
void traced_code_destroy(struct traced_code *traced);

/* The instructions that the filter accepted, wanted or not. */
uint64_t traced_code_instructions(const struct traced_code *traced);
/* In no order. False when out of memory. */
MUST_USE bool traced_code_visit(const struct traced_code *traced,
				const struct cost_visitor *visitor);

struct path_step {
	/* NULL where any code switched stacks, as longjmp, an unwinder and a coroutine do. */
	const struct counted_block *block;
	bool taken;
};

/* A thread; but each CPU has its own idle task, and its own unknown one. */
struct path_taker {
	uint32_t number; /* from 0 */
	int32_t pid;
};

struct path_visitor {
	/* These are false when out of memory. The thread took the @count @steps, @times in
	 * a row. */
	bool (*steps)(void *context, struct path_taker taker, const struct path_step *steps,
		      size_t count, uint32_t times);
	/* Its next step need not follow on from its last. */
	bool (*lost)(void *context, struct path_taker taker);
	void *context;
};

/* Gives each thread's steps through the wanted code, in order. */
int traced_code_follow(struct traced_code *traced, const struct path_visitor *visitor,
		       struct hind_error *err);

#endif
