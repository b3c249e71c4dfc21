/* How the reports by group show a group. */
#ifndef REPORT_GROUP_COLUMNS_H
#define REPORT_GROUP_COLUMNS_H

#include "profile/groups/group.h"
#include "report/style.h"

enum { MOST_GROUP_COLUMNS = 32 };

/* Columns and the values of one row, added side by side. All zero is an empty one. */
struct row_draft {
	struct column columns[MOST_GROUP_COLUMNS + 1];
	struct datum values[MOST_GROUP_COLUMNS];
	size_t count;
	struct arena texts;
	bool failed; /* out of memory */
};

void row_draft_free(struct row_draft *draft);
void row_draft_add(struct row_draft *draft, struct column column, struct datum value);
/* A copy of @text, which it empties, for as long as the draft lives. */
struct datum row_draft_text(struct row_draft *draft, struct text *text);
/* Adds the columns of the @keys, but for function and dso. Those that are not in @known are empty.
 * Only with @titled does a table show them. */
void row_draft_add_group(struct row_draft *draft, const struct group *group, unsigned keys,
			 unsigned known, bool titled);
/* Adds the row to @grid, which gets its columns too, and starts the next. */
int row_draft_finish(struct row_draft *draft, struct grid *grid, struct hind_error *err);

/* The parts of @group that @keys name, as in "1234:gzip  libc.so.6". */
void text_group(struct text *text, const struct group *group, unsigned keys);

/* Breaks ties, by every column that says what a row is. */
int grid_sort_by_groups(struct grid *grid, struct hind_error *err);

#endif
