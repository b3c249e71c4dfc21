/* The calls that end too long after their start to be waited for. They are few, but for deep
 * recursion, so most of a great number go to a temporary file. */
#ifndef SCRIPT_CALLS_LONG_CALLS_H
#define SCRIPT_CALLS_LONG_CALLS_H

#include "script/calls/held_call.h"

/* Some calls, by rising id. */
struct sorted_calls {
	held_calls loaded;
	size_t next;
	uint64_t position, end; /* of the rest, in the file */
};

/* All zero is an empty set. */
struct long_calls {
	uint64_t count;
	held_calls newest;
	VEC(struct sorted_calls) parts;
	size_t next_part;
	int fd; /* if `file_size` is not 0 */
	uint64_t file_size;
};

int long_calls_add(struct long_calls *calls, const struct held_call *call, struct hind_error *err);
/* After the last is added. */
int long_calls_finish(struct long_calls *calls, struct hind_error *err);
/* Takes one whose id is at most @last_id, and gives 1; or 0 if there is none. */
int long_calls_take(struct long_calls *calls, uint64_t last_id, struct hind_error *err,
		    struct held_call *out);
/* Leaves it empty. */
void long_calls_free(struct long_calls *calls);

#endif
