/* Fills a new SQLite file, quickly. The first failure is kept in `status`, after which nothing is
 * written, so a writer adds freely and checks now and then. */
#ifndef EXPORT_SQLITE_DATABASE_H
#define EXPORT_SQLITE_DATABASE_H

#include "base/output.h"
#include "base/row.h"
#include "base/vec.h"
#include "export/sqlite/database_file.h"

struct database {
	sqlite3 *handle;
	struct database_file file;
	struct output *output;
	VEC(struct database_table) tables;
	struct text scratch;
	int status;
	struct hind_error *err;
};

/* Starts the temporary file of @output. Needs database_close() after a failure too. */
int database_open(struct database *database, struct output *output, struct hind_error *err);
/* Writes all that is left. The caller then commits the output. */
int database_finish(struct database *database);
void database_close(struct database *database);

static inline void database_need(struct database *database, bool allocated)
{
	if (!allocated && !database->status)
		database->status = fail_memory(database->err);
}

/* Runs SQL, which sees the rows that were added. */
void database_run(struct database *database, const char *format, ...) PRINTF_LIKE(2);
/* @table is a small number of the caller's choice, by which the functions below know it. It has up
 * to 64 @columns. */
void database_create(struct database *database, unsigned table, const char *name,
		     const char *columns);
bool database_has_rows(const struct database *database, unsigned table);

/* These take a value for each column, starting with the id, and store numbers as signed. The first
 * is much faster, and must be the only source of its table's rows. */
void database_add_numbers(struct database *database, unsigned table, const uint64_t *numbers);
void database_add_row(struct database *database, unsigned table, const struct datum *row);

#endif
