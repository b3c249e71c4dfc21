/* Gives functions that have one name names of their own, by adding as little as it takes. */
#ifndef STACKS_NAMESAKES_H
#define STACKS_NAMESAKES_H

#include "base/arena.h"
#include "stacks/functions.h"

struct namesake {
	struct function *function;
	const char *qualifier; /* scratch */
};

/* The origins of all in @group have the same name. Sets their names and labels, whose text goes to
 * @arena. False when out of memory. */
MUST_USE bool namesakes_tell_apart(struct namesake *group, size_t count, struct arena *arena);

#endif
