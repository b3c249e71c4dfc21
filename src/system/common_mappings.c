#include "system/model.h"

/* No processor has such addresses, and they are below the kernel's. Each mapping gets 4 GiB. */
#define FIRST_COMMON_ADDRESS (1ULL << 62)
enum { COMMON_SHIFT = 32 };

/* What the executable mappings of one image are like. */
struct image_mappings {
	const struct mapping *first;
	bool moves;  /* they have several addresses */
	bool differ; /* in more than that, so that one may have to be told from another */
	uint32_t common_number; /* from 1 */
};

/* 32-bit code reckons its addresses in 32 bits, and so cannot move up. */
static bool is_movable(const struct system *system, const struct mapping *mapping)
{
	enum image_kind kind = image_describe(mapping->image)->kind;

	return (kind == IMAGE_FILE || kind == IMAGE_VDSO) && !mapping_is_generated(mapping) &&
	       !mapping->patches && !mapping->bytes && !mapping->saved &&
	       mapping->start > UINT32_MAX && mapping->end <= FIRST_COMMON_ADDRESS &&
	       system->kernel_start > FIRST_COMMON_ADDRESS &&
	       !((mapping->end - mapping->start) >> COMMON_SHIFT);
}

static void compare(const struct system *system, struct image_mappings *known,
		    const struct mapping *mapping)
{
	const struct mapping *first = known->first = known->first ? known->first : mapping;

	known->moves |= mapping->start != first->start;
	known->differ |= !is_movable(system, mapping) || mapping->offset != first->offset ||
			 mapping->end - mapping->start != first->end - first->start;
}

static void add_common_mapping(struct system *system, struct image_mappings *known)
{
	struct mapping common = *known->first;
	uint64_t number = system->common_mappings.count;

	common.start = FIRST_COMMON_ADDRESS + (number << COMMON_SHIFT);
	common.end = common.start + (known->first->end - known->first->start);
	common.index = system_mapping_count(system) + number;
	if (vec_push(&system->common_mappings, common))
		known->common_number = number + 1;
	else
		system->failed = true;
}

void model_find_common_mappings(struct system *system)
{
	VEC(struct image_mappings) by_image = { 0 };

	for (size_t i = 0; i < system_mapping_count(system) && !system->failed; i++) {
		const struct mapping *mapping = system_mapping_at(system, i);
		uint32_t image = image_describe(mapping->image)->index;
		if (!vec_extend_to(&by_image, image + 1ULL))
			system->failed = true;
		else if (mapping->executable)
			compare(system, &by_image.items[image], mapping);
	}
	vec_for_each(known, &by_image)
		if (known->moves && !known->differ)
			add_common_mapping(system, known);

	for (size_t i = 0; by_image.items && i < system_mapping_count(system) && !system->failed;
	     i++) {
		struct mapping *mapping = (struct mapping *)system_mapping_at(system, i);
		uint32_t number =
			by_image.items[image_describe(mapping->image)->index].common_number;
		if (number && mapping->executable)
			mapping->common = &system->common_mappings.items[number - 1];
	}
	vec_free(&by_image);
}

bool system_has_common_mappings(const struct system *system)
{
	return system->common_mappings.count;
}

const struct mapping *system_common_mapping(const struct system *system, uint64_t address)
{
	uint64_t number = (address - FIRST_COMMON_ADDRESS) >> COMMON_SHIFT;
	const struct mapping *mapping = number < system->common_mappings.count
						? &system->common_mappings.items[number]
						: NULL;

	return mapping && address < mapping->end ? mapping : NULL;
}

/* A linked file reaches others only by indirect branches. Any other may have direct ones, which
 * need its true address. It is asked so late because images are loaded only when needed. */
static bool is_linked(struct image *image)
{
	size_t count;

	image_segments(image, &count);
	return count;
}

const struct mapping *mapping_to_common(const struct mapping *mapping, uint64_t *address)
{
	if (!mapping || !mapping->common || !is_linked(mapping->image))
		return mapping;
	*address += mapping->common->start - mapping->start;
	return mapping->common;
}
