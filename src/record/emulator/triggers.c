#include "record/emulator/triggers.h"

struct searched_file {
	bool is_done;
	symbol_list functions;
};

int triggers_follow_file(struct trigger_search *search, const struct code_change *change,
			 struct hind_error *err, trigger_addresses *addresses)
{
	const struct perf_mmap *map = &change->map;
	if (!search->name)
		return 0;
	for (size_t i = addresses->count; i--;)
		if (addresses->items[i] - map->start < map->length)
			addresses->items[i] = addresses->items[--addresses->count];

	size_t index = image_describe(change->image)->index;
	if (!vec_extend_to(&search->files, index + 1))
		return fail_memory(err);
	struct searched_file *file = &search->files.items[index];
	if (!file->is_done)
		TRY(find_functions(change->image, search->name, true, err, &file->functions));
	file->is_done = true;
	search->found |= file->functions.count > 0;
	vec_for_each(function, &file->functions)
		if (function->start - map->offset < map->length &&
		    !vec_push(addresses, map->start + function->start - map->offset))
			return fail_memory(err);
	return 0;
}

bool triggers_within(const trigger_addresses *addresses, uint64_t start, uint64_t size)
{
	vec_for_each(address, addresses)
		if (*address - start < size)
			return true;
	return false;
}

void trigger_search_free(struct trigger_search *search)
{
	vec_for_each(file, &search->files)
		vec_free(&file->functions);
	vec_free(&search->files);
}
