#include "script/inlines.h"

enum { MOST_FRAMES = 64, CACHE_BUDGET = 16 << 20 };

void inline_cache_free(struct inline_cache *cache)
{
	table_free(&cache->by_place);
	arena_free(&cache->arena);
}

const struct source_frames *inline_cache_find(struct inline_cache *cache, struct image *image,
					      uint64_t offset)
{
	struct source_frames *found = table_pointer(&cache->by_place, offset, (uintptr_t)image);
	if (found)
		return found;
	if (cache->arena.reserved > CACHE_BUDGET) {
		table_clear(&cache->by_place);
		arena_free(&cache->arena);
	}

	struct source_frame frames[MOST_FRAMES];
	size_t count = image_source_at(image, offset, frames, MOST_FRAMES);
	found = arena_alloc(&cache->arena, sizeof(*found) + count * sizeof(*frames));
	struct table_entry *entry =
		found ? table_insert(&cache->by_place, offset, (uintptr_t)image) : NULL;
	if (!entry)
		return NULL;
	found->count = count;
	memcpy(found->frames, frames, count * sizeof(*frames));
	return entry->pointer = found;
}
