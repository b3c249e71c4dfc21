/* Making layouts. A layout is a balanced tree that is never changed: an edit copies one path and
 * shares the rest, so every past state of every process stays available at O(log n) each. */
#ifndef SYSTEM_LAYOUT_H
#define SYSTEM_LAYOUT_H

#include "base/arena.h"
#include "base/table.h"
#include "base/vec.h"
#include "system/system.h"

/* Owns layouts and their mappings. All zero is an empty one. A failed allocation sets `failed`
 * for good; the layouts made after that are safe to read but wrong. */
struct layout_store {
	struct arena arena;
	struct table by_content;
	VEC(struct mapping *) mappings; /* by index */
	bool failed;
};

void layout_store_free(struct layout_store *store);

/* @layout with @wanted, which is not empty and whose index is ignored, in place of whatever it
 * overlaps. @era is any number, and is kept with the mapping: *@replaced_code says whether an
 * executable address of the same era now has other contents. */
const struct layout *layout_map(struct layout_store *store, const struct layout *layout,
				const struct mapping *wanted, uint32_t era, bool *replaced_code);

/* As layout_find(), but NULL for a mapping of another era. */
const struct mapping *layout_find_in_era(const struct layout *layout, uint64_t address,
					 uint32_t era);

/* @layout without @mapping, which is one of its own. */
const struct layout *layout_unmap(struct layout_store *store, const struct layout *layout,
				  const struct mapping *mapping);

#endif
