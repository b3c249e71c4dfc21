/* Chooses and ranks the changes of functions and of lines. */
#include "base/options.h"
#include "profile/diff/comparison.h"

bool function_pair_is_chosen(const struct function_pair *pair, const struct change_options *options)
{
	bool has_name = false,
	     has_dso = !options->dsos || is_listed(options->dsos, pair->shown.dso);

	for (int side = 0; side < SIDES; side++) {
		const struct image *image = pair->file ? pair->file->images[side] : NULL;
		has_dso = has_dso ||
			  (image && is_listed(options->dsos, image_describe(image)->short_name));
		for (const struct paired_function *at = pair->members[side]; at; at = at->next)
			has_name |= function_choice_has(options->functions, at->total->function);
	}
	return has_name && has_dso;
}

static int by_falling_size(const void *left, const void *right, void *context)
{
	const struct cost_change *a = left, *b = right;
	enum measure by = *(const enum measure *)context;
	int order = compare_u64(change_size(b, by), change_size(a, by));

	order = order ? order : compare_u64(b->values[SIDE_B][by], a->values[SIDE_B][by]);
	order = order ? order : strcmp(a->function->shown.name, b->function->shown.name);
	order = order ? order : compare_u64(a->function->shown.index, b->function->shown.index);
	order = order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
	order = order ? order : compare_u64(a->lines[SIDE_B], b->lines[SIDE_B]);
	return order ? order : compare_u64(a->lines[SIDE_A], b->lines[SIDE_A]);
}

void changes_rank(struct changes *changes, const struct change_options *options)
{
	enum measure by = options->by;
	double all = 0;
	size_t kept = 0;

	vec_for_each(change, &changes->list)
		all += (double)change_size(change, by);
	vec_for_each(change, &changes->list) {
		uint64_t size = change_size(change, by);
		if ((double)size < options->least_share * all)
			changes->leaves_out |= size > 0;
		else if (size || !options->only_changed)
			changes->list.items[kept++] = *change;
	}
	changes->list.count = kept;
	if (kept)
		qsort_r(changes->list.items, kept, sizeof(struct cost_change), by_falling_size,
			&by);
}

void changes_free(struct changes *changes)
{
	vec_free(&changes->list);
}
