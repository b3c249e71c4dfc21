/* Writes rows as CSV, after a line with the names of the columns. Absent values are empty. */
#ifndef BASE_CSV_H
#define BASE_CSV_H

#include "base/output.h"
#include "base/row.h"

/* All zero is one that can only be closed. */
struct csv {
	const struct column *columns;
	size_t count;
	struct output *output;
	struct text lines;
	struct csv_last_text *last_texts; /* by column */
};

/* @columns and @output are borrowed. */
int csv_open(struct csv *csv, const struct column *columns, size_t count, struct output *output,
	     struct hind_error *err);
void csv_close(struct csv *csv);

int csv_add_row(struct csv *csv, const struct datum *values, struct hind_error *err);
int csv_finish(struct csv *csv, struct hind_error *err);

#endif
