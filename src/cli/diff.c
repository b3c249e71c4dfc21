#include "cli/diff.h"

#include "cli/filter_names.h"
#include "cli/messages.h"
#include "cli/option_values.h"
#include "cli/progress.h"
#include "cli/table_size.h"
#include "report/diff/divergence_report.h"

enum { ROWS_AROUND_TABLE = 12 };

#define SETTING(name) offsetof(struct diff_settings, name)

static const struct option_spec change_options[] = {
	{ 0, "tree", NULL, option_flag, SETTING(tree), "compare call paths, and not functions" },
	{ 0, "lines", NULL, option_flag, SETTING(lines), "compare source lines" },
	{ 'o', "output", "FILE", option_string, SETTING(path),
	  "write a differential flame graph to this .html file" },
	{ 0, "csv", NULL, option_flag, SETTING(csv), "print CSV, with times in nanoseconds" },
	{ 0, "json", NULL, option_flag, SETTING(json), "print JSON, with times in nanoseconds" },
	{ 's', "sort", "MEASURE", option_string, SETTING(style.sort),
	  "rank by the change in this, such as calls, total_ns or p99_ns (default: instructions, or periods)" },
	{ 0, "limit", "N", option_number, SETTING(style.limit),
	  "print only the first N rows, or all for 0 (default: on a terminal, a screenful)" },
	{ 0, "min-percent", "PERCENT", option_percent, SETTING(min_percent),
	  "leave out rows with less of all the change (default: 0, but 0.5 for a table of --tree)" },
	{ 0, "fail-above", "PERCENT", option_growth, SETTING(fail_above),
	  "exit with status 4 if B ran so many more instructions than A" },
	{ 'S', "symbols", "LIST", option_string, SETTING(symbols), "only these functions" },
	{ 'd', "dsos", "LIST", option_string, SETTING(style.dsos), "only the code in these files" },
	{ 0, "inline", NULL, option_flag, SETTING(profile.inlined),
	  "show inlined functions too, from DWARF" },
	{ 0, "max-paths", "N", option_number, SETTING(profile.max_paths),
	  "for --tree and -o: fold lighter call paths into their callers past N, or never for 0 (default: 1000000)" },
	{ 'e', "event", "NAME", option_string, SETTING(profile.event),
	  "the event whose samples are compared (default: A's first); intel_pt is the trace itself" },
	{ 0, "itrace", "[LETTERS]", option_sampling, SETTING(profile.itrace),
	  "compare samples made from the traces, in perf's letters" },
	{ 0 },
};

static const struct option_spec first_options[] = {
	{ 0, "first", NULL, option_flag, SETTING(first),
	  "find the first branch at which two runs of one program go different ways" },
	{ 0, "function", "NAME", option_string, SETTING(function),
	  "the same for its slowest call and a typical one, in one recording; --sort instructions takes the largest" },
	{ 0, "libraries", NULL, option_flag, SETTING(libraries),
	  "also compare what libraries do inside a call" },
	{ 0 },
};

struct given_option {
	const char *name;
	bool is_given;
};

static int refuse_any(const struct given_option *options, size_t count, const char *view,
		      struct hind_error *err)
{
	for (size_t i = 0; i < count; i++)
		if (options[i].is_given)
			return fail(err, HIND_ERR_ARGUMENT, "%s does not apply to %s",
				    options[i].name, view);
	return 0;
}

static int check_first(const struct diff_settings *settings, struct hind_error *err)
{
	const struct profile_options *profile = &settings->profile;
	const char *sort = settings->style.sort;
	const struct given_option of_tables[] = {
		{ "--tree", settings->tree },
		{ "--lines", settings->lines },
		{ "--output", settings->path },
		{ "--csv", settings->csv },
		{ "--sort", sort && !settings->function },
		{ "--limit", settings->style.limit != NO_LIMIT_GIVEN },
		{ "--min-percent", settings->min_percent >= 0 },
		{ "--fail-above", settings->fail_above >= 0 },
		{ "--symbols", settings->symbols },
		{ "--inline", profile->inlined },
		{ "--max-paths", profile->max_paths != USUAL_MAX_PATHS },
		{ "--event", profile->event },
		{ "--itrace", profile->itrace.decodes },
		{ "An option for the stacks of samples", profile->chains.stitches_lbr ||
								 profile->chains.estimate_age ||
								 profile->chains.ignores_trace },
	};
	const struct given_option of_calls[] = { { "--time", settings->filter.time },
						 { "--cpu", settings->filter.cpus } };

	if (settings->libraries && settings->style.dsos)
		return fail(err, HIND_ERR_ARGUMENT, "give only one of --libraries and --dsos");
	TRY(refuse_any(of_tables, COUNT_OF(of_tables), "--first", err));
	if (sort && strcmp(sort, "instructions") != 0 && strcmp(sort, "duration_ns") != 0)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--sort ranks the calls of --function only by duration_ns or instructions");
	return settings->function
		       ? 0
		       : refuse_any(of_calls, COUNT_OF(of_calls),
				    "--first of two runs, which begins at their starts", err);
}

static int check_page(const struct diff_settings *settings, struct hind_error *err)
{
	const char *extension = strrchr(settings->path, '.');
	const struct given_option of_tables[] = {
		{ "--tree", settings->tree },
		{ "--lines", settings->lines },
		{ "--csv", settings->csv },
		{ "--json", settings->json },
		{ "--sort", settings->style.sort },
		{ "--limit", settings->style.limit != NO_LIMIT_GIVEN },
		{ "--min-percent", settings->min_percent >= 0 },
		{ "--symbols", settings->symbols },
		{ "--dsos", settings->style.dsos },
	};

	if (!extension ||
	    (strcasecmp(extension, ".html") != 0 && strcasecmp(extension, ".htm") != 0))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"-o writes a page, so its name must end in .html; tables go to standard output");
	return refuse_any(of_tables, COUNT_OF(of_tables), "the page of -o", err);
}

static int check_changes(const struct diff_settings *settings, struct hind_error *err)
{
	const struct given_option of_lists[] = { { "--symbols", settings->symbols },
						 { "--dsos", settings->style.dsos } };

	if (settings->csv && settings->json)
		return fail(err, HIND_ERR_ARGUMENT, "give only one of --csv and --json");
	if (settings->lines && (settings->tree || settings->profile.inlined))
		return fail(err, HIND_ERR_ARGUMENT, "--tree and --inline do not apply to --lines");
	if (settings->profile.itrace.log.enabled)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--itrace=d does not apply to diff; give it to script");
	if (settings->libraries)
		return fail(err, HIND_ERR_ARGUMENT, "--libraries works only with --first");
	if (settings->path)
		return check_page(settings, err);
	if (!settings->tree && settings->profile.max_paths != USUAL_MAX_PATHS)
		return fail(err, HIND_ERR_ARGUMENT, "--max-paths works only with --tree and -o");
	return settings->tree ? refuse_any(of_lists, COUNT_OF(of_lists), "--tree", err) : 0;
}

/* People get what they can take in, and programs get everything. */
static void choose_style(struct diff_settings *settings)
{
	struct report_style *style = &settings->style;
	bool for_people = !settings->csv && !settings->json;

	style->grid = for_people ? GRID_TABLE : settings->csv ? GRID_CSV : GRID_JSON;
	style->min_percent = settings->min_percent >= 0	    ? settings->min_percent
			     : for_people && settings->tree ? USUAL_MIN_PERCENT
							    : 0;
	if (style->limit != NO_LIMIT_GIVEN)
		return;
	style->limit = for_people && !settings->tree ? table_rows_on_screen(ROWS_AROUND_TABLE) : 0;
	style->limit_is_screen = style->limit;
}

/* As in perf diff, what is left out is the file that `record` has moved aside, and its new one. */
static int choose_paths(const struct diff_settings *settings, char **words, struct hind_error *err,
			const char *paths[SIDES])
{
	const struct input_settings *input = &settings->input;
	size_t count = 0, most = settings->function ? 1 : SIDES;

	while (words[count])
		count++;
	bool has_option = input->paths.count || input->raw_path;
	if (count + has_option > most || input->paths.count > 1)
		return fail(
			err, HIND_ERR_ARGUMENT,
			settings->function
				? "--function compares two calls in one recording; to compare a function in two, use -S"
				: "diff compares two recordings; give only A and B");
	if (input->raw_path && !settings->function)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--raw works only with --function, since it names one input");
	paths[SIDE_A] = count + has_option == SIDES ? words[0] : "perf.data.old";
	paths[SIDE_B] = has_option || !count ? input_path(input) : words[count - 1];
	if (!strcmp(paths[SIDE_A], "-") && !strcmp(paths[SIDE_B], "-"))
		return fail(err, HIND_ERR_ARGUMENT, "only one of A and B can be standard input");
	return 0;
}

static int open_side(const struct diff_settings *settings, int side, struct hind_error *err,
		     struct diff_inputs *inputs)
{
	struct input_settings input = settings->input;
	struct recording *recording;

	input.path = input.raw_path ? NULL : inputs->paths[side];
	TRY(input_open_trace(&input, &settings->profile.itrace, err, &recording));
	inputs->recordings[side] = recording;
	input_advise_on_stacks(recording, &settings->profile.chains);
	return recording_filter(recording, &settings->filter, err, &inputs->filters[side]);
}

static void close_inputs(struct diff_inputs *inputs)
{
	for (int side = 0; side < SIDES; side++) {
		filter_free(&inputs->filters[side]);
		recording_close((struct recording *)inputs->recordings[side]);
	}
}

void diff_note_renamed_files(const struct file_pairs *files)
{
	vec_for_each(pair, &files->list) {
		struct image *a = (*pair)->images[SIDE_A], *b = (*pair)->images[SIDE_B];
		if (a && b && !(*pair)->is_generated &&
		    strcmp(image_describe(a)->short_name, image_describe(b)->short_name) != 0)
			print_message("%s in A is taken to be %s in B",
				      image_describe(a)->short_name, image_describe(b)->short_name);
	}
}

int diff_finish(const struct diff_inputs *inputs, const struct tally *a, const struct tally *b)
{
	int status_a = a ? input_finish(inputs->recordings[SIDE_A], a) : STATUS_DONE;
	int status_b = input_finish(inputs->recordings[SIDE_B], b);

	remember_damage(NULL);
	return status_a ? status_a : status_b;
}

static int find_first(struct diff_settings *settings, const struct diff_inputs *inputs,
		      struct hind_error *err)
{
	AUTO(divergence_free) struct divergence divergence = { 0 };
	struct output output = standard_output();
	struct divergence_options options = {
		.code = { .libraries = settings->libraries, .dsos = settings->style.dsos },
		.ranks_by_instructions =
			settings->style.sort && !strcmp(settings->style.sort, "instructions"),
		.progress = progress_begin("Comparing", OUTPUT_AFTERWARDS),
	};

	settings->profile.filter = &inputs->filters[SIDE_B];
	settings->profile.progress = options.progress;
	settings->profile.chains.ignores_trace = true;
	TRY(settings->function ? divergence_of_calls(inputs->recordings[SIDE_B], settings->function,
						     &settings->profile, &options, err, &divergence)
			       : divergence_of_runs(inputs->recordings, inputs->filters, &options,
						    err, &divergence));
	progress_end();

	diff_note_renamed_files(&divergence.places.files);
	if (divergence.threads.count > 1 && divergence.threads.items[1].outcome == OUTCOME_PARTED)
		input_note_unreal_order(inputs->recordings[SIDE_B], &settings->filter);
	TRY(settings->json ? report_divergence_as_json(&divergence, &output, err)
			   : report_divergence(&divergence, &output, err));

	const struct tally *first = &divergence.traces[SIDE_A].tally;
	int status = settings->function
			     ? diff_finish(inputs, NULL, first)
			     : diff_finish(inputs, first, &divergence.traces[SIDE_B].tally);
	if (status || divergence.threads.items->outcome != OUTCOME_UNKNOWN)
		return status;
	return fail(
		err, HIND_ERR_UNSUPPORTED,
		"whether they part is not known, since some trace is missing; hindtrace info says why");
}

static int run_diff(void *data, char **words, struct hind_error *err)
{
	struct diff_settings *settings = data;
	AUTO(close_inputs) struct diff_inputs inputs = { 0 };

	settings->first |= settings->function != NULL;
	/* As in report and in perf diff. */
	if (settings->style.sort && !strcmp(settings->style.sort, "srcline")) {
		settings->lines = true;
		settings->style.sort = NULL;
	}
	TRY(settings->first ? check_first(settings, err) : check_changes(settings, err));
	TRY(choose_paths(settings, words, err, inputs.paths));
	choose_style(settings);
	for (int side = settings->function ? SIDE_B : SIDE_A; side < SIDES; side++)
		TRY(open_side(settings, side, err, &inputs));

	AUTO(filter_names_free)
	struct filter_names names = { .dsos = settings->style.dsos,
				      .comms = settings->filter.comms };
	if (!settings->function)
		filter_names_meet(&names, inputs.recordings[SIDE_A]);
	TRY(filter_names_warn(&names, inputs.recordings[SIDE_B], err));
	return settings->first ? find_first(settings, &inputs, err)
			       : diff_changes(settings, &inputs, err);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings, or where they part",
	.usage = "[OPTIONS] [A] [B]",
	.description =
		"Shows what changed between two recordings, or with --first where they part. "
		"B is measured against A, and the largest change comes first. They may be of different "
		"builds. A is perf.data.old and B perf.data unless they are given. Each filter applies "
		"to both, so --tid takes the ids of both.",
	.examples =
		(const struct example[]){
			{ "old.data new.data", "The functions whose instructions changed most." },
			{ "--tree old.data new.data", "The call paths that lead to the change." },
			{ "-o diff.html old.data new.data",
			  "The same as a differential flame graph." },
			{ "--fail-above 0.1 old.data new.data",
			  "Fail a build that runs over 0.1% more instructions." },
			{ "--first good.data bad.data", "The branch at which two runs part." },
			{ "--first --function serve",
			  "Where the slowest call of serve leaves the way of a typical one." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "What changed", change_options, 0 },
			{ "Where they part", first_options, 0 },
			{ "Call stacks of samples", stack_options, SETTING(profile.chains) },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.words = WORDS_FILES,
	.settings_size = sizeof(struct diff_settings),
	.defaults = &(const struct diff_settings){ .style.limit = NO_LIMIT_GIVEN,
						   .min_percent = -1,
						   .fail_above = -1,
						   .profile.max_paths = USUAL_MAX_PATHS },
	.run = run_diff,
};
