#include "export/script.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"

struct script_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct script_shown shown;
	string_list fields;
	bool nanoseconds, hide_call_chains;
	uint64_t max_stack;
	const char *itrace;
	bool no_itrace;
};

#define SETTING(name) offsetof(struct script_settings, name)

static const struct option_spec text_options[] = {
	{ 'F', "fields", "LIST", option_list, SETTING(fields),
	  "the fields to print, or +FIELD and -FIELD to change the default; hw:, sw:, trace:, raw:, "
	  "break: or synth: in front limits it to one type of event. Fields: comm tid pid time cpu "
	  "event trace ip sym symoff dso addr period flags misc iregs uregs brstack brstacksym "
	  "brstackoff data_src weight ins_lat phys_addr data_page_size code_page_size synth spe" },
	{ 0, "ns", NULL, option_flag, SETTING(nanoseconds), "print times to the nanosecond" },
	{ 'G', "hide-call-graph", NULL, option_flag, SETTING(hide_call_chains),
	  "print no call chains" },
	{ 0, "max-stack", "N", option_number, SETTING(max_stack),
	  "print at most N frames of a call chain (default: 127)" },
	{ 0, "itrace", "[LETTERS]", option_string, SETTING(itrace),
	  "what to print from a hardware trace, in perf's letters" },
	{ 0, "no-itrace", NULL, option_flag, SETTING(no_itrace), "do not decode a hardware trace" },
	{ 0, "show-mmap-events", NULL, option_flag, SETTING(shown.mmaps),
	  "also print new mappings" },
	{ 0, "show-task-events", NULL, option_flag, SETTING(shown.tasks),
	  "also print forks, exits and changes of name" },
	{ 0, "show-switch-events", NULL, option_flag, SETTING(shown.switches),
	  "also print context switches" },
	{ 0, "show-lost-events", NULL, option_flag, SETTING(shown.losses),
	  "also print where the kernel dropped records" },
	{ 0, "no-inline", NULL, NULL, 0, NULL },
	{ 0 },
};

static int read_style(const struct script_settings *settings, struct hind_error *err,
		      struct script_style *style)
{
	*style = (struct script_style){
		.fields = script_default_fields(),
		.nanoseconds = settings->nanoseconds,
		.hide_call_chains = settings->hide_call_chains,
		.max_stack = settings->max_stack,
	};
	vec_for_each(argument, &settings->fields)
		TRY(script_fields_parse(&style->fields, *argument, err));
	return 0;
}

static int run_script(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct script_settings *settings = data;
	struct script_options options = { .shown = settings->shown, .filter = settings->filter };
	TRY(read_style(settings, err, &options.style));
	if (!settings->no_itrace)
		TRY(itrace_parse(settings->itrace, err, &options.itrace));

	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_recording(&settings->input, err, &recording));

	AUTO(tally_free) struct tally tally = { 0 };
	struct output output = standard_output();
	options.progress = progress_begin("Decoding", OUTPUT_MEANWHILE);
	TRY(script_write(recording, &options, &output, err, &tally));
	return input_finish(recording, &tally);
}

const struct command script_command = {
	.name = "script",
	.summary = "print each sample or branch as a line, as perf script does",
	.usage = "[OPTIONS]",
	.examples =
		(const struct example[]){
			{ "-F comm,tid,time,ip,sym --ns", "chosen fields, with exact times" },
			{ "--itrace=cr -F +flags", "the calls and returns of a hardware trace" },
			{ "--time 10%/2 --comms gzip",
			  "gzip's samples in the second tenth of the recording" },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Text", text_options, 0 },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.settings_size = sizeof(struct script_settings),
	.defaults = &(const struct script_settings){ .max_stack = SCRIPT_DEFAULT_MAX_STACK },
	.run = run_script,
};
