#include "profile/profile.h"

#include "profile/perf/profile.h"
#include "profile/sum/results.h"
#include "stacks/fold.h"

int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	if (options->rules == STACKS_PERF) {
		profile_clear(profile);
		return perf_profile_fill(recording, options, sink, err, profile);
	}
	struct pass_options exact = pass_options_of(options);
	return stack_pass_run(recording, &exact, sink, err, profile);
}

int profile_fold_lightest(struct profile *profile, const struct profile_options *options,
			  struct hind_error *err)
{
	struct call_tree *tree = &profile->tree;
	if (!options->max_paths || tree->nodes.count - 1 <= options->max_paths ||
	    (options->skips & SKIPS_PATHS) || (options->folds_only_to_fit && !tree->folded_paths))
		return 0;

	AUTO_FREE uint32_t *kept = calloc(tree->nodes.count, sizeof(*kept));
	if (!kept || !call_tree_keep_heaviest(tree, NULL, options->max_paths, kept))
		return fail_memory(err);
	return profile_fold(profile, options->skips, NULL, kept, err);
}

/* The paths that are left lack what they had before they were last folded. */
static int recount_paths(const struct recording *recording, struct pass_options pass,
			 struct profile *profile, struct hind_error *err)
{
	size_t fixed = profile->tree.nodes.count;

	pass.recounts_paths = true;
	pass.keeps_checkpoints = false;
	TRY(stack_pass_run(recording, &pass, NULL, err, profile));

	AUTO_FREE uint32_t *kept = calloc(profile->tree.nodes.count, sizeof(*kept));
	if (!kept)
		return fail_memory(err);
	for (size_t i = 0; i < fixed; i++)
		kept[i] = true;
	return profile_fold(profile, pass.skips, NULL, kept, err);
}

static int settle_stacks(const struct recording *recording, const struct pass_options *pass,
			 const struct call_sink *sink, struct profile *profile,
			 struct hind_error *err)
{
	TRY(stack_pass_run(recording, pass, sink, err, profile));
	if (profile->borrows_session || !profile_needs_second_pass(profile))
		return 0;
	if (sink)
		sink->restart(sink->context);
	return stack_pass_run(recording, pass, sink, err, profile);
}

static void forget_code(const struct profile_options *options, struct profile *profile)
{
	if (!options->replays && !profile->borrows_session)
		decode_session_forget(&profile->session->code);
}

int profile_finish_paths(const struct recording *recording, const struct profile_options *options,
			 struct pass_options pass, struct profile *profile, struct hind_error *err)
{
	bool recounts = profile->tree.folded_paths && !(options->skips & SKIPS_PATHS);

	call_tree_drop_index(&profile->tree);
	if (!recounts)
		forget_code(options, profile);
	TRY(profile_fold_lightest(profile, options, err));
	if (recounts)
		TRY(recount_paths(recording, pass, profile, err));
	forget_code(options, profile);
	return 0;
}

int profile_build(const struct recording *recording, const struct profile_options *options,
		  const struct call_sink *sink, struct hind_error *err, struct profile *out)
{
	if (recording->sum)
		return sink ? recording_refuse_several(recording, err)
			    : sum_profile(recording->sum, options, err, out);
	if (!out->session)
		TRY(profile_init(out, err));
	if (options->rules == STACKS_PERF) {
		TRY(profile_replay(recording, options, sink, err, out));
		return profile_fold_lightest(out, options, err);
	}

	struct pass_options pass = pass_options_of(options);
	pass.keeps_checkpoints = options->replays;
	/* Checkpoints that others have made are of the whole trace. */
	if (out->borrows_session && options->filter && options->filter->times.ranges.count) {
		pass.start = profile_checkpoint_before(
			out, options->filter->times.ranges.items->first, UINT64_MAX);
		pass.counts_anew = true;
	}
	TRY(settle_stacks(recording, &pass, sink, out, err));
	return profile_finish_paths(recording, options, pass, out, err);
}

int profile_settle(const struct recording *recording, const struct profile_options *options,
		   struct hind_error *err, struct profile *out)
{
	struct profile_options settling = *options;

	settling.skips = SKIPS_ALL;
	settling.replays = true;
	return profile_build(recording, &settling, NULL, err, out);
}

void profile_note_folding(const struct profile *profile, struct text *lines)
{
	if (!profile->tree.folded_paths)
		return;
	text_string(lines, "kept the heaviest ");
	text_grouped(lines, profile->tree.nodes.count - 1, 0);
	text_string(lines, " call paths, and folded the others into their callers; ");
	text_string(lines, profile->tree.folded_early
				   ? "a path lacks its share of recordings in which it was folded"
				   : "totals are exact");
	text_string(lines, ", and --max-paths 0 keeps all\n");
}
