#include "script/evlist.h"

#include "cli/input.h"
#include "cli/messages.h"

struct evlist_settings {
	struct input_settings input;
	struct evlist_options options;
};

#define SETTING(name) offsetof(struct evlist_settings, name)

static const struct option_spec evlist_options[] = {
	{ 'v', "verbose", NULL, option_flag, SETTING(options.settings),
	  "give all of each event's settings" },
	{ 'F', "freq", NULL, option_flag, SETTING(options.frequencies),
	  "give its frequency or its period" },
	{ 0, "trace-fields", NULL, option_flag, SETTING(options.trace_fields),
	  "give a tracepoint's fields" },
	{ 'g', "group", NULL, option_flag, SETTING(options.groups),
	  "put each group on one line, in braces" },
	{ 0 },
};

static int list_events(const struct perf_file *file, const struct evlist_options *options,
		       struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	input_warn_of_file(file);
	TRY(evlist_text(file, options, &text, err));
	TRY(print_text(&text, err));
	return print_damage(perf_file_damage(file));
}

static int run_evlist(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct evlist_settings *settings = data;
	const struct evlist_options *options = &settings->options;
	if (options->groups && (options->settings || options->frequencies || options->trace_fields))
		return fail(err, HIND_ERR_ARGUMENT,
			    "-g lists only names, so it does not go with -v, -F or --trace-fields; "
			    "drop one of them");

	struct perf_file *file;
	TRY(input_open_file(&settings->input, err, &file));
	int status = list_events(file, options, err);
	perf_file_close(file);
	return status;
}

const struct command evlist_command = {
	.name = "evlist",
	.summary = "List a recording's events, as perf evlist does",
	.usage = "[-i FILE] [OPTIONS]",
	.examples =
		(const struct example[]){
			{ "", "The names of the events in perf.data." },
			{ "-v", "How each was set up." },
			{ "--trace-fields", "The fields that each tracepoint has." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Options", file_options, SETTING(input) },
			{ NULL, evlist_options, 0 },
			{ NULL, perf_version_options, SETTING(input) },
			{ 0 },
		},
	.settings_size = sizeof(struct evlist_settings),
	.run = run_evlist,
};
