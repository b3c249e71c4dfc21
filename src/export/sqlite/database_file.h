/* Lets SQLite write to a descriptor, so that its file needs no name until it is complete. */
#ifndef EXPORT_SQLITE_DATABASE_FILE_H
#define EXPORT_SQLITE_DATABASE_FILE_H

#include <sqlite3.h>

struct database_file {
	sqlite3_vfs system;
	sqlite3_vfs *usual; /* for SQLite's own temporary files */
	char name[48];
	int fd;
	int system_errno; /* of the last failure, or 0 */
};

/* As sqlite3_open(). @file starts as zeros and must not move. There can be no journal. */
int database_file_open(struct database_file *file, int fd, sqlite3 **out);
/* After sqlite3_close(), also if the opening failed or never happened. */
void database_file_close(struct database_file *file);

#endif
