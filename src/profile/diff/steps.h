/* What a thread did in the code that is compared, without all that depends on timing: pauses,
 * interrupts, and where a trace was cut into blocks. Two runs that go the same way give equal
 * steps. */
#ifndef PROFILE_DIFF_STEPS_H
#define PROFILE_DIFF_STEPS_H

#include "profile/code/place.h"
#include "profile/diff/place_numbers.h"
#include "profile/diff/thread_walk.h"

enum step_kind {
	STEP_END,    /* of the thread, or of the call */
	STEP_BRANCH, /* taken or not */
	STEP_ENTRY,  /* from code that is not compared */
	STEP_SIGNAL, /* its handler starts */
	STEP_GAP,
};

struct flow_step {
	enum step_kind kind;
	uint64_t from_place, to_place; /* with the kind, these are what is compared */
	/* The branch, or else the last instruction that ran in compared code. An `ip` of 0
	 * is none. */
	struct code_place from;
	struct code_place to;
	uint8_t class; /* enum insn_class of a branch */
	bool is_taken;
	bool is_in_changed_code;
	uint64_t instructions; /* the thread's own, up to and with `from` */
	uint64_t ticks;
};

static inline bool steps_are_equal(const struct flow_step *a, const struct flow_step *b)
{
	return a->kind == b->kind && a->from_place == b->from_place && a->to_place == b->to_place;
}

/* How a thread goes on in user mode, which a signal handler puts off. */
struct continuation {
	uint64_t ip; /* 0 if it may be anywhere */
	bool after_system_call;
	bool is_in_compared_code;
	bool ends_handler; /* with its next system call */
	bool follows_stub; /* into the code that lazy stubs share */
};

/* The caller sets the first six and opens the walk, or leaves that zero for a thread that does not
 * exist. It leaves the rest zero. */
struct step_reader {
	struct place_numbers *places;
	struct function_set *functions;
	int side;
	const struct filter *filter;
	uint64_t first, end; /* a call's instructions, as in struct counters; or both 0 */
	struct thread_walk walk;

	bool holds_block; /* the walk's block has not been dealt with */
	struct flow_step last;
	bool awaits_target; /* `last` is a branch that has not been given */
	struct space space; /* at that branch */
	struct continuation next;
	VEC(struct continuation) handlers; /* what each that is running has put off */
	bool has_left_handler;		   /* the last one did not return, but jumped out */
	uint64_t interrupted_kernel;	   /* where it goes on, or 0 */
	struct code_place first_changed;   /* that ran, in code that differs between the builds */
};

void step_reader_close(struct step_reader *reader);
int step_reader_next(struct step_reader *reader, struct hind_error *err, struct flow_step *out);
/* After a STEP_SIGNAL, goes on to the step that follows its handler. If that does not return, the
 * signal stays in @step, and the result is 1. */
int step_reader_skip_handler(struct step_reader *reader, struct hind_error *err,
			     struct flow_step *step);

#endif
