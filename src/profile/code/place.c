#include "profile/code/place.h"

#include <elf.h>

/* NULL for any image but a linked ELF file. */
static const struct image_segment *segments_of(const struct mapping *mapping, size_t *count)
{
	enum image_kind kind = image_describe(mapping->image)->kind;

	*count = 0;
	return kind == IMAGE_FILE || kind == IMAGE_VDSO ? image_segments(mapping->image, count)
							: NULL;
}

uint64_t place_address(struct code_place place)
{
	if (!place.mapping || (place.mapping->saved && mapping_is_generated(place.mapping)))
		return place.ip;

	size_t count;
	const struct image_segment *segments = segments_of(place.mapping, &count);
	uint64_t offset = mapping_offset(place.mapping, place.ip);
	for (size_t i = 0; i < count; i++)
		if (offset - segments[i].offset < segments[i].file_size)
			return offset - segments[i].offset + segments[i].address;
	return offset;
}

enum instruction_set place_isa(const struct recording *recording, struct code_place place)
{
	size_t count = 0, size = 0;
	if (place.mapping)
		segments_of(place.mapping, &count);
	const uint8_t *elf = count ? image_code(place.mapping->image, 0, &size) : NULL;
	if (elf && size >= sizeof(Elf32_Ehdr))
		return isa_of_machine(load_u16(elf + offsetof(Elf32_Ehdr, e_machine)));

	const struct perf_header *header = recording_header(recording_or_first(recording));
	if (header && header->arch && *header->arch)
		return isa_of_name(header->arch);
	return recording->has_spe ? ISA_ARM64 : ISA_X86_64;
}

const uint8_t *place_decode(struct code_place place, enum instruction_set isa, struct insn *out)
{
	size_t size = 0;
	const uint8_t *code =
		place_is_mapped(place) ? mapping_code(place.mapping, place.ip, &size) : NULL;

	if (isa_decode(isa, code, size, out))
		return code;
	*out = (struct insn){ 0 };
	return NULL;
}

static bool find_in_mapping(const struct mapping *mapping, struct image_offset site,
			    struct code_place *out)
{
	if (!mapping || mapping->image != site.image || !mapping->executable)
		return false;
	*out = (struct code_place){ .mapping = mapping,
				    .ip = site.offset - mapping->offset + mapping->start };
	return place_is_mapped(*out) && mapping_offset(mapping, out->ip) == site.offset;
}

struct code_place place_of_offset(const struct system *system, struct image_offset site,
				  struct code_place near)
{
	struct code_place found;

	if (find_in_mapping(near.mapping, site, &found))
		return found;
	for (size_t i = site.image ? system_mapping_count(system) : 0; i--;)
		if (find_in_mapping(system_mapping_at(system, i), site, &found))
			return found;
	return (struct code_place){ .ip = site.offset };
}

/* Without the thread and the time, a place is known only if all that was ever there agrees. */
static struct code_place place_anywhere(const struct system *system, struct function_set *functions,
					uint64_t ip)
{
	struct code_place found = { .ip = ip };
	const struct function *function = NULL;

	for (size_t i = 0; i < system_mapping_count(system); i++) {
		struct code_place place = { .mapping = system_mapping_at(system, i), .ip = ip };
		if (!place.mapping->executable || !place_is_mapped(place))
			continue;
		struct function_range range = function_range_at(functions, place.mapping, ip);
		if (!range.end)
			continue;
		if (function && range.function != function)
			return (struct code_place){ .ip = ip };
		function = range.function;
		found = place;
	}
	return found;
}

struct code_place place_of_target(const struct system *system, struct function_set *functions,
				  struct code_place from, int64_t distance)
{
	struct code_place near = place_plus(from, distance);
	uint64_t address = place_address(from) + distance;
	if (place_is_mapped(near) && place_address(near) == address)
		return near;

	size_t count;
	const struct image_segment *segments = segments_of(from.mapping, &count);
	for (size_t i = 0; i < count; i++) {
		uint64_t within = address - segments[i].address;
		if (within < segments[i].file_size)
			return place_of_offset(
				system,
				(struct image_offset){ .image = from.mapping->image,
						       .offset = segments[i].offset + within },
				from);
	}
	return count ? (struct code_place){ .ip = address }
		     : place_anywhere(system, functions, near.ip);
}

const struct function_range *range_of_place(struct range_cache *cache,
					    struct function_set *functions, struct code_place place)
{
	const struct function_range *range = &cache->range;

	if (cache->mapping != place.mapping || place.ip < range->start || place.ip >= range->end ||
	    range->has_others) {
		cache->mapping = place.mapping;
		cache->range = function_range_at(functions, place.mapping, place.ip);
	}
	return range;
}

const char *source_path_of(struct source_paths *paths, const char *path)
{
	const char *known = table_pointer(&paths->by_spelling, (uintptr_t)path, 0);
	if (known)
		return known;

	AUTO_TEXT struct text plain = { 0 };
	append_plain_path(&plain, path);
	known = name_pool_intern(&paths->plain, text_terminated(&plain));
	struct table_entry *entry = known && !plain.failed
					    ? table_insert(&paths->by_spelling, (uintptr_t)path, 0)
					    : NULL;
	return entry ? entry->pointer = (void *)known : NULL;
}

void source_paths_free(struct source_paths *paths)
{
	table_free(&paths->by_spelling);
	name_pool_free(&paths->plain);
}
