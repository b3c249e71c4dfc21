/* Looks up 200 keys in SQLite. With REPREPARES it has a common fault: it compiles its query for
 * each look-up. With an argument, one key is that. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static sqlite3 *db;
static sqlite3_stmt *query;

__attribute__((noipa)) static int look_up(int key)
{
#ifdef REPREPARES
	sqlite3_finalize(query);
	query = NULL;
#endif
	if (!query)
		sqlite3_prepare_v2(db, "SELECT value FROM t WHERE key = ?", -1, &query, NULL);
	sqlite3_bind_int(query, 1, key);
	int value = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : 0;
	sqlite3_reset(query);
	return value;
}

int main(int count, char **words)
{
	int sum = 0;

	sqlite3_open(":memory:", &db);
	sqlite3_exec(
		db,
		"CREATE TABLE t(key INTEGER PRIMARY KEY, value);"
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)"
		"INSERT INTO t SELECT i, 3 * i FROM n",
		NULL, NULL, NULL);
	for (int i = 1; i <= 200; i++)
		sum += look_up(i == 150 && count > 1 ? atoi(words[1]) : 7 * i);
	printf("%d\n", sum);
}
