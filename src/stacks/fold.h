/* Making a tree smaller, by folding paths into their parents. A folded path's weight becomes part
 * of its parent's own, so the total of every path that stays is unchanged.
 *
 * `kept` is by node, and not 0 for those that are to stay. */
#ifndef STACKS_FOLD_H
#define STACKS_FOLD_H

#include "stacks/tree.h"

/* Marks the heaviest paths, by call_tree_share(), whose @costs add up to no more than @budget. With
 * no costs each is 1. False when out of memory. */
MUST_USE bool call_tree_keep_heaviest(const struct call_tree *tree, const uint64_t *costs,
				      uint64_t budget, uint32_t *kept);
/* Marks what the marked ones hang from, and the outermost frames, which have nowhere to go. */
void call_tree_keep_parents(const struct call_tree *tree, uint32_t *kept);
/* After that. It leaves in @kept the new number of each node, or of the one that it went into. */
void call_tree_fold(struct call_tree *tree, uint32_t *kept);

#endif
