#include "profile/last/named_places.h"

const struct named_place *named_place_at(struct named_places *places, const struct mapping *mapping,
					 uint64_t ip)
{
	struct named_place *place = table_pointer(&places->known, ip, (uintptr_t)mapping);
	if (place)
		return place;

	struct source_frame sources[MOST_INLINED];
	size_t count = mapping ? image_source_at(mapping->image, mapping_offset(mapping, ip),
						 sources, MOST_INLINED)
			       : 0;
	place = arena_alloc(&places->arena, sizeof(*place) + count * sizeof(*sources));
	struct table_entry *entry =
		place ? table_insert(&places->known, ip, (uintptr_t)mapping) : NULL;
	if (!entry)
		return NULL;
	place->function = function_range_at(places->functions, mapping, ip).function;
	place->source_count = count;
	memcpy(place->sources, sources, count * sizeof(*sources));
	return entry->pointer = place;
}

void named_places_free(struct named_places *places)
{
	table_free(&places->known);
	arena_free(&places->arena);
}
