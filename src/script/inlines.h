/* The functions that are inlined at an address. Asking DWARF is slow, so answers are kept. */
#ifndef SCRIPT_INLINES_H
#define SCRIPT_INLINES_H

#include "base/arena.h"
#include "base/table.h"
#include "image/image.h"

/* All zero is an empty one. */
struct inline_cache {
	struct table by_place;
	struct arena arena;
};

/* As image_source_at() gives them, so the last is not inlined. */
struct source_frames {
	size_t count;
	struct source_frame frames[];
};

void inline_cache_free(struct inline_cache *cache);
/* Valid until the next call. NULL when out of memory. */
const struct source_frames *inline_cache_find(struct inline_cache *cache, struct image *image,
					      uint64_t offset);

#endif
