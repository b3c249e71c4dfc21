#include "record/software/mappings.h"

#include "base/search.h"

static size_t first_ending_after(const mapping_list *list, uint64_t address)
{
	return PARTITION_POINT(at, list->count, list->items[at].end <= address);
}

const struct guest_mapping *mappings_find(const mapping_list *list, uint64_t start, uint64_t end)
{
	size_t index = first_ending_after(list, start);
	bool found = start < end && index < list->count && list->items[index].start < end;
	return found ? &list->items[index] : NULL;
}

/* With a NULL @mapping, nothing takes the place. */
static bool replace(mapping_list *list, uint64_t start, uint64_t end,
		    const struct guest_mapping *mapping)
{
	struct guest_mapping pieces[3];
	size_t count = 0, first = first_ending_after(list, start), after = first;

	if (start >= end)
		return true;
	if (!vec_reserve(list, COUNT_OF(pieces)))
		return false;
	while (after < list->count && list->items[after].start < end)
		after++;
	if (first < after && list->items[first].start < start) {
		pieces[count] = list->items[first];
		pieces[count++].end = start;
	}
	if (mapping)
		pieces[count++] = *mapping;
	if (first < after && list->items[after - 1].end > end) {
		pieces[count] = list->items[after - 1];
		pieces[count++].start = end;
	}
	memmove(list->items + first + count, list->items + after,
		(list->count - after) * sizeof(*pieces));
	memcpy(list->items + first, pieces, count * sizeof(*pieces));
	list->count = first + count + (list->count - after);
	return true;
}

bool mappings_remove(mapping_list *list, uint64_t start, uint64_t end)
{
	return replace(list, start, end, NULL);
}

static bool is_alike(const struct guest_mapping *a, const struct guest_mapping *b)
{
	return a && a->origin == b->origin && a->path == b->path && a->bytes == b->bytes;
}

bool mappings_put(mapping_list *list, struct guest_mapping mapping)
{
	const struct guest_mapping *below = mappings_find(list, mapping.start - 1, mapping.start);
	const struct guest_mapping *above = mappings_find(list, mapping.end, mapping.end + 1);

	if (is_alike(below, &mapping))
		mapping.start = below->start;
	if (is_alike(above, &mapping))
		mapping.end = above->end;
	return replace(list, mapping.start, mapping.end, &mapping);
}
