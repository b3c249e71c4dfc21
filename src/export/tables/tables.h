/* A recording as a table, in CSV or Parquet. A table is one file that defines a struct table_kind,
 * and one line in tables.c. docs/tables.md lists the columns, which are never renamed or removed.
 */
#ifndef EXPORT_TABLES_TABLES_H
#define EXPORT_TABLES_TABLES_H

#include "base/row.h"
#include "export/exporter.h"

struct table_writer;

struct table_kind {
	const char *name;
	/* Calls table_begin() once, and then table_add_row() for each row. */
	int (*fill)(struct export_job *job, struct table_writer *writer, struct hind_error *err);
};

extern const struct table_kind spe_table, samples_table, branches_table, calls_table;

/* The writer keeps a copy of @columns. */
int table_begin(struct table_writer *writer, const struct column *columns, size_t count,
		struct hind_error *err);
/* @values has one for each column. */
int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err);

#endif
