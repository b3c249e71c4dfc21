/* The build ids of the code that is mapped, and copies of that code in perf's cache, so that the
 * recording can be decoded after the files or the kernel have changed. */
#ifndef RECORD_BUILD_IDS_H
#define RECORD_BUILD_IDS_H

#include "base/arena.h"
#include "base/table.h"
#include "image/image.h"
#include "perfdata/writer.h"
#include "record/host.h"

struct identified_code {
	enum image_kind kind;
	const char *path;
	struct build_id id;
};

/* Set the first two members. */
struct build_ids {
	const struct host *host;
	struct perf_writer *writer;

	struct table seen; /* by the hash of the path, and the inode */
	VEC(struct identified_code) code;
	struct arena paths;
};

/* Writes the id of a file when it is first mapped, since it may be gone by the end. */
int build_ids_see_map(struct build_ids *ids, const struct perf_mmap *map, struct hind_error *err);
/* Saves the vdso and the kernel's symbols in @cache, and with @files all else too. Goes on after a
 * failure, and reports the last. */
int build_ids_fill_cache(const struct build_ids *ids, const char *cache, bool files,
			 struct hind_error *err);
void build_ids_free(struct build_ids *ids);

#endif
