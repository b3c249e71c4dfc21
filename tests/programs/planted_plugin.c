/* A plugin for sqlite3 and for redis-server, with faults in it. */
#include <sqlite3ext.h>
#include <stddef.h>

SQLITE_EXTENSION_INIT1

static const char *volatile missing_setting;

static __attribute__((noipa)) void copy_name(volatile char *to, const unsigned char *from)
{
	while (*from)
		*to++ = (char)*from++; /* COPY */
}

/* A long name overwrites the return address. */
static void initial(sqlite3_context *context, int count, sqlite3_value **values)
{
	volatile char name[16];
	copy_name(name, sqlite3_value_text(values[0])); /* OVERRUN */
	sqlite3_result_int(context, name[0]);
}

static void setting(sqlite3_context *context, int count, sqlite3_value **values)
{
	sqlite3_result_int(context, missing_setting[4]);
}

int sqlite3_extension_init(sqlite3 *database, char **error, const sqlite3_api_routines *routines)
{
	SQLITE_EXTENSION_INIT2(routines);
	sqlite3_create_function(database, "setting", 1, SQLITE_UTF8, NULL, setting, NULL, NULL);
	return sqlite3_create_function(database, "initial", 1, SQLITE_UTF8, NULL, initial, NULL,
				       NULL);
}

int RedisModule_OnLoad(void *context, void **words, int count)
{
	return missing_setting[8]; /* SETTING */
}
