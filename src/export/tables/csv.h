/* Writes a flat table as CSV. */
#ifndef EXPORT_TABLES_CSV_H
#define EXPORT_TABLES_CSV_H

#include "base/datum.h"
#include "base/output.h"

/* All zero is one that can only be closed. */
struct csv {
	const struct heading *headings;
	size_t count;
	struct output *output;
	struct text lines;
	struct csv_memo *memos; /* by column */
};

/* @headings and @output are borrowed. */
int csv_open(struct csv *csv, const struct heading *headings, size_t count, struct output *output,
	     struct hind_error *err);
void csv_close(struct csv *csv);

int csv_add_row(struct csv *csv, const struct datum *values, struct hind_error *err);
int csv_finish(struct csv *csv, struct hind_error *err);

#endif
