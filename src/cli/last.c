#include "cli/filter_names.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "report/last/report.h"

struct last_settings {
	struct input_settings input;
	struct filter_spec filter;
	const char *at, *symbols, *dsos;
	uint64_t depth, calls, lines;
	bool all, json;
};

#define SETTING(name) offsetof(struct last_settings, name)

static const struct option_spec last_options[] = {
	{ 0, "at", "TIME", option_string, SETTING(at),
	  "stop at this time, in seconds or as a share such as 50%; 'end' goes past a signal's handler" },
	{ 0, "depth", "N", option_number, SETTING(depth),
	  "only the N innermost frames, which may take less reading (default: all)" },
	{ 0, "calls", "N", option_number, SETTING(calls), "list the last N calls (default: 20)" },
	{ 'n', "lines", "N", option_number, SETTING(lines), "list the last N lines (default: 20)" },
	{ 'S', "symbols", "LIST", option_string, SETTING(symbols),
	  "list only the calls and lines of these functions" },
	{ 'd', "dsos", "LIST", option_string, SETTING(dsos),
	  "list only the calls and lines of these programs and libraries" },
	{ 0, "all", NULL, option_flag, SETTING(all),
	  "also list the calls and lines inside the C and C++ libraries and the kernel" },
	{ 0, "json", NULL, option_flag, SETTING(json), "print one JSON object" },
	{ 0 },
};

/* It is the end of a range of --time that has no start. */
static int parse_moment(const struct recording *recording, const char *at, struct hind_error *err,
			uint64_t *out)
{
	AUTO_TEXT struct text range = { 0 };
	AUTO(filter_free) struct filter filter = { 0 };

	text_printf(&range, "%s%s", strchr(at, '%') ? "0%-" : ",", at);
	struct filter_spec spec = { .time = text_terminated(&range) };
	int status =
		range.failed ? fail_memory(err) : recording_filter(recording, &spec, err, &filter);
	if (status && status != HIND_ERR_ARGUMENT)
		return status;
	if (status || at[strcspn(at, ", ")] || filter.times.ranges.items->last == END_OF_TIME)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--at %s: give a time in seconds as script prints it, a share such as 50%%, or 'end'",
			at);
	*out = filter.times.ranges.items->last;
	return 0;
}

static int choose_time(const struct recording *recording, const struct last_settings *settings,
		       struct hind_error *err, struct last_options *options)
{
	const struct range_set *times = &options->history.filter->times;

	options->time = END_OF_TIME;
	options->at_end = settings->at && !strcmp(settings->at, "end");
	if (recording->trace.timeless &&
	    (settings->filter.time || (settings->at && !options->at_end)))
		return fail(err, HIND_ERR_ARGUMENT, "the trace of %s has no times; drop %s",
			    recording->name, settings->filter.time ? "--time" : "--at");
	if (settings->at && !options->at_end)
		TRY(parse_moment(recording, settings->at, err, &options->time));
	if (times->ranges.count)
		options->time = min_u64(options->time, vec_last(&times->ranges)->last);
	return 0;
}

static int run_last(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct last_settings *settings = data;
	if (settings->all && (settings->symbols || settings->dsos))
		return fail(err, HIND_ERR_ARGUMENT,
			    "--all does not go with --symbols or --dsos; drop one of them");
	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_recording(&settings->input, err, &recording));
	if (!recording->has_flow || !recording->trace.has_branches ||
	    recording->trace.omits_outcomes)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has no trace of every branch, which last needs; make one with hindtrace record -- PROGRAM",
			recording->name);

	AUTO(filter_free) struct filter filter = { 0 };
	AUTO_FUNCTION_CHOICE struct function_choice *symbols = NULL;
	TRY(recording_filter(recording, &settings->filter, err, &filter));
	TRY(function_choice_create(settings->symbols, CHOICE_IS_LIST | CHOICE_WITH_STUBS, err,
				   &symbols));
	struct last_options options = { .depth = settings->depth,
					.history = { .call_count = settings->calls,
						     .line_count = settings->lines,
						     .filter = &filter,
						     .functions = symbols,
						     .dsos = settings->dsos,
						     .has_all_code = settings->all } };
	TRY(choose_time(recording, settings, err, &options));

	AUTO(last_moment_free) struct last_moment moment = { 0 };
	options.progress = progress_begin("Decoding", OUTPUT_AFTERWARDS);
	int status = last_moment_find(recording, &options, err, &moment);
	/* Missing files may be why. */
	if (status == HIND_ERR_FORMAT && !recording_damage(recording))
		input_finish(recording, NULL);
	TRY(status);
	AUTO_TEXT struct text text = { 0 };
	struct last_report report = { .recording = recording,
				      .options = &options,
				      .moment = &moment };
	(settings->json ? last_json : last_text)(&report, &text);
	TRY(print_text(&text, err));
	if (!moment.has_crashed)
		input_note_unreal_order(recording, &settings->filter);
	AUTO(filter_names_free)
	struct filter_names names = { .dsos = settings->dsos, .comms = settings->filter.comms };
	TRY(filter_names_warn(&names, recording, err));
	TRY(input_warn_of_unmet_names(symbols, "--symbols", err));
	return input_finish(recording, NULL);
}

const struct command last_command = {
	.name = "last",
	.summary = "Show a thread's stack, calls and lines at a crash or at any moment",
	.usage = "[OPTIONS]",
	.description =
		"Takes the thread that crashed, or else the one that ran last, and prints its "
		"signal, its stack, its last calls and its last source lines. The stack comes "
		"from the trace, so it is right even if the real one was overwritten.",
	.examples =
		(const struct example[]){
			{ "", "Show how the program of perf.data died." },
			{ "--lines 200 --symbols parse",
			  "List the last 200 lines that parse ran." },
			{ "--tid 1234 --at 5012.25", "Show where thread 1234 was at that time." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Filters", filter_options, SETTING(filter) },
			{ "Output", last_options, 0 },
			{ 0 },
		},
	.settings_size = sizeof(struct last_settings),
	.defaults = &(const struct last_settings){ .calls = 20, .lines = 20 },
	.run = run_last,
};
