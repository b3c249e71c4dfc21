/* Which function of one profile is which of another. docs/diff.md has the rules. */
#ifndef PROFILE_DIFF_FUNCTION_PAIRS_H
#define PROFILE_DIFF_FUNCTION_PAIRS_H

#include "base/arena.h"
#include "profile/diff/file_pairs.h"
#include "stacks/function_totals.h"

struct paired_function {
	const struct function_total *total;
	const struct paired_function *next;
};

struct function_pair {
	struct function shown;	      /* only a name, a dso, and an index from 0 */
	const struct file_pair *file; /* NULL if nothing was mapped */
	/* What ran on each side: nothing, one function, or several copies of it. */
	const struct paired_function *members[SIDES];
};

/* All zero is an empty one. */
struct function_pairs {
	struct file_pairs files;
	VEC(struct function_pair *) list;
	VEC(struct function_pair *) by_function[SIDES];
	struct arena arena;
};

/* @totals must outlive @out. */
int function_pairs_make(const function_totals *const totals[SIDES], struct hind_error *err,
			struct function_pairs *out);
void function_pairs_free(struct function_pairs *pairs);

/* @function is in that side's totals. */
static inline const struct function_pair *
function_pair_of(const struct function_pairs *pairs, int side, const struct function *function)
{
	return pairs->by_function[side].items[function->index];
}

#endif
