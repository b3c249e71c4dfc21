#include "profile/perf/symbol_cache.h"

enum { RECENT_ANSWERS = 1 << 15 };

struct recent_answer {
	struct space space;
	struct symbol_offset location;
};

void symbol_cache_free(struct symbol_cache *symbol_cache)
{
	arena_free(&symbol_cache->arena);
	table_free(&symbol_cache->ranges);
	free(symbol_cache->recent);
}

static struct symbol_range range_of_symbol(struct image *image, const struct symbol *symbol,
					   const char *name)
{
	return (struct symbol_range){
		.own = { .name = name, .dso = image_describe(image)->short_name, .image = image },
		.start = symbol->start,
		.end = symbol->end,
		.binding = symbol->binding,
		.is_symbol = true,
	};
}

static struct symbol_range describe_as_in_perf(const struct mapping *mapping, uint64_t offset)
{
	const char *name = "unknown";
	if (!mapping)
		return (struct symbol_range){ .own = { .name = name, .dso = name },
					      .start = offset };

	const struct symbol *symbol = image_symbol_as_in_perf(mapping->image, offset, &name);
	return range_of_symbol(mapping->image,
			       symbol ? symbol : &(struct symbol){ .start = offset, .end = offset },
			       name);
}

static struct symbol_range describe(struct function_set *functions, const struct mapping *mapping,
				    uint64_t ip, uint64_t offset)
{
	struct function_range place = function_range_at(functions, mapping, ip);
	const struct symbol *symbol = mapping ? image_symbol_at(mapping->image, offset) : NULL;
	struct symbol_range range = { .own = *place.function, .function = place.function };

	if (symbol) {
		const struct function *own = function_of_symbol(functions, mapping->image, symbol);
		range = range_of_symbol(mapping->image, symbol, own->name);
		range.function = own;
	} else if (place.start) {
		range.start = offset - (ip - place.start);
		range.end = offset + (place.end - ip);
	}
	range.owner = place.function;
	return range;
}

static int look_up(struct symbol_cache *symbol_cache, const struct mapping *mapping, uint64_t ip,
		   struct hind_error *err, struct symbol_offset *out)
{
	uint64_t offset = mapping ? mapping_offset(mapping, ip) : ip;
	struct symbol_range found = symbol_cache->functions
					    ? describe(symbol_cache->functions, mapping, ip, offset)
					    : describe_as_in_perf(mapping, offset);

	/* What stands in for a symbol has no size, and may start where a real one does. */
	uintptr_t kind = (uintptr_t)found.own.image + (found.end == found.start);
	struct table_entry *entry = table_insert(&symbol_cache->ranges, kind, found.start);
	if (entry && !entry->pointer)
		entry->pointer = arena_copy(&symbol_cache->arena, &found, sizeof(found));
	if (!entry || !entry->pointer)
		return fail_memory(err);

	struct symbol_range *range = entry->pointer;
	if (!range->function)
		range->function = &range->own;
	*out = (struct symbol_offset){ .ip = ip,
				       .range = range,
				       .offset = mapping ? offset - range->start : 0 };
	return 0;
}

int symbol_cache_locate(struct symbol_cache *symbol_cache, const struct space *space, uint64_t ip,
			struct hind_error *err, struct symbol_offset *out)
{
	if (!symbol_cache->recent &&
	    !(symbol_cache->recent = calloc(RECENT_ANSWERS, sizeof(*symbol_cache->recent))))
		return fail_memory(err);

	struct recent_answer *recent =
		&symbol_cache->recent[hash_pair(ip, (uintptr_t)space->user) % RECENT_ANSWERS];
	if (!recent->location.range || recent->location.ip != ip ||
	    recent->space.user != space->user || recent->space.kernel != space->kernel) {
		TRY(look_up(symbol_cache, space_find(space, ip), ip, err, &recent->location));
		recent->space = *space;
	}
	*out = recent->location;
	return 0;
}
