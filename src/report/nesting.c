#include "report/nesting.h"

enum { COLUMN_ID, COLUMN_PARENT };

uint32_t row_draft_add_place(struct row_draft *draft, const struct grid *grid, uint32_t parent,
			     uint32_t depth)
{
	uint32_t id = grid_row_count(grid) + 1;

	row_draft_add(draft, (struct column){ .name = "id", .type = DATUM_UNSIGNED },
		      datum_number(id));
	row_draft_add(draft, (struct column){ .name = "parent_id", .type = DATUM_UNSIGNED },
		      datum_number(parent));
	row_draft_add(draft, (struct column){ .name = "depth", .type = DATUM_UNSIGNED },
		      datum_number(depth));
	return id;
}

struct nested_row {
	struct datum *values;
	uint32_t parent, first_child, next_sibling;
	uint64_t new_id;
};

/* The row after @id and all that is under it, or 0. */
static uint32_t row_after(const struct nested_row *rows, uint32_t id)
{
	while (id && !rows[id].next_sibling)
		id = rows[id].parent;
	return rows[id].next_sibling;
}

int grid_nest(struct grid *grid, uint64_t most_leaves, uint64_t first_id, struct hind_error *err)
{
	AUTO_FREE struct nested_row *rows = calloc(grid_row_count(grid) + 1, sizeof(*rows));
	if (!rows)
		return fail_memory(err);
	for (size_t left = grid_row_count(grid); left; left--) {
		struct datum *values = (struct datum *)grid->rows.items[left - 1].values;
		uint32_t id = values[COLUMN_ID].number, parent = values[COLUMN_PARENT].number;
		rows[id].values = values;
		rows[id].parent = parent;
		rows[id].next_sibling = rows[parent].first_child;
		rows[parent].first_child = id;
	}

	uint64_t leaves = 0;
	grid->rows.count = 0;
	for (uint32_t id = rows->first_child, outermost = 0; id;) {
		struct nested_row *row = &rows[id];
		row->new_id = first_id + grid->rows.count;
		row->values[COLUMN_ID].number = row->new_id;
		row->values[COLUMN_PARENT].number = rows[row->parent].new_id;
		grid->rows.items[grid->rows.count++].values = row->values;

		if (!row->parent) {
			outermost = id;
			leaves = 0;
		}
		if (row->first_child)
			id = row->first_child;
		else
			id = row_after(rows, ++leaves == most_leaves ? outermost : id);
	}
	return 0;
}
