#include "cli/dump.h"
#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/report_groups.h"
#include "cli/report_waits.h"
#include "profile/sum/results.h"
#include "report/branch_report.h"
#include "report/function_report.h"
#include "report/heading.h"
#include "report/memory_report.h"
#include "report/profile_report.h"
#include "report/record_stats.h"
#include "report/sample_report.h"
#include "report/tree_report.h"
#include "script/header.h"

enum { USUAL_LIST_ROWS = 10, ROWS_AROUND_TABLE = 8 };

#define SETTING(name) offsetof(struct report_settings, name)

static int report_one_function(const struct recording *recording, struct report_settings *settings,
			       struct hind_error *err)
{
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(function_profile_free)
	struct function_profile function = { .counts_instructions = report_sorts_only_by(
						     settings, "instructions") };
	struct output output = standard_output();
	/* There is no end to the calls, so --limit 0 does not list them all. */
	size_t slowest = settings->style.limit ? settings->style.limit : USUAL_LIST_ROWS;

	settings->profile.progress = progress_begin("Decoding", OUTPUT_AFTERWARDS);
	TRY(function_profile_build(recording, &settings->profile, settings->function, slowest,
				   &profile, err, &function));
	progress_end();
	if (settings->style.sort && !function.traced)
		return fail(err, HIND_ERR_ARGUMENT,
			    "samples have no calls for --sort to rank; leave it out");
	vec_for_each(other, &function.namesakes)
		print_message("there is also --function '%s:%s'", other->function->dso,
			      other->function->name);
	if (settings->style.grid == GRID_TABLE)
		TRY(report_heading(recording, &profile, &output, err));
	TRY(report_function_profile(recording, &function, &settings->style, &output, err));
	return input_finish(recording, &profile.tally);
}

static int report_trace(const struct recording *recording, struct report_settings *settings,
			struct hind_error *err)
{
	AUTO(profile_free) struct profile profile = { 0 };
	struct output output = standard_output();

	TRY(report_functions_check(recording, &settings->style, err));
	settings->profile.progress = progress_begin("Decoding", OUTPUT_AFTERWARDS);
	settings->profile.skips =
		settings->tree ? SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS : SKIPS_PATHS;
	settings->profile.folds_only_to_fit = settings->min_percent > 0;
	TRY(profile_build_any(recording, &settings->profile, NULL, err, &profile));
	progress_end();

	if (settings->style.grid == GRID_TABLE)
		TRY(report_heading(recording, &profile, &output, err));
	if (settings->tree)
		TRY(report_tree(&profile, &settings->style, &output, err));
	else
		TRY(report_functions(&profile, &settings->style, &output, err));

	AUTO_TEXT struct text notes = { 0 };
	if (settings->tree)
		profile_note_folding(&profile, &notes);
	print_messages(&notes);
	return input_finish(recording, &profile.tally);
}

static int report_accesses(const struct recording *recording,
			   const struct report_settings *settings, struct hind_error *err)
{
	AUTO(memory_profile_free) struct memory_profile profile = { 0 };
	struct output output = standard_output();

	TRY(memory_key_parse(settings->memory, err, &profile.key));
	TRY(report_memory_check(profile.key, &settings->style, err));
	TRY(memory_profile_build(recording, settings->profile.filter,
				 progress_begin("Decoding", OUTPUT_AFTERWARDS), err, &profile));
	progress_end();
	TRY(report_memory(&profile, &settings->style, &output, err));
	return input_finish(recording, &profile.tally);
}

static int report_sampled(const struct recording *recording, struct report_settings *settings,
			  struct hind_error *err)
{
	AUTO(sampled_profile_free) struct sampled_profile profile = { 0 };
	struct output output = standard_output();

	TRY(report_samples_check(&settings->style, err));
	settings->profile.progress = progress_begin("Reading", OUTPUT_AFTERWARDS);
	TRY(sampled_profile_build(recording, &settings->profile, err, &profile));
	progress_end();
	TRY(report_samples(recording, &profile, &settings->style, &output, err));
	return input_finish(recording, &profile.tally);
}

static int report_list_or_tree(const struct recording *recording, struct report_settings *settings,
			       struct hind_error *err)
{
	AUTO_FUNCTION_CHOICE struct function_choice *symbols = NULL;

	TRY(function_choice_create(settings->symbols, CHOICE_IS_LIST, err, &symbols));
	settings->style.functions = symbols;
	int status = groups_are_wanted(recording, settings)
			     ? groups_run_report(recording, settings, err)
		     : !settings->tree && profile_takes_samples(recording, &settings->profile)
			     ? report_sampled(recording, settings, err)
			     : report_trace(recording, settings, err);
	TRY(status);
	TRY(input_warn_of_unmet_names(symbols, "--symbols", err));
	return status;
}

static int report_edges(const struct recording *recording, struct report_settings *settings,
			struct hind_error *err)
{
	AUTO(edge_counts_free) struct edge_counts counts = { 0 };
	AUTO(tally_free) struct tally tally = { 0 };
	struct output output = standard_output();

	settings->profile.progress = progress_begin("Counting", OUTPUT_AFTERWARDS);
	TRY(branch_counts_take_any(recording, &settings->profile, err, &counts, &tally));
	progress_end();
	TRY(report_branches(recording, &counts, &settings->style, &output, err));
	return input_finish(recording, &tally);
}

static int report_view(const struct recording *recording, struct report_settings *settings,
		       struct hind_error *err)
{
	if (settings->function)
		return report_one_function(recording, settings, err);
	if (settings->waits)
		return waits_run_report(recording, settings->profile, settings->style,
					settings->symbols, err);
	if (settings->memory)
		return report_accesses(recording, settings, err);
	if (settings->branches)
		return report_edges(recording, settings, err);
	return report_list_or_tree(recording, settings, err);
}

/* The usual view of Arm SPE is that of --mem. Programs rely on its columns. */
static int choose_view_of_spe(const struct recording *recording, struct report_settings *settings,
			      struct hind_error *err)
{
	struct profile_options *profile = &settings->profile;
	bool asks_for_samples = profile->event || profile->itrace.decodes || profile->inlined;

	if (!recording->has_spe || groups_are_wanted(recording, settings) || settings->tree ||
	    settings->function || settings->memory || settings->waits)
		return 0;
	if (settings->branches)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"%s is an Arm SPE recording, which has no branch stacks for --branches; "
			"--mem gives its branch misses",
			recording->name);
	if (settings->row_keys || (asks_for_samples && settings->style.grid == GRID_TABLE))
		return 0;
	if (asks_for_samples)
		print_message(
			"these rows are those of --mem; for --event, --itrace and --inline to "
			"apply, add --rows sym");
	profile->event = NULL;
	settings->memory = "";
	return 0;
}

/* People get what they can take in, and programs get everything. */
static void choose_limits(struct report_settings *settings)
{
	struct report_style *style = &settings->style;
	bool for_people = style->grid == GRID_TABLE;

	if (settings->min_percent < 0 && settings->tree && settings->graph.has_min_percent)
		settings->min_percent = settings->graph.style.min_percent;
	if (settings->min_percent < 0)
		settings->min_percent = for_people && settings->tree ? USUAL_MIN_PERCENT : 0;
	if (!settings->graph.has_min_percent)
		settings->graph.style.min_percent = settings->min_percent;
	style->min_percent = settings->min_percent;
	if (style->limit != NO_LIMIT_GIVEN)
		return;
	uint64_t screen_rows = table_rows_on_screen(ROWS_AROUND_TABLE);
	style->limit = for_people && (settings->function || settings->waits) ? USUAL_LIST_ROWS : 0;
	if (for_people && !style->limit && !settings->tree && screen_rows) {
		style->limit = screen_rows;
		style->limit_is_screen = true;
	}
}

static int print_header(const struct recording *recording, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	script_header(recording->file, &text);
	return print_text(&text, err);
}

static bool follows_perf_version(const struct report_settings *settings)
{
	return settings->dumps || settings->header_only ||
	       (settings->stats && settings->style.grid == GRID_TABLE);
}

/* For -D, --stats and --header-only. */
static int list_recording(const struct report_settings *settings, struct hind_error *err)
{
	AUTO_RECORDING struct recording *recording = NULL;
	struct output output = standard_output();

	TRY(report_check_listing(settings, err));
	if (settings->dumps)
		return dump_input(&settings->input, err);
	struct input_settings input = settings->input;
	if (follows_perf_version(settings)) {
		const struct perf_version *version;
		TRY(input_perf_version(&input, err, &version));
		input.changes = version->changes;
	}
	TRY(input_open_recording(&input, err, &recording));
	if (settings->header || settings->header_only)
		TRY(print_header(recording, err));
	if (settings->stats)
		TRY(report_record_stats(recording, settings->style.grid, &output, err));
	return print_damage(recording_damage(recording));
}

static int run_report(void *data, char **words, struct hind_error *err)
{
	(void)words;
	struct report_settings *settings = data;
	if (settings->csv && settings->json)
		return fail(err, HIND_ERR_ARGUMENT, "give only one of --csv and --json");
	settings->style.grid = settings->csv ? GRID_CSV : settings->json ? GRID_JSON : GRID_TABLE;
	if ((settings->header || settings->header_only || settings->stats) &&
	    settings->input.raw_path)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a bare trace has no header and no records; use 'hindtrace info --raw'");
	if (settings->header && (settings->style.grid != GRID_TABLE || settings->dumps))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--header does not go with --csv, --json or -D; use --header-only apart");
	if (settings->input.perf_version && settings->input.perf_version->changes &&
	    !follows_perf_version(settings))
		return fail(err, HIND_ERR_ARGUMENT,
			    "report's tables have only one form; --perf-version goes with "
			    "--header-only, --stats and -D, and with 'hindtrace script'");
	if (settings->dumps || settings->stats || settings->header_only)
		return list_recording(settings, err);
	TRY(groups_read_options(settings, err));
	TRY(report_check_view(settings, err));
	choose_limits(settings);

	AUTO(inputs_close) struct inputs inputs = { 0 };
	TRY(inputs_open(&settings->input, &settings->profile.itrace, &settings->filter, err,
			&inputs));
	const struct recording *recording = inputs.recording;
	if (settings->waits)
		TRY(inputs_refuse_several(recording, "--waits", err));
	if (settings->header)
		TRY(inputs_refuse_several(recording, "--header", err));
	TRY(choose_view_of_spe(recording, settings, err));
	TRY(report_check_recording(recording, settings, err));
	if (settings->header)
		TRY(print_header(recording, err));
	TRY(input_write_log(recording, &settings->profile.itrace, &settings->filter, err));
	input_advise_on_stacks(recording, &settings->profile.chains);
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &settings->filter, err, &filter));
	settings->profile.filter = &filter;
	if ((!settings->branches && !settings->waits) || settings->filter.time)
		input_note_unreal_order(recording, &settings->filter);
	if (!profile_takes_samples(recording, &settings->profile) &&
	    !recording_or_first(recording)->trace.has_branches)
		print_warning(
			"the trace was recorded without branches, so it has no instructions or "
			"calls; use --event for an event's samples, or 'hindtrace script'");
	inputs.names.dsos = settings->style.dsos;
	int status = report_view(recording, settings, err);
	TRY(status);
	TRY(filter_names_warn(&inputs.names, recording, err));
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the instructions and the time went, by function",
	.usage = "[OPTIONS]",
	.description =
		"Shows where the instructions and the time went, or the samples, by function. "
		"For a trace, every count is exact: all of it is decoded, and nothing is sampled.",
	.examples =
		(const struct example[]){
			{ "--limit 20", "The 20 functions that ran the most instructions." },
			{ "--sort srcline --limit 20", "The same for source lines." },
			{ "--sort comm,dso", "A row for each program and library." },
			{ "--sort max_ns", "Find the functions with the slowest calls." },
			{ "--function malloc", "See why one function's slowest call was slow." },
			{ "--waits -S serve", "See what serve waited for, and who held it up." },
			{ "--tree --min-percent 2", "The main branches of the call tree." },
			{ "-g callee", "Each function's own cost, by its callers." },
			{ "--mem=cacheline --limit 20", "The 20 cache lines that cost the most." },
			{ "-i fleet/ --limit 20", "The sum of all the recordings in a folder." },
			{ "--csv --tid 1234", "One thread, for a spreadsheet." },
			{ "--branches --limit 10",
			  "The hottest branches, and how well they are predicted." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Output", report_options, 0 },
			{ NULL, report_perf_options, 0 },
			{ NULL, perf_version_options, SETTING(input) },
			{ "Call stacks of samples", stack_options, SETTING(profile.chains) },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.settings_size = sizeof(struct report_settings),
	.defaults = &(const struct report_settings){ .style.limit = NO_LIMIT_GIVEN,
						     .min_percent = -1,
						     .profile.max_paths = USUAL_MAX_PATHS },
	.run = run_report,
};
