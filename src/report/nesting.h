/* Puts the rows of a grid in the order of a tree. */
#ifndef REPORT_NESTING_H
#define REPORT_NESTING_H

#include "report/group_columns.h"

/* Starts a row with the columns id, parent_id and depth. @parent is the id of an earlier row, or 0.
 * Gives the id, which holds until the grid is nested. */
uint32_t row_draft_add_place(struct row_draft *draft, const struct grid *grid, uint32_t parent,
			     uint32_t depth);

/* Each row comes to be followed by its children, which keep their order. Under each outermost row,
 * only the first @most_leaves rows that have no children stay; or all, for 0. The ids then count
 * the rows from @first_id. */
int grid_nest(struct grid *grid, uint64_t most_leaves, uint64_t first_id, struct hind_error *err);

#endif
