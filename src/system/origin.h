/* What a mapping record means: which image, and where in it. */
#ifndef SYSTEM_ORIGIN_H
#define SYSTEM_ORIGIN_H

#include "base/table.h"
#include "perfdata/file.h"
#include "perfdata/record.h"
#include "system/system.h"

struct origins {
	struct image_set *images;
	struct table build_ids;			 /* the header's, by path */
	const struct perf_file_build_id *kernel; /* or NULL */
};

/* Release @origins even if this fails. */
int origins_init(struct origins *origins, const struct perf_file *file, struct image_set *images,
		 struct hind_error *err);
void origins_free(struct origins *origins);

/* Both give a mapping with no image when out of memory, and an empty one for a record that perf
 * ignores. */
struct mapping origins_user_mapping(const struct origins *origins, const struct perf_mmap *mmap);
struct mapping origins_kernel_mapping(const struct origins *origins, const struct perf_mmap *mmap);

#endif
