/* What each function cost, over all its paths. */
#ifndef STACKS_FUNCTION_TOTALS_H
#define STACKS_FUNCTION_TOTALS_H

#include "stacks/tree.h"

struct function_total {
	const struct function *function;
	uint64_t calls;
	struct weight self;
	struct weight total;	   /* with its callees; recursion is counted once */
	struct pause_times paused; /* in its own code, as in struct call_tree */
};

typedef VEC(struct function_total) function_totals;

/* Totals add up over any parts of a tree, so paths can be counted and then folded away.
 *
 * Adds the nodes that are not @kept to @by_index, whose unused entries are zero. What folding moves
 * to a kept node is taken off that one's function in advance. */
int function_totals_add_folded(function_totals *by_index, const struct call_outline *outline,
			       const uint32_t *kept, struct hind_error *err);

/* Lists the functions of @tree by name, with what has been @folded, which may be NULL. */
int function_totals_list(const struct call_tree *tree, const function_totals *folded,
			 struct hind_error *err, function_totals *out);
/* The same, for a caller that has an outline. */
int function_totals_of_outline(const struct call_outline *outline, const function_totals *folded,
			       struct hind_error *err, function_totals *out);

#endif
