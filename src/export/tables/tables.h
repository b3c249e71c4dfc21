/* A recording as a table, in CSV or Parquet. A table is one file that defines a struct table_kind,
 * and one line in tables.c. docs/tables.md lists the columns, which are never renamed
 * or removed. */
#ifndef EXPORT_TABLES_TABLES_H
#define EXPORT_TABLES_TABLES_H

#include "base/row.h"
#include "export/exporter.h"

struct table_writer;

enum { MOST_TABLE_COLUMNS = 64 };

struct table_kind {
	const char *name;
	unsigned takes; /* enum export_takes */
	/* Fills in all the columns that it can have, and gives how many. */
	size_t (*list_columns)(struct column *out);
	/* Calls table_begin() once, and then table_add_row() for each row. */
	int (*fill)(struct export_job *job, struct table_writer *writer, struct hind_error *err);
};

extern const struct table_kind spe_table, samples_table, branches_table, calls_table, edges_table;

/* Where a table's rows go in place of a file, and which of them. */
struct table_sink {
	/* @values is for the first @count columns, and the others are absent. */
	int (*add_row)(void *context, const struct datum *values, size_t count,
		       struct hind_error *err);
	void *context;
	uint64_t slice, slices; /* from 0, of at least 1 */

	/* For calls: a profile with checkpoints, which has settled the stacks. */
	const struct profile *settled;
	uint64_t last_call_id;
	const struct table *functions; /* only their calls; NULL for all */
};

/* NULL if there is none. */
const struct table_kind *table_kind_named(const char *name);
int table_fill_sink(const struct table_kind *kind, struct export_job *job,
		    const struct table_sink *sink, struct hind_error *err);

/* NULL if the rows go to a file. */
const struct table_sink *table_sink_of(const struct table_writer *writer);
/* Ask once before making each row. Slices take turns at the rows, a few thousand at a time. */
bool table_wants_next_row(struct table_writer *writer);

/* The writer keeps a copy of @columns. */
int table_begin(struct table_writer *writer, const struct column *columns, size_t count,
		struct hind_error *err);
/* @values has one for each column. */
int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err);

#endif
