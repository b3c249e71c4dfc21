/* The things that samples and calls refer to. As in perf, each gets its row, and the next id, when
 * it is first asked for. Failures go to the database's status. */
#ifndef EXPORT_SQLITE_CATALOG_H
#define EXPORT_SQLITE_CATALOG_H

#include "export/sqlite/schema.h"
#include "profile/perf/symbol_cache.h"
#include "profile/perf/thread_names.h"
#include "stacks/tree.h"

typedef VEC(uint64_t) id_list;

/* What the recordings in one database share. All zero is that of an empty one. */
struct catalog_ids {
	uint64_t last[SQL_TABLES];
	struct table events; /* by the hash of a name */
	uint64_t root_path;  /* perf's viewer knows only one */
};

/* Of one recording. The caller sets the first four, and leaves the rest zero. */
struct catalog {
	struct database *database;
	struct name_book *names;
	struct catalog_ids *ids;
	uint64_t machine;

	id_list events, threads, images, paths; /* by index */
	uint64_t no_place;
	VEC(uint32_t) new_paths;
	struct table symbols_by_function;
};

void catalog_free(struct catalog *catalog);

static inline uint64_t catalog_next_id(struct catalog *catalog, enum schema_table table)
{
	return ++catalog->ids->last[table];
}

uint64_t catalog_event(struct catalog *catalog, const struct perf_event *event);

struct thread_ids {
	uint64_t thread, comm; /* the second is that of its program */
};

struct thread_ids catalog_thread(struct catalog *catalog, const struct thread *thread);
/* For a thread that is part of this @program, which may be NULL, and may have ended. */
struct thread_ids catalog_thread_in(struct catalog *catalog, const struct thread *thread,
				    struct thread_name *program);

struct location_ids {
	uint64_t dso, symbol;
};

struct location_ids catalog_symbol_range(struct catalog *catalog, struct symbol_range *range);
/* With @as_in_perf, the functions of @tree are those of ranges that have ids. */
uint64_t catalog_path(struct catalog *catalog, const struct call_tree *tree, uint32_t path,
		      bool as_in_perf);

#endif
