/* What a traced process has at which addresses. The QEMU plugin keeps such a list too. */
#ifndef RECORD_SOFTWARE_MAPPINGS_H
#define RECORD_SOFTWARE_MAPPINGS_H

#include "base/vec.h"

/* `path` and `bytes` are borrowed, and either may be NULL. */
struct guest_mapping {
	uint64_t start, end;
	uint64_t origin; /* the address of the first byte of `path` or of `bytes` */
	const char *path;
	const uint8_t *bytes;
};

/* In order, with no overlaps. Neighbours that differ only in their addresses are joined, so that
 * there are about as many as the kernel has, which limits them. */
typedef VEC(struct guest_mapping) mapping_list;

/* The first that has an address from @start to before @end, or NULL. */
const struct guest_mapping *mappings_find(const mapping_list *list, uint64_t start, uint64_t end);

/* These cut what they overlap in part. False when out of memory. */
MUST_USE bool mappings_remove(mapping_list *list, uint64_t start, uint64_t end);
MUST_USE bool mappings_put(mapping_list *list, struct guest_mapping mapping);

#endif
