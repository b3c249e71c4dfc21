#include "cli/input.h"
#include "cli/messages.h"
#include "export/script_records.h"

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
	  "brstackoff data_src weight ins_lat phys_addr data_page_size code_page_size synth" },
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

static const struct option_spec filter_options[] = {
	{ 0, "time", "RANGES", option_string, SETTING(filter.time),
	  "only these times: START,STOP in seconds, or a share such as 10%/2 or 0%-10%" },
	{ 'C', "cpu", "LIST", option_string, SETTING(filter.cpus), "only these CPUs, as in 0,2-5" },
	{ 0, "pid", "LIST", option_string, SETTING(filter.pids), "only these processes" },
	{ 0, "tid", "LIST", option_string, SETTING(filter.tids), "only these threads" },
	{ 'c', "comms", "LIST", option_string, SETTING(filter.comms),
	  "only threads with these names" },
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

static int print_recording(const struct script_settings *settings, const struct script_style *style,
			   const struct perf_file *file, const struct system *system,
			   struct hind_error *err)
{
	const struct perf_header *header = perf_file_header(file);
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(filter_init(&settings->filter, header, err, &filter));
	AUTO_FREE struct script_format *format = NULL;
	TRY(script_format_create(style, header, system, NULL, 0, err, &format));

	AUTO(script_printer_free)
	struct script_printer printer = { file, system, format, &filter, settings->shown };
	struct output output = standard_output();
	return script_print_records(&printer, &output, err);
}

static int run_script(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct script_settings *settings = data;
	const struct input_settings *input = &settings->input;
	struct script_style style;
	TRY(input_check(input, err));
	TRY(read_style(settings, err, &style));

	struct image_search search = { input->symfs, input->buildid_dir, input->kallsyms,
				       input->no_demangle };
	struct perf_file *file = NULL;
	struct image_set *images = NULL;
	struct system *system = NULL;
	int status = perf_file_open(input_path(input), err, &file);
	if (!status)
		status = image_set_create(&search, err, &images);
	if (!status)
		status = system_build(file, images, err, &system);
	if (!status)
		status = print_recording(settings, &style, file, system, err);
	if (!status)
		status = image_set_check(images, err);
	if (!status && perf_file_damage(file)) {
		print_warning("%s", perf_file_damage(file)->message);
		status = STATUS_DAMAGED;
	}
	system_destroy(system);
	image_set_destroy(images);
	perf_file_close(file);
	return status;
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
			{ "Filters", filter_options, 0 },
			{ 0 },
		},
	.settings_size = sizeof(struct script_settings),
	.defaults = &(const struct script_settings){ .max_stack = SCRIPT_DEFAULT_MAX_STACK },
	.run = run_script,
};
