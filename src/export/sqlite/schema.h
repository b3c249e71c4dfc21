/* perf's export schema. docs/sqlite.md lists the columns, which are never renamed or removed. */
#ifndef EXPORT_SQLITE_SCHEMA_H
#define EXPORT_SQLITE_SCHEMA_H

#include "export/sqlite/database.h"

enum schema_table {
	SQL_EVENTS,
	SQL_MACHINES,
	SQL_THREADS,
	SQL_COMMS,
	SQL_COMM_THREADS,
	SQL_DSOS,
	SQL_SYMBOLS,
	SQL_BRANCH_TYPES,
	SQL_SAMPLES,
	SQL_CALL_PATHS,
	SQL_CALLS,
	SQL_PTWRITE,
	SQL_CBR,
	SQL_MWAIT,
	SQL_PWRE,
	SQL_EXSTOP,
	SQL_PWRX,
	SQL_SWITCHES,
	SQL_TABLES,
};

enum { SQL_MOST_COLUMNS = 25 };

/* With calls, it is perf's `branches calls`. Without, it is `all callchains`, whose samples have
 * four more columns. The tables get their row 0, and the branch types are complete. */
void schema_create(struct database *database, bool with_calls);
/* For one of several: a row in `machines`, and one with the same id in the table `recordings`. The
 * first @machine is 1. @host may be NULL. */
void schema_add_recording(struct database *database, uint64_t machine, const char *host,
			  const char *id, const char *path);
/* Adds the indexes and the views, and drops the tables that perf would. */
void schema_complete(struct database *database, bool with_calls);

#endif
