#include <errno.h>

#include "cli/diff.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "export/exporter.h"
#include "export/html/diff_page.h"
#include "profile/sampled.h"
#include "samples/hybrid.h"

static const char *way_of_recording(const struct recording *recording)
{
	return recording->trace.is_translated	  ? "translation"
	       : recording_is_emulated(recording) ? "emulation"
						  : "the processor";
}

static void warn_of_differences(const struct comparison *comparison, bool names_event)
{
	const struct compared_profile *a = &comparison->sides[SIDE_A],
				      *b = &comparison->sides[SIDE_B];
	const char *way_a = way_of_recording(a->recording), *way_b = way_of_recording(b->recording);
	const struct perf_header *header = recording_header(a->recording);

	diff_note_renamed_files(&comparison->functions.files);
	if (file_pairs_are_of_other_programs(&comparison->functions.files))
		print_warning("the recordings have no program in common");
	if (strcmp(way_a, way_b) != 0)
		print_warning(
			"%s was recorded by %s and %s by %s, so their times cannot be compared, "
			"and libraries may have chosen other code",
			a->recording->name, way_a, b->recording->name, way_b);
	if (a->recording->trace.traces_kernel != b->recording->trace.traces_kernel)
		print_warning("only one of the traces has the kernel's code");
	if (!a->profile.event)
		return;
	if (strcmp(a->profile.event, b->profile.event) != 0)
		print_warning("%s is compared with %s", a->profile.event, b->profile.event);
	if (!names_event && header && has_several_events(header))
		print_message("these are the samples of %s; -e chooses another event",
			      a->profile.event);
}

static void note_folding(const struct comparison *comparison)
{
	if (comparison->sides[SIDE_A].profile.tree.folded_paths ||
	    comparison->sides[SIDE_B].profile.tree.folded_paths)
		print_message(
			"the lightest call paths are folded into their callers on both sides; "
			"--max-paths 0 keeps all");
}

static bool has_callers(const struct compared_profile *own)
{
	vec_for_each(node, &own->profile.tree.nodes)
		if (node > own->profile.tree.nodes.items && node->parent != CALL_TREE_ROOT)
			return true;
	return false;
}

/* Then no path is on both sides. */
static void warn_of_missing_stacks(const struct comparison *comparison)
{
	const struct compared_profile *a = &comparison->sides[SIDE_A],
				      *b = &comparison->sides[SIDE_B];

	if (a->profile.event && has_callers(a) != has_callers(b))
		print_warning("only the samples of %s have call stacks; record both with -g",
			      (has_callers(a) ? a : b)->recording->name);
}

static int build(const struct diff_settings *settings, const struct diff_inputs *inputs,
		 bool wants_paths, struct hind_error *err, struct comparison *out)
{
	struct profile_options options = settings->profile;

	options.skips = settings->path ? 0
			: wants_paths  ? SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS
				       : SKIPS_PATHS;
	options.max_paths = wants_paths ? options.max_paths : 0;
	for (int side = 0; side < SIDES; side++) {
		out->sides[side].recording = inputs->recordings[side];
		options.filter = &inputs->filters[side];
		options.progress = progress_begin(side == SIDE_A ? "Decoding A" : "Decoding B",
						  OUTPUT_AFTERWARDS);
		TRY(settings->lines ? comparison_build_lines(out, side, &options, err)
				    : comparison_build_side(out, side, &options, err));
		progress_end();
		if (!out->sides[side].whole.weight.count)
			print_warning(
				"nothing in %s passes the filters; --tid, --pid and --comms take "
				"those of both recordings",
				inputs->recordings[side]->name);
	}
	TRY(comparison_pair(out, err));
	warn_of_differences(out, options.event || options.itrace.decodes);
	if (wants_paths) {
		warn_of_missing_stacks(out);
		note_folding(out);
	}
	return 0;
}

static int print_changes(const struct diff_settings *settings, struct comparison *comparison,
			 const struct diff_layout *layout, const struct change_options *options,
			 struct hind_error *err)
{
	AUTO(changes_free) struct changes changes = { 0 };
	struct output output = standard_output();

	if (layout->view == DIFF_PATHS)
		TRY(changes_by_path(comparison, options, err, &changes));
	else if (layout->view == DIFF_LINES)
		TRY(changes_by_line(comparison, options, err, &changes));
	else
		TRY(changes_by_function(comparison, options, err, &changes));
	int status = report_changes(comparison, &changes, layout, options->by, &settings->style,
				    &output, err);
	/* A reader that has seen enough must not take away the verdict. */
	bool is_unread = status == HIND_ERR_SYSTEM && err->system_errno == EPIPE;
	return is_unread && settings->fail_above >= 0 ? 0 : status;
}

/* It may replace neither input. */
static int create_page(const struct diff_inputs *inputs, const char *path, struct hind_error *err,
		       struct output *out)
{
	TRY(export_create_output(inputs->paths[SIDE_A], path, err, out));
	output_close(out);
	*out = (struct output){ .fd = -1 };
	return export_create_output(inputs->paths[SIDE_B], path, err, out);
}

int diff_changes(struct diff_settings *settings, const struct diff_inputs *inputs,
		 struct hind_error *err)
{
	AUTO_FUNCTION_CHOICE struct function_choice *symbols = NULL;
	AUTO(comparison_free) struct comparison comparison = { 0 };
	struct diff_layout layout = diff_layout_of(
		inputs->recordings,
		settings->tree	  ? DIFF_PATHS
		: settings->lines ? DIFF_LINES
				  : DIFF_FUNCTIONS,
		profile_takes_samples(inputs->recordings[SIDE_A], &settings->profile));

	TRY(comparison_check_kinds(inputs->recordings, &settings->profile, err));
	if (settings->fail_above >= 0)
		TRY(diff_guard_check(inputs, err));
	TRY(function_choice_create(settings->symbols, CHOICE_IS_LIST, err, &symbols));
	struct change_options options = { .only_changed = settings->style.grid == GRID_TABLE,
					  .least_share = settings->style.min_percent / 100,
					  .functions = symbols,
					  .dsos = settings->style.dsos };
	TRY(diff_layout_find(&layout, settings->style.sort, err, &options.by));

	AUTO(output_close) struct output page = { .fd = -1 };
	if (settings->path)
		TRY(create_page(inputs, settings->path, err, &page));
	TRY(build(settings, inputs, settings->tree || settings->path, err, &comparison));
	if (settings->path) {
		TRY(diff_page_write(&comparison, &layout, &page, err));
		TRY(output_commit(&page, err));
	} else {
		TRY(print_changes(settings, &comparison, &layout, &options, err));
	}
	TRY(input_warn_of_unmet_names(symbols, "--symbols", err));
	int status = diff_finish(inputs, &comparison.sides[SIDE_A].profile.tally,
				 &comparison.sides[SIDE_B].profile.tally);
	return settings->fail_above < 0
		       ? status
		       : diff_guard(&comparison, &options, settings->fail_above, err);
}
