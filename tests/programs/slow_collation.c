/* An extension for SQLite with a fault: its collation measures a string again for each letter. */
#include <sqlite3ext.h>

static const sqlite3_api_routines *sqlite3_api;

static inline int length_without_blanks(const volatile char *text, int size)
{
	while (size && text[size - 1] == ' ') /* the fault */
		size--;
	return size;
}

static int compare_trimmed(void *unused, int a_size, const void *a, int b_size, const void *b)
{
	const char *left = a, *right = b;
	int at = 0;

	while (at < length_without_blanks(left, a_size) && at < b_size && left[at] == right[at])
		at++;
	return unused ? 0 : left[at] - right[at];
}

int sqlite3_extension_init(sqlite3 *database, char **error, const sqlite3_api_routines *api)
{
	sqlite3_api = api;
	*error = 0;
	return sqlite3_create_collation(database, "trimmed", SQLITE_UTF8, 0, compare_trimmed);
}
