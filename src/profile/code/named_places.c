#include "profile/code/named_places.h"

void name_place(struct function_set *functions, struct code_place place, struct named_place *out)
{
	const struct mapping *mapping = place.mapping;
	struct function_range range = function_range_at(functions, mapping, place.ip);

	out->function = range.function;
	out->into = range.start ? place.ip - range.start : 0;
	out->source_count =
		mapping ? image_source_at(mapping->image, mapping_offset(mapping, place.ip),
					  out->sources, COUNT_OF(out->sources))
			: 0;
}

const struct named_place *named_place_at(struct named_places *places, const struct mapping *mapping,
					 uint64_t ip)
{
	const struct named_place *known = table_pointer(&places->known, ip, (uintptr_t)mapping);
	if (known)
		return known;

	struct named_place place;
	name_place(places->functions, (struct code_place){ .mapping = mapping, .ip = ip }, &place);
	void *copy = arena_copy(&places->arena, &place,
				offsetof(struct named_place, sources) +
					place.source_count * sizeof(*place.sources));
	struct table_entry *entry =
		copy ? table_insert(&places->known, ip, (uintptr_t)mapping) : NULL;
	return entry ? entry->pointer = copy : NULL;
}

void named_places_free(struct named_places *places)
{
	table_free(&places->known);
	arena_free(&places->arena);
}
