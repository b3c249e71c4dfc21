/* Hindsight. Where a thread's stack is in doubt (the trace starts, or has a gap, or the code jumps
 * to another stack), the returns that follow show what was on it. A first pass notes them, and if
 * it turns out to have guessed wrong, a second pass starts from them. */
#ifndef STACKS_HINTS_H
#define STACKS_HINTS_H

#include "stacks/stack_ops.h"

/* A frame that the thread later returned to. */
struct caller {
	uint64_t ip;
	const struct function *function;
};

/* Innermost first. */
struct callers {
	const struct caller *items;
	size_t count;
};

/* One doubt. Sequences of callers are shared, as paths in a tree. */
struct hint {
	uint64_t instructions; /* of its thread, when it arose */
	uint32_t last_caller;
	bool is_set_aside;
};

/* All zero is no hint. */
struct hint_place {
	uint32_t stack, number; /* the second counts from 1 */
};

struct hint_node {
	struct caller caller;
	uint32_t before;
};

struct hint_list {
	VEC(struct hint) hints;
	struct hint_place told; /* in the first pass: the one that returns tell of */
};

/* All zero is an empty set, ready for the first pass. */
struct hints {
	bool complete; /* then it never changes, and passes on any threads may share it */
	VEC(struct hint_list) by_stack;
	VEC(struct hint_node) nodes;
	struct table nodes_by_ip;
	size_t total;
	bool failed;
};

void hints_destroy(struct hints *hints);
/* Later passes then get no answers. */
void hints_forget(struct hints *hints);
/* Ends the first pass. */
void hints_complete(struct hints *hints);

typedef VEC(struct caller) caller_list;

/* Says that @stack is in doubt, and leaves what is known in @answer. False when out of memory. */
bool hints_ask(struct hints *hints, size_t stack, uint64_t instructions, caller_list *answer);
/* Says that @stack has returned to a frame from before its last doubt. */
void hints_tell(struct hints *hints, size_t stack, struct caller caller);

/* For a coroutine that is suspended, and that will be known again when it goes on. */
struct hint_place hints_set_aside(struct hints *hints, size_t stack);
void hints_take_up(struct hints *hints, size_t stack, struct hint_place place);

#endif
