#include "script/script.h"

#include "cli/dump.h"
#include "cli/filter_names.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/script_python.h"
#include "profile/profile.h"
#include "script/calls/call_trace.h"

struct script_settings {
	struct input_settings input;
	struct script_options options;
	/* In the order given, with those that the shortcuts stand for. */
	string_list fields, itraces;
	string_list filter_arguments;
	const char *symbols, *graph_functions;
	const char *python_path;
	enum stack_rules rules;
	size_t call_shortcuts; /* how many of `itraces` are theirs */
	bool shows_returns;
	enum { INLINES_AS_USUAL, INLINES_SHOWN, INLINES_HIDDEN } inlines;
	bool dumps, no_itrace, since_first, since_last;
};

#define SETTING(name) offsetof(struct script_settings, name)
#define STYLE(name) SETTING(options.style.name)
#define SHOWN(name) SETTING(options.shown.name)

static int add_shortcut(struct script_settings *settings, const char *fields, const char *letters,
			struct hind_error *err)
{
	settings->options.style.nanoseconds = true;
	TRY(option_list(&settings->fields, fields, err));
	return option_list(&settings->itraces, letters, err);
}

static int option_insn_trace(void *settings, const char *value, struct hind_error *err)
{
	if (strcmp(value, "disasm") == 0)
		return add_shortcut(settings, "+disasm,-event,-period", "i0nse", err);
	if (*value && strcmp(value, "raw") != 0)
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is not raw or disasm", value);
	return add_shortcut(settings, "+insn,-event,-period", "i0nse", err);
}

static int option_call_trace(void *data, const char *value, struct hind_error *err)
{
	(void)value;
	struct script_settings *settings = data;
	settings->options.style.pads_images = true;
	settings->call_shortcuts++;
	return add_shortcut(settings, "-ip,-addr,-event,-period,+callindent", "cewp", err);
}

static int option_call_ret_trace(void *data, const char *value, struct hind_error *err)
{
	(void)value;
	struct script_settings *settings = data;
	settings->shows_returns = true;
	settings->call_shortcuts++;
	return add_shortcut(settings, "-ip,-addr,-event,-period,+callindent,+flags", "crewp", err);
}

static int option_xed(void *settings, const char *value, struct hind_error *err)
{
	(void)value;
	return option_list(&((struct script_settings *)settings)->fields, "-insn,+disasm", err);
}

static int option_inline(void *settings, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	((struct script_settings *)settings)->inlines = INLINES_SHOWN;
	return 0;
}

static int option_no_inline(void *settings, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	((struct script_settings *)settings)->inlines = INLINES_HIDDEN;
	return 0;
}

static const struct option_spec trace_options[] = {
	{ 0, "itrace", "[LETTERS]", option_list, SETTING(itraces),
	  "what to print from a hardware trace, in perf's letters: b branches, c calls, r returns, "
	  "i100us an instruction every so often, g with call chains, e errors..." },
	{ 0, "no-itrace", NULL, option_flag, SETTING(no_itrace), "do not decode a hardware trace" },
	{ 0, "insn-trace", "[raw|disasm]", option_insn_trace, 0,
	  "every instruction, as bytes or disassembled" },
	{ 0, "xed", NULL, option_xed, 0, NULL },
	{ 0, "call-trace", NULL, option_call_trace, 0, "every call, indented by its depth" },
	{ 0, "call-ret-trace", NULL, option_call_ret_trace, 0, "every call and every return" },
	{ 0, "stacks", "perf|exact", option_stack_rules, SETTING(rules),
	  "for those two: perf's depths and text (the default), or depths that stay right through "
	  "exceptions and coroutines, with tail calls and each call's duration" },
	{ 0, "graph-function", "LIST", option_string, SETTING(graph_functions),
	  "only the calls of these functions, and all within them" },
	{ 0 },
};

static const struct option_spec text_options[] = {
	{ 'F', "fields", "LIST", option_list, SETTING(fields),
	  "the fields to print, or +FIELD and -FIELD to change the default; hw:, sw:, trace:, raw:, "
	  "break: or synth: in front limits it to one type of event. Fields: comm tid pid time cpu "
	  "event trace ip sym symoff dso dsoff srcline srccode addr period flags callindent ipc insn insnlen "
	  "disasm misc iregs uregs brstack brstacksym brstackoff brstackinsn brstackinsnlen "
	  "brstackdisasm data_src weight ins_lat retire_lat phys_addr data_page_size code_page_size "
	  "cgroup synth spe" },
	{ 0, "json", NULL, option_flag, STYLE(json), "print a JSON object for each line" },
	{ 0, "ns", NULL, option_flag, STYLE(nanoseconds), "print times to the nanosecond" },
	{ 0, "reltime", NULL, option_flag, SETTING(since_first),
	  "count times from the first line" },
	{ 0, "deltatime", NULL, option_flag, SETTING(since_last),
	  "count times from the line before" },
	{ 'G', "hide-call-graph", NULL, option_flag, STYLE(hide_call_chains),
	  "print no call chains" },
	{ 0, "max-stack", "N", option_number, STYLE(max_stack),
	  "print at most N frames of a call chain (default: 127)" },
	{ 0, "max-blocks", "N", option_number, STYLE(max_blocks),
	  "list at most N blocks of code for brstackinsn" },
	{ 0, "full-source-path", NULL, option_flag, STYLE(full_source_paths),
	  "give whole paths in srcline" },
	{ 0, "header", NULL, option_flag, SETTING(options.header),
	  "first print what the recording says about itself" },
	{ 0, "header-only", NULL, option_flag, SETTING(options.only_header), "print only that" },
	{ 0, "inline", NULL, option_inline, 0,
	  "add inlined functions to call chains, from DWARF (the default for --call-graph dwarf, "
	  "and with --perf-version 7)" },
	{ 0, "no-inline", NULL, option_no_inline, 0, "leave them out" },
	{ 'D', "dump-raw-trace", NULL, option_flag, SETTING(dumps), "the same as hindtrace dump" },
	{ .letter = 'v', .name = "verbose" },
	{ 'a', "all-cpus", NULL, NULL, 0, NULL },
	{ 0 },
};

static const struct option_spec python_options[] = {
	{ 's', "script", "FILE.py", option_string, SETTING(python_path),
	  "give the samples to a script that was written for perf, and print no lines; the words "
	  "after the options are its arguments" },
	{ 0 },
};

static const struct option_spec record_options[] = {
	{ 0, "show-mmap-events", NULL, option_flag, SHOWN(mmaps), "new mappings" },
	{ 0, "show-task-events", NULL, option_flag, SHOWN(tasks),
	  "forks, exits and changes of name" },
	{ 0, "show-switch-events", NULL, option_flag, SHOWN(switches), "context switches" },
	{ 0, "show-lost-events", NULL, option_flag, SHOWN(losses),
	  "where the kernel dropped records" },
	{ 0, "show-namespace-events", NULL, option_flag, SHOWN(namespaces), "threads' namespaces" },
	{ 0, "show-cgroup-events", NULL, option_flag, SHOWN(cgroups), "new cgroups" },
	{ 0, "show-bpf-events", NULL, option_flag, SHOWN(bpf), "BPF programs and kernel symbols" },
	{ 0, "show-text-poke-events", NULL, option_flag, SHOWN(text_pokes),
	  "changes to the kernel's code" },
	{ 0, "show-round-events", NULL, option_flag, SHOWN(rounds),
	  "where the recorder had emptied all its buffers" },
	{ 0 },
};

static const struct option_spec more_filter_options[] = {
	{ 'S', "symbols", "LIST", option_string, SETTING(symbols),
	  "only samples in these functions" },
	{ 0, "dsos", "LIST", option_string, SETTING(options.images),
	  "only samples in these files" },
	{ 0, "dlfilter", "FILE", option_string, SETTING(options.dlfilter.path),
	  "only samples that this shared object keeps; see perf-dlfilter(1)" },
	{ 0, "dlarg", "WORD", option_list, SETTING(filter_arguments),
	  "an argument for that filter; may be repeated" },
	{ 0 },
};

/* As in perf, the letters of several options add up. */
static int read_itrace(const string_list *itraces, struct hind_error *err, struct itrace *out)
{
	AUTO_TEXT struct text letters = { 0 };

	vec_for_each(word, itraces)
		text_printf(&letters, "%s%s", letters.size ? "," : "",
			    **word ? *word : ITRACE_FOR_SCRIPT);
	return letters.failed ? fail_memory(err)
			      : itrace_parse(text_terminated(&letters), err, out);
}

static bool gives_letters(const string_list *itraces)
{
	vec_for_each(word, itraces)
		if (**word)
			return true;
	return false;
}

/* The first that was given of the options that are about samples and records, or NULL. */
static const char *option_for_samples(const struct script_settings *settings)
{
	static const struct script_shown no_records;
	const struct script_options *options = &settings->options;
	const struct {
		bool is_given;
		const char *name;
	} all[] = {
		{ .is_given = settings->itraces.count > settings->call_shortcuts,
		  .name = "--itrace or --insn-trace" },
		{ .is_given = settings->no_itrace, .name = "--no-itrace" },
		{ .is_given = settings->dumps, .name = "--dump-raw-trace" },
		{ .is_given = memcmp(&options->shown, &no_records, sizeof(no_records)) != 0,
		  .name = "--show-KIND-events" },
		{ .is_given = options->dlfilter.path || settings->filter_arguments.count,
		  .name = "--dlfilter or --dlarg" },
		{ .is_given = options->style.show_inlined, .name = "--inline" },
		{ .is_given = options->style.max_stack != SCRIPT_DEFAULT_MAX_STACK,
		  .name = "--max-stack" },
		{ .is_given = options->style.max_blocks, .name = "--max-blocks" },
		{ .is_given = options->style.full_source_paths, .name = "--full-source-path" },
		{ .is_given = options->chains.stitches_lbr, .name = "--stitch-lbr" },
		{ .is_given = options->chains.estimate_age, .name = "--estimate-stacks" },
		{ .is_given = options->chains.ignores_trace, .name = "--no-trace-stacks" },
	};

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].is_given)
			return all[i].name;
	return NULL;
}

static int complete_exact_options(struct script_settings *settings, struct hind_error *err)
{
	struct script_options *options = &settings->options;
	const char *unfit = option_for_samples(settings);

	if (!settings->call_shortcuts)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--stacks exact works only with --call-trace or --call-ret-trace");
	if (unfit)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--stacks exact prints only calls, and takes no %s; leave one out",
			    unfit);
	options->call_trace = settings->shows_returns ? EXACT_CALLS_AND_RETURNS : EXACT_CALLS;
	options->style.fields = call_trace_default_fields(options->style.json);
	vec_for_each(argument, &settings->fields)
		TRY(call_trace_parse_fields(&options->style.fields, *argument, err));
	return 0;
}

/* These have only one form, so the environment does not change them. */
static int choose_version(struct script_settings *settings, struct hind_error *err)
{
	const char *own = settings->options.style.json	    ? "--json"
			  : settings->rules == STACKS_EXACT ? "--stacks exact"
			  : settings->python_path	    ? "-s"
							    : NULL;
	const struct perf_version *version;

	TRY(input_perf_version(&settings->input, err, &version));
	if (own && settings->input.perf_version && version->changes)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"%s has only one form, so it does not go with --perf-version %s; drop one of them",
			own, version->major);
	settings->input.changes = own ? 0 : version->changes;
	settings->options.style.show_inlined =
		settings->inlines ? settings->inlines == INLINES_SHOWN
				  : settings->input.changes & CHANGE_INLINE_FRAMES;
	settings->options.style.show_unwound_inlined = settings->inlines != INLINES_HIDDEN;
	return 0;
}

static int complete_options(struct script_settings *settings, struct hind_error *err)
{
	struct script_options *options = &settings->options;
	bool moves_clock = settings->since_first || settings->since_last;

	if (settings->since_first && settings->since_last)
		return fail(err, HIND_ERR_ARGUMENT, "give only one of --reltime and --deltatime");
	if (options->style.json && (moves_clock || options->header || options->only_header))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--json has recorded times and no header; for the header, use info --json");
	TRY(choose_version(settings, err));
	if (moves_clock)
		options->clock = settings->since_first ? CLOCK_SINCE_FIRST : CLOCK_SINCE_LAST;
	if (settings->filter_arguments.count && !options->dlfilter.path &&
	    settings->rules != STACKS_EXACT)
		print_warning("--dlarg does nothing without --dlfilter FILE");
	options->dlfilter.arguments = settings->filter_arguments.items;
	options->dlfilter.argument_count = settings->filter_arguments.count;
	if (settings->rules == STACKS_EXACT)
		return complete_exact_options(settings, err);

	options->style.fields = options->style.json
					? script_plentiful_fields()
					: script_default_fields(settings->input.changes);
	vec_for_each(argument, &settings->fields)
		TRY(script_fields_parse(&options->style.fields, *argument, err));
	if (options->style.json &&
	    script_fields_include(&options->style.fields, FIELDS_ONLY_OF_TEXT))
		print_warning("--json lacks the fields srccode, brstackinsn, brstackinsnlen, "
			      "brstackdisasm, retire_lat and cgroup; leave it out to see them");
	if (options->style.json && options->style.show_inlined)
		print_warning("--json has no inlined frames; use export --format pprof --inline");
	if (settings->no_itrace && settings->itraces.count && !settings->dumps)
		print_warning("--no-itrace overrides --itrace and its shortcuts");
	options->chains.ignores_trace |= settings->no_itrace;
	return settings->no_itrace ? 0 : read_itrace(&settings->itraces, err, &options->itrace);
}

static int check_python_options(const struct script_settings *settings, char **words,
				struct hind_error *err)
{
	const char *unfit = settings->options.style.json      ? "--json"
			    : settings->options.only_header   ? "--header-only"
			    : settings->dumps		      ? "--dump-raw-trace"
			    : settings->rules == STACKS_EXACT ? "--stacks exact"
			    : settings->since_first	      ? "--reltime"
			    : settings->since_last	      ? "--deltatime"
							      : NULL;

	if (settings->python_path && unfit)
		return fail(err, HIND_ERR_ARGUMENT,
			    "with -s, the script does the printing; leave out %s", unfit);
	if (settings->python_path || !words[0])
		return 0;
	const char *dot = strrchr(words[0], '.');
	return fail(err, HIND_ERR_ARGUMENT, "unexpected argument '%s'%s", words[0],
		    dot && !strcmp(dot, ".py") ? "; to run that script, put -s before it"
		    : access(words[0], F_OK)   ? "; a script goes after -s"
					       : "; to read that file, put -i before it");
}

/* The script may choose what to make of the trace, if the command line has not. */
static int begin_python(struct script_settings *settings, struct recording **recording,
			struct hind_error *err)
{
	struct script_options *options = &settings->options;
	bool is_chosen = settings->itraces.count || settings->no_itrace;

	TRY(python_script_begin(options->python, *recording, options,
				is_chosen ? NULL : &options->itrace, err));
	if (is_chosen || !options->itrace.timeless)
		return 0;
	if (strcmp(input_path(&settings->input), "-") == 0)
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s asks for Z after standard input was read; give it with --itrace",
			    settings->python_path);
	recording_close(*recording);
	*recording = NULL;
	return input_open_trace(&settings->input, &options->itrace, err, recording);
}

static int run_dump(const struct script_settings *settings, struct hind_error *err)
{
	const struct script_options *options = &settings->options;
	const struct filter_spec *filter = &options->filter;
	bool picks = filter->time || filter->cpus || filter->pids || filter->tids ||
		     filter->comms || settings->symbols || settings->graph_functions ||
		     options->images || options->dlfilter.path;
	bool shapes = settings->fields.count || settings->itraces.count || options->style.json ||
		      options->header || options->only_header ||
		      options->clock != CLOCK_AS_RECORDED;

	if (picks)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"-D lists every record as it is stored, and takes no filters; drop one or the other");
	if (shapes)
		print_warning(
			"-F, --itrace, --json, --header and relative times do nothing with -D");
	return dump_input(&settings->input, err);
}

static int run_script(void *data, char **words, struct hind_error *err)
{
	struct script_settings *settings = data;
	struct script_options *options = &settings->options;
	TRY(check_python_options(settings, words, err));
	TRY(complete_options(settings, err));
	if (settings->dumps)
		return run_dump(settings, err);

	/* Python starts while the recording is opened. */
	AUTO_PYTHON_PROCESS struct python_process python = { 0 };
	if (settings->python_path)
		TRY(python_process_start(settings->python_path, words, err, &python));
	options->python = python.script;

	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_trace(&settings->input, &options->itrace, err, &recording));
	if (recording->has_spe && (recording->changes & CHANGE_SPE_EVENTS) &&
	    options->itrace.decodes && !gives_letters(&settings->itraces))
		options->itrace.instructions = true;
	if (options->python)
		TRY(begin_python(settings, &recording, err));
	TRY(input_write_log(recording, &options->itrace, &options->filter, err));
	if (!options->call_trace)
		input_advise_on_stacks(recording, &options->chains);

	AUTO_FUNCTION_CHOICE struct function_choice *symbols = NULL, *graphed = NULL;
	TRY(function_choice_create(settings->symbols, CHOICE_IS_LIST, err, &symbols));
	TRY(function_choice_create(settings->graph_functions, CHOICE_IS_LIST | CHOICE_WITH_STUBS,
				   err, &graphed));
	options->symbols = symbols;
	options->graph_functions = graphed;

	AUTO(tally_free) struct tally tally = { 0 };
	struct output output = standard_output();
	options->progress =
		progress_begin("Decoding", options->python ? OUTPUT_BY_SCRIPT : OUTPUT_MEANWHILE);
	TRY(script_write(recording, options, &output, err, &tally));
	int script_status = python_process_finish(&python, err);
	if (script_status)
		return script_status;
	if (!options->only_header) {
		AUTO(filter_names_free)
		struct filter_names names = { .dsos = options->images,
					      .comms = options->filter.comms,
					      .takes_paths = true };
		TRY(filter_names_warn(&names, recording, err));
		TRY(input_warn_of_unmet_names(symbols, "--symbols", err));
		TRY(input_warn_of_unmet_names(graphed, "--graph-function", err));
	}
	input_note_unreal_order(recording, &options->filter);
	return input_finish(recording, &tally);
}

const struct command script_command = {
	.name = "script",
	.summary = "Print each sample or branch as a line, as perf script does",
	.usage = "[OPTIONS] [-s FILE.py [ARGUMENT]...]",
	.examples =
		(const struct example[]){
			{ "-F comm,tid,time,ip,sym --ns", "Chosen fields, with exact times." },
			{ "--itrace=cr -F +flags", "The calls and returns of a hardware trace." },
			{ "--call-trace --graph-function main",
			  "The calls within main, as a tree." },
			{ "--call-trace --stacks exact",
			  "Each call at its true depth, with its duration." },
			{ "-s stackcollapse.py -- --kernel",
			  "Run a script that was written for perf." },
			{ "--time 10%/2 --comms gzip",
			  "The samples of gzip in the second tenth of the recording." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Hardware traces", trace_options, 0 },
			{ "Text", text_options, 0 },
			{ NULL, perf_version_options, SETTING(input) },
			{ "Python", python_options, 0 },
			{ "Call chains", stack_options, SETTING(options.chains) },
			{ "Records to print too", record_options, 0 },
			{ "Filters", filter_options, SETTING(options.filter) },
			{ NULL, more_filter_options, 0 },
			{ 0 },
		},
	.words = WORDS_LAST,
	.settings_size = sizeof(struct script_settings),
	.defaults =
		&(const struct script_settings){
			.options.style.max_stack = SCRIPT_DEFAULT_MAX_STACK, .rules = STACKS_PERF },
	.run = run_script,
};
