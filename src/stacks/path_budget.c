#include "stacks/fold.h"
#include "stacks/pass_state.h"

/* Where no paths are wanted, a tree of so many stays in the cache. */
enum { PASSING_PATHS = 32 << 10 };

int profile_fold(struct profile *profile, unsigned skips, const struct call_sink *sink,
		 uint32_t *kept, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	bool sums = !(skips & SKIPS_FUNCTION_TOTALS), tells = sink && sink->fold;

	call_tree_drop_index(&profile->tree);
	call_tree_keep_parents(&profile->tree, kept);
	if (sums || tells)
		TRY(call_outline_make_unsorted(&profile->tree, err, &outline));
	if (sums)
		TRY(function_totals_add_folded(&profile->folded, &outline, kept, err));
	if (tells)
		TRY(sink->fold(sink->context, &outline, kept, err));
	call_tree_fold(&profile->tree, kept);
	return 0;
}

/* Folding takes time for each path and each frame that stays, so those earn more room. */
void pass_set_path_limit(struct stack_pass *pass, size_t frames)
{
	const struct pass_options *options = &pass->options;
	size_t least = 2 * pass->profile->tree.nodes.count + frames / 4;

	if (options->skips & SKIPS_PATHS)
		pass->path_limit = PASSING_PATHS + least;
	else if (options->max_paths && options->max_paths < UINT32_MAX)
		pass->path_limit =
			max_u64(PATHS_IN_MEMORY * options->max_paths, PASSING_PATHS + least);
	else
		pass->path_limit = SIZE_MAX;
}

struct folding {
	uint32_t *kept;
	size_t frames;
};

static void keep_paths(void *context, frame_list *frames)
{
	struct folding *folding = context;

	folding->frames += frames->count + 1;
	vec_for_each(frame, frames)
		folding->kept[frame->path] = true;
}

static void renumber_paths(void *context, frame_list *frames)
{
	vec_for_each(frame, frames)
		frame->path = ((const struct folding *)context)->kept[frame->path];
}

int pass_fold_paths(struct stack_pass *pass, struct hind_error *err)
{
	const struct pass_options *options = &pass->options;
	struct call_tree *tree = &pass->profile->tree;
	AUTO_FREE uint32_t *kept = calloc(tree->nodes.count, sizeof(*kept));
	struct folding folding = { .kept = kept };

	call_tree_drop_index(tree);
	bool chooses = !(options->skips & SKIPS_PATHS) && !options->recounts_paths;
	if (!kept || (chooses && !call_tree_keep_heaviest(tree, NULL, options->max_paths, kept)))
		return fail_memory(err);
	for (size_t i = 0; i < pass->fixed_paths; i++)
		kept[i] = true;
	stitcher_visit_frames(&pass->stitcher, keep_paths, &folding);
	TRY(profile_fold(pass->profile, options->skips, pass->stitcher.sink, kept, err));
	stitcher_visit_frames(&pass->stitcher, renumber_paths, &folding);
	pass_set_path_limit(pass, folding.frames);
	return 0;
}
