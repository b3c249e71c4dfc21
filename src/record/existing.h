/* What was there before the recording began, which the kernel never reports. */
#ifndef RECORD_EXISTING_H
#define RECORD_EXISTING_H

#include "perfdata/writer.h"
#include "record/host.h"

/* The mappings of a process. All zero is an empty list. */
struct map_list {
	VEC(struct perf_mmap) all;
	struct text lines; /* holds their paths */
};

/* Replaces the contents of @list. A process that has ended, or is not ours, has none. */
int map_list_read(struct map_list *list, const struct host *host, int32_t pid,
		  struct hind_error *err);
/* The kernel's code and its modules, with pid -1. It has none if it hides its addresses. */
int map_list_read_kernel(struct map_list *list, const struct host *host, struct hind_error *err);
void map_list_free(struct map_list *list);
#define AUTO_MAP_LIST AUTO(map_list_free)

/* A path by which we can open the file behind @map. Its own may be of another mount namespace, or
 * be gone, but the links that know better need privilege, and a process that still runs. */
struct path mapped_file_path(const struct perf_mmap *map);

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

/* A FORK and a COMM for each thread of a process. */
int write_existing_threads(struct perf_writer *writer, const struct perf_origin *origin,
			   const struct host *host, int32_t pid, struct hind_error *err);

#endif
