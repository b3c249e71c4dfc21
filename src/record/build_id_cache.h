/* Copies files into perf's build-id cache, on a thread of its own so that neither the program nor
 * the recorder waits for a large one. */
#ifndef RECORD_BUILD_ID_CACHE_H
#define RECORD_BUILD_ID_CACHE_H

#include <sys/stat.h>

#include "image/image.h"

struct identified_code {
	enum image_kind kind;
	const char *path;
	struct build_id id;
	uint64_t file_version; /* of an ELF file that has no id: see file_version_of(). Else 0 */
};

/* Differs between any two files, and after a file has been written to. Never 0. */
uint64_t file_version_of(const struct stat *status);

struct build_id_cache;

/* @folder must outlive the cache. @kallsyms is the kernel's list. NULL when out of memory. */
struct build_id_cache *build_id_cache_open(const char *folder, const char *kallsyms);
/* Starts to copy @code, which must outlive the cache, unless it is there. A file comes with a
 * descriptor, which stays the caller's, and the @status that it had before its id was read. */
int build_id_cache_add(struct build_id_cache *cache, const struct identified_code *code, int fd,
		       const struct stat *status, struct hind_error *err);
/* Waits for the copies, and reports the first that failed. Accepts NULL. */
int build_id_cache_close(struct build_id_cache *cache, struct hind_error *err);

#endif
