#include "export/sqlite/database.h"

#include <errno.h>
#include <stdarg.h>

#include "base/escape.h"

/* Most of the cost of a single row is in starting and ending its statement. */
enum { VALUES_AT_ONCE = 999 }; /* the limit before SQLite 3.32 */

struct database_table {
	sqlite3_stmt *one, *many;
	int columns;
	uint64_t text_columns; /* a bit for each */
	uint64_t *bound;       /* what `many` holds; the first `waiting` are not in the table yet */
	int room, waiting;
	bool has_rows;
	uint64_t largest_id;
};

static bool succeeded(struct database *database, int result)
{
	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE ||
	    database->status)
		return !database->status;
	const char *name = database->output->name;
	errno = database->file.system_errno;
	if (errno)
		database->status = fail_errno(database->err, "cannot write %s", name);
	else if (result == SQLITE_NOMEM)
		database->status = fail_memory(database->err);
	else
		database->status = fail(database->err, HIND_ERR_SYSTEM, "cannot write %s: %s", name,
					sqlite3_errmsg(database->handle));
	return false;
}

static void execute(struct database *database, sqlite3_stmt *statement)
{
	succeeded(database, sqlite3_step(statement));
	sqlite3_reset(statement);
}

static void write_waiting(struct database *database, struct database_table *table)
{
	for (int at = 0; at < table->waiting && !database->status; at++) {
		sqlite3_bind_int64(table->one, at % table->columns + 1, (int64_t)table->bound[at]);
		if ((at + 1) % table->columns == 0)
			execute(database, table->one);
	}
	table->waiting = 0;
}

void database_run(struct database *database, const char *format, ...)
{
	va_list arguments;

	vec_for_each(table, &database->tables)
		write_waiting(database, table);
	va_start(arguments, format);
	char *sql = sqlite3_vmprintf(format, arguments);
	va_end(arguments);
	database_need(database, sql);
	if (!database->status)
		succeeded(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
	sqlite3_free(sql);
}

int database_open(struct database *database, struct output *output, struct hind_error *err)
{
	*database = (struct database){ .output = output, .err = err };
	if (!output->awaits_name)
		return fail(err, HIND_ERR_ARGUMENT,
			    "a database cannot be written to %s; name a regular file with -o",
			    output->name);

	succeeded(database, database_file_open(&database->file, output->fd, &database->handle));
	/* A file that is not finished never gets its name, so it needs no protection. */
	database_run(
		database,
		"PRAGMA page_size = 16384; PRAGMA auto_vacuum = NONE; PRAGMA cache_size = -16384;"
		"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
		"PRAGMA secure_delete = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN");
	return database->status;
}

static sqlite3_stmt *prepare(struct database *database)
{
	const char *sql = text_terminated(&database->scratch);
	sqlite3_stmt *statement = NULL;

	database_need(database, !database->scratch.failed);
	if (!database->status)
		succeeded(database,
			  sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
	return statement;
}

/* OR FAIL saves the statement's own journal. */
static sqlite3_stmt *prepare_insert(struct database *database, const char *name, int columns,
				    int values)
{
	database->scratch.size = 0;
	text_printf(&database->scratch, "INSERT OR FAIL INTO %s VALUES (?", name);
	for (int at = 1; at < values; at++)
		text_string(&database->scratch, at % columns ? ",?" : "),(?");
	text_char(&database->scratch, ')');
	return prepare(database);
}

static void learn_columns(struct database *database, const char *name, struct database_table *table)
{
	database->scratch.size = 0;
	text_printf(&database->scratch, "SELECT * FROM %s", name);
	sqlite3_stmt *query = prepare(database);

	table->columns = sqlite3_column_count(query);
	for (int at = 0; at < table->columns; at++) {
		const char *type = sqlite3_column_decltype(query, at);
		database_need(database, type);
		if (type && strstr(type, "char"))
			table->text_columns |= 1ULL << at;
	}
	sqlite3_finalize(query);
}

void database_create(struct database *database, unsigned table, const char *name,
		     const char *columns)
{
	database_run(database, "CREATE TABLE %s (%s)", name, columns);
	database_need(database, vec_extend_to(&database->tables, table + 1));
	if (!database->status)
		learn_columns(database, name, &database->tables.items[table]);
	if (database->status)
		return;

	struct database_table *made = &database->tables.items[table];
	int count = made->columns;
	made->room = VALUES_AT_ONCE - VALUES_AT_ONCE % count;
	made->one = prepare_insert(database, name, count, count);
	made->many = prepare_insert(database, name, count, made->room);
	made->bound = calloc(made->room, sizeof(*made->bound));
	database_need(database, made->bound);
	for (int at = 0; at < made->room && !database->status; at++)
		sqlite3_bind_int64(made->many, at + 1, 0);
}

bool database_has_rows(const struct database *database, unsigned table)
{
	return table < database->tables.count && database->tables.items[table].has_rows;
}

/* For NULL, SQLite takes the id after the largest, and appends the row without a search. */
static void bind_id(struct database_table *table, uint64_t id)
{
	if (table->has_rows && id == table->largest_id + 1)
		sqlite3_bind_null(table->many, table->waiting + 1);
	else
		sqlite3_bind_int64(table->many, table->waiting + 1, (int64_t)id);
	table->bound[table->waiting] = id;
	table->largest_id = max_u64(table->largest_id, id);
}

void database_add_numbers(struct database *database, unsigned table, const uint64_t *numbers)
{
	if (database->status)
		return;

	struct database_table *into = &database->tables.items[table];
	bind_id(into, numbers[0]);
	into->has_rows = true;
	for (int column = 1, at = into->waiting + 1; column < into->columns; column++, at++)
		if (into->bound[at] != numbers[column]) {
			into->bound[at] = numbers[column];
			sqlite3_bind_int64(into->many, at + 1, (int64_t)numbers[column]);
		}
	into->waiting += into->columns;
	if (into->waiting == into->room) {
		execute(database, into->many);
		into->waiting = 0;
	}
}

static int bind_name(struct database *database, sqlite3_stmt *statement, int place,
		     const char *name)
{
	database->scratch.size = 0;
	text_name(&database->scratch, name, 0);
	const char *text = text_terminated(&database->scratch);
	return database->scratch.failed
		       ? SQLITE_NOMEM
		       : sqlite3_bind_text(statement, place, text, -1, SQLITE_TRANSIENT);
}

void database_add_row(struct database *database, unsigned table, const struct datum *row)
{
	if (database->status)
		return;

	struct database_table *into = &database->tables.items[table];
	for (int at = 0; at < into->columns; at++)
		if (!row[at].present)
			sqlite3_bind_null(into->one, at + 1);
		else if (into->text_columns >> at & 1)
			succeeded(database, bind_name(database, into->one, at + 1, row[at].text));
		else
			sqlite3_bind_int64(into->one, at + 1, (int64_t)row[at].number);
	into->has_rows = true;
	execute(database, into->one);
}

int database_finish(struct database *database)
{
	database_run(database, "COMMIT");
	return database->status;
}

void database_close(struct database *database)
{
	vec_for_each(table, &database->tables) {
		sqlite3_finalize(table->one);
		sqlite3_finalize(table->many);
		free(table->bound);
	}
	sqlite3_close(database->handle);
	vec_free(&database->tables);
	text_free(&database->scratch);
	database_file_close(&database->file);
}
