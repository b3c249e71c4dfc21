/* The rows that one item of a source becomes. Failures go to the database's status. */
#ifndef EXPORT_SQLITE_ROWS_H
#define EXPORT_SQLITE_ROWS_H

#include "export/sqlite/catalog.h"
#include "samples/source.h"

struct sample_place {
	struct symbol_offset from, to; /* the second has no range unless it is code */
	uint64_t call_path;	       /* an id, or 0 */
};

/* Gives its id. @with_calls is as for schema_create(). */
uint64_t rows_add_sample(struct catalog *catalog, const struct item *item,
			 const struct sample_place *place, bool with_calls);
/* For SWITCH and SWITCH_CPU_WIDE. It passes @filter if either thread does. */
void rows_add_switch(struct catalog *catalog, const struct perf_record *record,
		     const struct filter *filter);

#endif
