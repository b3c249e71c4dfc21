/* One table of integers with rising ids, written straight as the pages of SQLite's file format
 * (https://sqlite.org/fileformat2.html), which is several times as fast as its quickest INSERT. The
 * leaves wait in a file of their own until SQLite has closed the database. */
#ifndef EXPORT_SQLITE_DATABASE_PAGES_H
#define EXPORT_SQLITE_DATABASE_PAGES_H

#include "base/output.h"
#include "base/vec.h"

/* The database must have pages of this size, and no auto-vacuum. */
enum { DATABASE_PAGE_SIZE = 16384, PAGED_MOST_COLUMNS = 32 };

struct table_pages;

/* Its file is made beside @path, which must outlive it. */
int table_pages_create(const char *path, struct hind_error *err, struct table_pages **out);
/* Accepts NULL. */
void table_pages_destroy(struct table_pages *pages);

/* The first of @numbers is the row's id. */
int table_pages_add(struct table_pages *pages, const uint64_t *numbers, size_t count,
		    struct hind_error *err);
/* Makes the rows the contents of the empty table that starts at page @root of @database. */
int table_pages_install(struct table_pages *pages, struct output *database, uint32_t root,
			struct hind_error *err);

#endif
