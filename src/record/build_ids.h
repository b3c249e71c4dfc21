/* The build ids of the code that is mapped, and copies of that code in perf's cache, so that the
 * recording can be decoded after the files or the kernel have changed. */
#ifndef RECORD_BUILD_IDS_H
#define RECORD_BUILD_IDS_H

#include "base/arena.h"
#include "base/table.h"
#include "perfdata/writer.h"
#include "record/build_id_cache.h"
#include "record/host.h"

/* Set the first four members. */
struct build_ids {
	const struct host *host;    /* only for build_ids_see_map() */
	struct perf_writer *writer; /* NULL leaves the ids out of the header */
	const char *cache_folder;   /* NULL copies nothing */
	bool copies_files;	    /* and not only the vdso and the kernel's symbols */

	struct build_id_cache *cache;
	/* Each of these holds struct identified_code, by the hash of the path and one
	 * more thing. */
	struct table by_file_version, by_contents, by_inode, first_by_path;
	struct arena arena;
};

/* For a file that has just been mapped as @path, which may be "[vdso]", and that @source opens
 * right now. Lists its id in the header and starts to copy it. The result lives as long as @ids,
 * and is the same for each mapping of the same build. */
int build_ids_see_file(struct build_ids *ids, const char *path, const char *source,
		       struct hind_error *err, const struct identified_code **out);
/* The same for the vdso of another kernel, of which @source is a copy. */
int build_ids_see_other_vdso(struct build_ids *ids, const char *source, struct hind_error *err);
/* The same for a mapping that the kernel tells of, some time later. Gives 1 if it has changed @map,
 * because the header alone would lead a reader to another file, and else 0. */
int build_ids_see_map(struct build_ids *ids, struct perf_mmap *map, struct hind_error *err);

/* Makes @map say which build it is of. */
void build_ids_mark_map(const struct identified_code *code, struct perf_mmap *map);

/* Waits for the copies, and reports the first that failed, which is no reason to stop. */
int build_ids_finish(struct build_ids *ids, struct hind_error *err);
void build_ids_free(struct build_ids *ids);

#endif
