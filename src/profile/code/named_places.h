/* The function and the source lines of a place in the code. */
#ifndef PROFILE_CODE_NAMED_PLACES_H
#define PROFILE_CODE_NAMED_PLACES_H

#include "profile/code/place.h"

struct named_place {
	const struct function *function;
	uint64_t into;	     /* bytes from the start of its symbol or unwind entry; or 0 */
	size_t source_count; /* as image_source_at() gives them; 0 without debug information */
	struct source_frame sources[MOST_INLINED];
};

void name_place(struct function_set *functions, struct code_place place, struct named_place *out);

/* Of source frame @index, or of the place if it has none. */
static inline const char *place_function_name(const struct named_place *place, size_t index)
{
	bool is_inlined = index + 1 < place->source_count && place->sources[index].function;
	return is_inlined ? place->sources[index].function : place->function->name;
}

/* The same; NULL if its line is unknown. */
static inline const struct source_frame *place_line(const struct named_place *place, size_t index)
{
	const struct source_frame *source =
		index < place->source_count ? &place->sources[index] : NULL;
	return source && source->file && source->line ? source : NULL;
}

/* Names each place once. The caller sets the first, and leaves the rest zero. */
struct named_places {
	struct function_set *functions;
	struct table known;
	struct arena arena;
};

/* @mapping holds @ip, or is NULL. The result lives as long as @places, and ends after the sources
 * that it has, so it cannot be copied. NULL when out of memory. */
const struct named_place *named_place_at(struct named_places *places, const struct mapping *mapping,
					 uint64_t ip);
void named_places_free(struct named_places *places);

#endif
