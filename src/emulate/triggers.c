#include "emulate/triggers.h"

struct emulated_file {
	bool is_done;
	trigger_list functions, routines; /* the second are those that its resolvers can choose */
};

/* A plugin sees no registers, and the process may be gone by the time that we hear of its code, so
 * an IFUNC's choice cannot be read. */
static int search_file(struct emulated_file *file, struct image *image, const char *name,
		       struct hind_error *err)
{
	const char *path = image_file_path(image);
	file->is_done = true;
	if (path)
		TRY(find_trigger_functions(path, name, err, &file->functions));
	vec_for_each(function, &file->functions)
		if (function->is_resolver)
			TRY(find_candidate_routines(path, function, err, &file->routines));
	return 0;
}

static bool add_addresses(trigger_addresses *addresses, const struct perf_mmap *map,
			  const trigger_list *functions, enum block_trigger kind)
{
	vec_for_each(function, functions) {
		struct trigger_address at = { .address = map->start + function->start - map->offset,
					      .kind = kind };
		if (!function->is_resolver && function->start - map->offset < map->length &&
		    !vec_push(addresses, at))
			return false;
	}
	return true;
}

int triggers_follow_file(struct trigger_search *search, const struct code_change *change,
			 struct hind_error *err, trigger_addresses *addresses)
{
	const struct perf_mmap *map = &change->map;
	if (!search->name)
		return 0;
	for (size_t i = addresses->count; i--;)
		if (addresses->items[i].address - map->start < map->length)
			addresses->items[i] = addresses->items[--addresses->count];

	size_t index = image_describe(change->image)->index;
	if (!vec_extend_to(&search->files, index + 1))
		return fail_memory(err);
	struct emulated_file *file = &search->files.items[index];
	if (!file->is_done)
		TRY(search_file(file, change->image, search->name, err));
	size_t before = addresses->count;
	if (!add_addresses(addresses, map, &file->functions, TRIGGERS_ALWAYS) ||
	    !add_addresses(addresses, map, &file->routines, TRIGGERS_THROUGH_POINTER))
		return fail_memory(err);
	search->found |= addresses->count > before;
	return 0;
}

enum block_trigger triggers_within(const trigger_addresses *addresses, uint64_t start,
				   uint64_t size)
{
	vec_for_each(at, addresses)
		if (at->address - start < (at->kind == TRIGGERS_ALWAYS ? size : 1))
			return at->kind;
	return TRIGGERS_NEVER;
}

void trigger_search_free(struct trigger_search *search)
{
	vec_for_each(file, &search->files) {
		vec_free(&file->functions);
		vec_free(&file->routines);
	}
	vec_free(&search->files);
}
