#include "base/vec.h"

bool vec_grow(void *items_pointer, size_t *room, size_t count, size_t extra, size_t item_size)
{
	size_t needed;
	if (__builtin_add_overflow(count, extra, &needed))
		return false;

	size_t new_room = max_u64(max_u64(needed, *room * 2), 8);
	void *items;
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, new_room, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*room = new_room;
	return true;
}
