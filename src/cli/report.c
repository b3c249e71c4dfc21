#include <stdio.h>
#include <sys/ioctl.h>

#include "cli/dump.h"
#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/report_sort.h"
#include "cli/report_waits.h"
#include "profile/sum/results.h"
#include "report/branch_report.h"
#include "report/function_report.h"
#include "report/line_report.h"
#include "report/memory_report.h"
#include "report/profile_report.h"
#include "report/sample_report.h"
#include "report/tree_report.h"

#define NO_LIMIT_GIVEN UINT64_MAX
#define USUAL_MIN_PERCENT 0.5
enum { USUAL_LIST_ROWS = 10, LEAST_SCREEN_ROWS = 20, ROWS_AROUND_TABLE = 8 };

struct report_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct report_style style;
	struct sort_order sort;
	struct profile_options profile;
	bool csv, json, branches, tree, waits, dumps;
	double min_percent; /* negative if it was not given */
	const char *function, *symbols;
	const char *memory; /* how --mem groups, or NULL without it */
};

/* Of perf's ways to draw call graphs we have one. */
static int option_call_graph(void *field, const char *value, struct hind_error *err)
{
	(void)err;
	*(bool *)field = !is_listed(value, "none");
	return 0;
}

#define SETTING(name) offsetof(struct report_settings, name)

static const struct option_spec report_options[] = {
	{ 0, "csv", NULL, option_flag, SETTING(csv), "print CSV, with times in nanoseconds" },
	{ 0, "json", NULL, option_flag, SETTING(json), "print JSON, with times in nanoseconds" },
	{ 's', "sort", "COLUMNS", option_sort, SETTING(sort),
	  "sort by these columns, named as in --csv (default: self_instructions, or self_period); srcline gives a row for each source line" },
	{ 0, "stacks", "RULES", option_stack_rules, SETTING(profile.rules),
	  "how calls are paired with returns: exact (the default), or perf" },
	{ 0, "limit", "N", option_number, SETTING(style.limit),
	  "print only the first N rows, or all for 0 (default: on a terminal, a screenful)" },
	{ 0, "tree", NULL, option_flag, SETTING(tree), "show the call tree" },
	{ 0, "max-paths", "N", option_number, SETTING(profile.max_paths),
	  "for --tree: fold lighter call paths into their callers past N, or never for 0 (default: 1000000)" },
	{ 0, "min-percent", "PERCENT", option_percent, SETTING(min_percent),
	  "leave out smaller functions or paths (default: 0, but 0.5 for a table of --tree)" },
	{ 'S', "symbols", "LIST", option_string, SETTING(symbols), "list only these functions" },
	{ 'd', "dsos", "LIST", option_string, SETTING(style.dsos),
	  "list only the functions in these files" },
	{ 0, "function", "NAME", option_string, SETTING(function),
	  "show one function: its latency, callers, callees and slowest calls" },
	{ 0, "waits", NULL, option_flag, SETTING(waits),
	  "show where threads were blocked, who woke them, and what that thread was doing" },
	{ 0, "inline", NULL, option_flag, SETTING(profile.inlined),
	  "show inlined functions too, from DWARF" },
	{ 0, "mem", "[GROUP]", option_string, SETTING(memory),
	  "latency and misses from Arm SPE or PEBS, by function (the default), line, source, page or cacheline" },
	{ 'b', "branches", NULL, option_flag, SETTING(branches),
	  "show the hot edges and blocks, from branch stacks or Intel PT" },
	{ 'e', "event", "NAME", option_string, SETTING(profile.event),
	  "only this event's samples; intel_pt is the trace itself" },
	{ 0, "itrace", "[LETTERS]", option_sampling, SETTING(profile.itrace),
	  "report on samples made from the trace, in perf's letters" },
	{ 0, "stdio", NULL, NULL, 0, "ignored; there is no other interface" },
	{ 0 },
};

/* perf's names for our views, and its options that ask for what our tables always have. */
static const struct option_spec perf_options[] = {
	{ .letter = 'g',
	  .name = "call-graph",
	  .value = "[ KIND]",
	  .set = option_call_graph,
	  .offset = SETTING(tree) },
	{ .name = "branch-stack", .value = NULL, .set = option_flag, .offset = SETTING(branches) },
	{ .name = "mem-mode", .value = "[GROUP]", .set = option_string, .offset = SETTING(memory) },
	{ .name = "percent-limit",
	  .value = "PERCENT",
	  .set = option_percent,
	  .offset = SETTING(min_percent) },
	{ .letter = 'D',
	  .name = "dump-raw-trace",
	  .value = NULL,
	  .set = option_flag,
	  .offset = SETTING(dumps) },
	{ .letter = 'n', .name = "show-nr-samples" },
	{ .name = "show-total-period" },
	{ .name = "children" },
	{ .name = "no-children" },
	{ .letter = 'q', .name = "quiet" },
	{ .letter = 'v', .name = "verbose" },
	{ 0 },
};

static bool sorts_only_by(const struct report_settings *settings, const char *column)
{
	const char *sort = settings->style.sort;
	return sort && is_listed(sort, column) && strlen(sort) <= strlen(column) + strlen(",");
}

static int report_one_function(const struct recording *recording, struct report_settings *settings,
			       struct hind_error *err)
{
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(function_profile_free)
	struct function_profile function = { .counts_instructions =
						     sorts_only_by(settings, "instructions") };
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
				 progress_begin("Decoding", OUTPUT_MEANWHILE), err, &profile));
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

static bool lists_lines(const struct report_settings *settings)
{
	return settings->sort.keys & KEY_SOURCE_LINE;
}

static int report_source_lines(const struct recording *recording, struct report_settings *settings,
			       struct hind_error *err)
{
	AUTO(line_profile_free) struct line_profile profile = { 0 };
	struct output output = standard_output();

	settings->profile.progress = progress_begin("Counting", OUTPUT_AFTERWARDS);
	TRY(line_profile_build(recording, &settings->profile, err, &profile));
	progress_end();
	report_lines_choose(&profile, &settings->style);
	if (!(settings->sort.keys & KEY_SYMBOL))
		line_profile_join_functions(&profile);
	TRY(report_lines(&profile, &settings->style, &output, err));
	return input_finish(recording, &profile.code.tally);
}

static int report_list(const struct recording *recording, struct report_settings *settings,
		       struct hind_error *err)
{
	AUTO_FUNCTION_CHOICE struct function_choice *symbols = NULL;

	TRY(function_choice_create(settings->symbols, CHOICE_IS_LIST, err, &symbols));
	settings->style.functions = symbols;
	int status = lists_lines(settings) ? report_source_lines(recording, settings, err)
		     : profile_takes_samples(recording, &settings->profile)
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

static int check_view(const struct report_settings *settings, struct hind_error *err)
{
	if (settings->tree + !!settings->function + !!settings->memory + settings->branches +
		    settings->waits >
	    1)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give only one of --tree, --function, --waits, --mem and --branches");
	if (settings->style.sort && settings->tree)
		return fail(err, HIND_ERR_ARGUMENT, "--sort does not apply to --tree");
	if (settings->style.sort && settings->function &&
	    !sorts_only_by(settings, "instructions") && !sorts_only_by(settings, "duration_ns"))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--sort ranks the calls of --function only by duration_ns or instructions");
	if (lists_lines(settings) &&
	    (settings->tree || settings->function || settings->memory || settings->branches ||
	     settings->waits || settings->profile.rules != STACKS_EXACT))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--sort srcline is a view of its own, and does not go with --tree, "
			    "--function, --waits, --mem, --branches or --stacks");
	if (settings->function && settings->csv)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--function prints several tables; give --json instead of --csv");
	return settings->waits ? waits_check_options(&settings->profile, &settings->style, err) : 0;
}

static int check_choice_of_rows(const struct report_settings *settings, struct hind_error *err)
{
	bool lists_functions =
		!settings->tree && !settings->function && !settings->memory && !settings->branches;

	if (settings->min_percent > 0 && !lists_functions && !settings->tree)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--min-percent does not apply to --function, --mem or --branches");
	if ((settings->symbols || settings->style.dsos) && !lists_functions)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--symbols and --dsos do not apply to --tree, --function, --mem or "
			    "--branches");
	return 0;
}

/* Arm SPE has one view, whether or not --mem asks for it. */
static int choose_view_of_spe(const struct recording *recording, struct report_settings *settings,
			      struct hind_error *err)
{
	if (!recording->has_spe || lists_lines(settings) || settings->tree || settings->function ||
	    settings->memory || settings->waits)
		return 0;
	if (settings->branches)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"%s is an Arm SPE recording, which has no branch stacks for --branches; "
			"--mem gives its branch misses",
			recording->name);
	settings->memory = "";
	return 0;
}

/* People get what they can take in, and programs get everything. */
static void choose_limits(struct report_settings *settings)
{
	struct report_style *style = &settings->style;
	bool for_people = style->grid == GRID_TABLE;
	struct winsize screen = { 0 };

	if (settings->min_percent < 0)
		settings->min_percent = for_people && settings->tree ? USUAL_MIN_PERCENT : 0;
	style->min_percent = settings->min_percent;
	if (style->limit != NO_LIMIT_GIVEN)
		return;
	style->limit = for_people && (settings->function || settings->waits) ? USUAL_LIST_ROWS : 0;
	if (for_people && !style->limit && !settings->tree &&
	    !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen)) {
		style->limit = max_u64(screen.ws_row, LEAST_SCREEN_ROWS + ROWS_AROUND_TABLE) -
			       ROWS_AROUND_TABLE;
		style->limit_is_screen = true;
	}
}

static int run_report(void *data, char **words, struct hind_error *err)
{
	(void)words;
	struct report_settings *settings = data;
	if (settings->dumps)
		return dump_input(&settings->input, err);
	if (settings->csv && settings->json)
		return fail(err, HIND_ERR_ARGUMENT, "give only one of --csv and --json");
	settings->style.grid = settings->csv ? GRID_CSV : settings->json ? GRID_JSON : GRID_TABLE;
	settings->style.sort = *settings->sort.columns ? settings->sort.columns : NULL;
	TRY(check_view(settings, err));
	choose_limits(settings);

	AUTO(inputs_close) struct inputs inputs = { 0 };
	TRY(inputs_open(&settings->input, &settings->profile.itrace, &settings->filter, err,
			&inputs));
	const struct recording *recording = inputs.recording;
	if (settings->waits)
		TRY(inputs_refuse_several(recording, "--waits", err));
	TRY(choose_view_of_spe(recording, settings, err));
	TRY(check_choice_of_rows(settings, err));
	TRY(input_write_log(recording, &settings->profile.itrace, &settings->filter, err));
	input_advise_on_stacks(recording, &settings->profile.chains);
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &settings->filter, err, &filter));
	settings->profile.filter = &filter;
	if ((!settings->branches && !settings->waits) || settings->filter.time)
		input_note_unreal_order(recording, &settings->filter);
	if (settings->function)
		return report_one_function(recording, settings, err);
	if (settings->waits)
		return waits_run_report(recording, settings->profile, settings->style,
					settings->symbols, err);
	if (settings->tree)
		return report_trace(recording, settings, err);
	if (settings->memory)
		return report_accesses(recording, settings, err);
	if (settings->branches)
		return report_edges(recording, settings, err);
	return report_list(recording, settings, err);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the instructions and the time went, by function",
	.usage = "[OPTIONS]",
	.description =
		"For a trace, every count is exact: all of it is decoded, and nothing is sampled.",
	.examples =
		(const struct example[]){
			{ "--limit 20", "The 20 functions that ran the most instructions." },
			{ "--sort srcline --limit 20", "The same for source lines." },
			{ "--sort max_ns", "Find the functions with the slowest calls." },
			{ "--function malloc", "See why one function's slowest call was slow." },
			{ "--waits -S serve", "See what serve waited for, and who held it up." },
			{ "--tree --min-percent 2", "The main branches of the call tree." },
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
			{ NULL, perf_options, 0 },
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
