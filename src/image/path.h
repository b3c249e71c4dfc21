/* Paths, made without allocating. One that is too long comes out empty, which names no file. */
#ifndef IMAGE_PATH_H
#define IMAGE_PATH_H

#include <limits.h>

#include "base/build_id.h"
#include "image/image.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct path {
	char text[PATH_MAX];
};

struct path path_of(const char *format, ...) PRINTF_LIKE(1);
/* @root may be "". */
struct path path_under(const char *root, const char *path);
/* Without the kernel's mark for a file that was deleted or replaced while it was mapped. */
struct path path_undeleted(const char *path);
/* With its last slash. */
int folder_length(const char *path);

/* The entry for @id in the .build-id of @folder under @root. */
struct path build_id_path(const char *root, const char *folder, const struct build_id *id,
			  const char *suffix);
/* Where the cache @folder under @root keeps a file that has no build id. */
struct path file_version_path(const char *root, const char *folder, uint64_t file_version);
/* @chosen, or else perf's: $PERF_BUILDID_DIR or ~/.debug. It is "" if there is none. */
struct path build_id_cache_path(const char *chosen);

#endif
