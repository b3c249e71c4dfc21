/* A recording as a table, in CSV or Parquet. A table is one file that defines a struct table_kind,
 * and one line in tables.c. docs/tables.md lists the columns, which are never renamed or removed.
 */
#ifndef EXPORT_TABLES_TABLES_H
#define EXPORT_TABLES_TABLES_H

#include "base/datum.h"
#include "base/output.h"
#include "stacks/profile.h"
#include "stream/chains.h"
#include "stream/filter.h"
#include "stream/itrace.h"
#include "stream/tally.h"

enum table_format { TABLE_CSV, TABLE_PARQUET };

/* All but the letters are required. */
struct table_job {
	const struct recording *recording;
	const struct filter *filter;
	struct chain_options chains;
	const char *itrace; /* the letters of --itrace, or NULL */
	struct progress progress;
	struct tally *tally; /* gets what was decoded */
	enum stack_rules rules;
	enum table_format format;
	struct output *output;
};

struct table_writer;

struct table_kind {
	const char *name;
	/* Calls table_begin() once, and then table_add_row() for each row. */
	int (*fill)(const struct table_job *job, struct table_writer *writer,
		    struct hind_error *err);
};

extern const struct table_kind spe_table, samples_table, branches_table, calls_table;

/* The writer keeps a copy of @headings. */
int table_begin(struct table_writer *writer, const struct heading *headings, size_t count,
		struct hind_error *err);
/* @values has one for each heading. */
int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err);

/* Fills in three values: the symbol at @address, how far into it that is, and the file. */
void table_name_address(const struct space *space, uint64_t address, struct datum out[3]);

#endif
