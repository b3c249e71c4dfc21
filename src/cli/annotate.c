#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "cli/option_values.h"
#include "cli/progress.h"
#include "report/annotation/json.h"
#include "report/annotation/report.h"

enum color_choice { COLOR_ON_TERMINAL, COLOR_ALWAYS, COLOR_NEVER };

struct annotate_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct annotation_options options;
	struct annotation_style style;
	enum color_choice color;
	bool json;
};

static int option_color(void *field, const char *value, struct hind_error *err)
{
	enum color_choice *color = field;

	if (!*value || !strcmp(value, "always"))
		*color = COLOR_ALWAYS;
	else if (!strcmp(value, "never"))
		*color = COLOR_NEVER;
	else if (!strcmp(value, "auto"))
		*color = COLOR_ON_TERMINAL;
	else
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is not always, never or auto", value);
	return 0;
}

#define SETTING(name) offsetof(struct annotate_settings, name)

static const struct option_spec annotate_options[] = {
	{ 's', "symbol", "FUNCTION", option_string, SETTING(options.function),
	  "another way to name the function (default: the one that cost most)" },
	{ 'd', "dsos", "LIST", option_string, SETTING(options.dsos),
	  "look for the function only in these files" },
	{ 0, "json", NULL, option_flag, SETTING(json), "print JSON, with times in nanoseconds" },
	{ 0, "min-percent", "PERCENT", option_percent, SETTING(style.min_percent),
	  "leave out the lines and loops that have less of the function's cost" },
	{ 0, "no-source", NULL, option_flag, SETTING(style.hides_source),
	  "show only loops and instructions" },
	{ 0, "asm-raw", NULL, option_flag, SETTING(style.shows_bytes),
	  "show the bytes of each instruction" },
	{ 'P', "full-paths", NULL, option_flag, SETTING(style.full_paths),
	  "give whole paths beside the instructions" },
	{ 0, "prefix", "DIR", option_string, SETTING(options.source_prefix),
	  "look for source files under DIR" },
	{ 0, "prefix-strip", "N", option_number, SETTING(options.stripped_parts),
	  "first take N folders off the start of their paths" },
	{ 0, "color", "[WHEN]", option_color, SETTING(color),
	  "dim the code that never ran: always, never, or auto (the default) for a terminal" },
	{ 'e', "event", "NAME", option_string, SETTING(options.profile.event),
	  "this event's samples; intel_pt is the trace itself" },
	{ 0, "itrace", "[LETTERS]", option_sampling, SETTING(options.profile.itrace),
	  "use samples made from the trace, in perf's letters" },
	{ 0, "stdio", NULL, NULL, 0, "ignored; there is no other interface" },
	{ 0 },
};

/* perf's other names, and its options that ask for what is always shown. */
static const struct option_spec perf_options[] = {
	{ .name = "percent-limit",
	  .value = "PERCENT",
	  .set = option_percent,
	  .offset = SETTING(style.min_percent) },
	{ .name = "stdio-color",
	  .value = "[ WHEN]",
	  .set = option_color,
	  .offset = SETTING(color) },
	{ .name = "stdio2" },
	{ .letter = 'l', .name = "print-line" },
	{ .letter = 'n', .name = "show-nr-samples" },
	{ .letter = 'q', .name = "quiet" },
	{ .letter = 'v', .name = "verbose" },
	{ 0 },
};

static int check_settings(struct annotate_settings *settings, char **words, struct hind_error *err)
{
	const struct annotation_style *style = &settings->style;

	if (words[0] && (words[1] || settings->options.function))
		return fail(err, HIND_ERR_ARGUMENT, "name only one function%s",
			    access(words[0], F_OK) && (!words[1] || access(words[1], F_OK))
				    ? ""
				    : "; to read a file, put -i before it");
	if (words[0])
		settings->options.function = words[0];
	if (settings->json && (style->min_percent > 0 || settings->color == COLOR_ALWAYS))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--min-percent and --color do not apply to --json, which has everything");
	return 0;
}

static bool wants_color(enum color_choice color)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if (color != COLOR_ON_TERMINAL)
		return color == COLOR_ALWAYS;
	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

static int run_annotate(void *data, char **words, struct hind_error *err)
{
	struct annotate_settings *settings = data;
	struct profile_options *profile = &settings->options.profile;
	TRY(check_settings(settings, words, err));
	settings->options.skips_source_files = settings->style.hides_source;
	settings->style.dims = wants_color(settings->color);

	AUTO(inputs_close) struct inputs inputs = { 0 };
	TRY(inputs_open(&settings->input, &profile->itrace, &settings->filter, err, &inputs));
	const struct recording *recording = inputs.recording;
	TRY(input_write_log(recording, &profile->itrace, &settings->filter, err));
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &settings->filter, err, &filter));
	if (settings->filter.time)
		input_note_unreal_order(recording, &settings->filter);

	AUTO(annotation_free) struct annotation annotation = { 0 };
	inputs.names.dsos = settings->options.dsos;
	profile->filter = &filter;
	profile->progress = progress_begin("Counting", OUTPUT_AFTERWARDS);
	int status = annotation_build(recording, &settings->options, err, &annotation);
	progress_end();
	if (annotation.code.events.count)
		TRY(filter_names_warn(&inputs.names, recording, err));
	/* A missing file may be why there is no such function. */
	if (status < 0 && annotation.code.events.count && !recording_damage(recording))
		input_finish(recording, &annotation.code.tally);
	TRY(status);

	AUTO_TEXT struct text text = { 0 };
	if (settings->json)
		annotation_write_json(&annotation, &text);
	else
		report_annotation(&annotation, &settings->style, &text);
	TRY(print_text(&text, err));
	vec_for_each(other, &annotation.namesakes)
		print_message("there is also '%s:%s'", other->function->dso, other->function->name);
	print_messages(&annotation.notes);
	return input_finish(recording, &annotation.code.tally);
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show one function's source lines, loops and instructions, with their counts",
	.usage = "[OPTIONS] [FUNCTION]",
	.description =
		"Shows a function's source lines, loops and instructions, each with its cost. "
		"For a trace, every count is exact. For samples, branch stacks and Arm SPE it "
		"shows what those know: shares, mispredictions, latency and misses.",
	.examples =
		(const struct example[]){
			{ "", "The function that ran the most instructions." },
			{ "parse --min-percent 1", "Only the lines of parse that matter." },
			{ "parse --tid 1234 --time 12.5,12.6", "What one slow call did." },
			{ "libc.so.6:malloc --json", "A function of one file, for a program." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Output", annotate_options, 0 },
			{ NULL, perf_options, 0 },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.words = WORDS_ANYWHERE,
	.settings_size = sizeof(struct annotate_settings),
	.run = run_annotate,
};
