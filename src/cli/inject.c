#include "samples/inject.h"

#include "cli/input.h"
#include "cli/messages.h"
#include "record/destination.h"

struct inject_settings {
	struct input_settings input;
	const char *output, *itrace;
	struct chain_options chains;
	bool strip, jit, converts_chains;
};

#define SETTING(name) offsetof(struct inject_settings, name)

static const struct option_spec inject_options[] = {
	{ 0, "itrace", "[LETTERS]", option_string, SETTING(itrace),
	  "the samples to make from the trace, in perf's letters (default: i100usbxwpoIe)" },
	{ 0, "strip", NULL, option_flag, SETTING(strip),
	  "leave out the recorded samples and the context switches" },
	{ 0, "convert-callchain", NULL, option_flag, SETTING(converts_chains),
	  "replace copied stacks by call chains (the default without --itrace)" },
	{ 'o', "output", "FILE", option_string, SETTING(output),
	  "the new recording (default: standard output, in pipe form)" },
	{ 'j', "jit", NULL, option_flag, SETTING(jit), NULL },
	{ .letter = 'v', .name = "verbose" },
	{ 0 },
};

static int check_settings(const struct inject_settings *settings, struct hind_error *err)
{
	if (settings->jit)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--jit is not needed, because every command reads jitdump files itself; "
			"for the number of threads, use --jobs");
	if (names_standard_output(settings->output) && isatty(STDOUT_FILENO))
		return fail(err, HIND_ERR_ARGUMENT,
			    "a recording cannot be shown on a terminal; name a file with -o");
	return 0;
}

static int run_inject(void *data, char **words, struct hind_error *err)
{
	(void)words;
	struct inject_settings *settings = data;
	/* As in perf, inject is a filter unless it is told otherwise. */
	if (!settings->input.paths.count && !settings->input.raw_path && !isatty(STDIN_FILENO))
		settings->input.path = "-";
	TRY(check_settings(settings, err));

	struct inject_options options = { .strip = settings->strip, .chains = settings->chains };
	options.chains.keeps_copied_stacks = settings->itrace && !settings->converts_chains;
	if (settings->itrace)
		TRY(itrace_parse(*settings->itrace ? settings->itrace : ITRACE_FOR_SAMPLING, err,
				 &options.itrace));
	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_trace(&settings->input, &options.itrace, err, &recording));
	/* The log must not get into the recording. */
	options.itrace.log.to_output &= !names_standard_output(settings->output);
	TRY(input_write_log(recording, &options.itrace, NULL, err));
	bool stores_chains =
		!options.chains.keeps_copied_stacks && chains_are_stored_apart(recording);
	if (settings->converts_chains && !stores_chains)
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s has no stacks to convert; record with --call-graph dwarf",
			    recording->name);
	if (!settings->itrace && !stores_chains && !chains_are_wanted(recording))
		return fail(err, HIND_ERR_ARGUMENT,
			    "say which samples to make, as in --itrace=i100usle");
	input_advise_on_stacks(recording, &settings->chains);
	if (!recording->has_flow && !recording->has_spe && !settings->chains.estimate_age &&
	    (settings->itrace || !stores_chains))
		print_warning(
			"%s has no hardware trace of PT or SPE, so there are no samples to make",
			recording->name);

	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(input_create_output(&settings->input, settings->output, NULL, err, &output));
	make_private(&output);
	bool to_file = !names_standard_output(settings->output);
	options.form =
		to_file && lseek(output.fd, 0, SEEK_CUR) == 0 ? PERF_FORM_FILE : PERF_FORM_PIPE;

	AUTO(tally_free) struct tally tally = { 0 };
	options.progress = progress_begin_writing("Decoding", settings->output);
	TRY(inject_write(recording, &options, &output, err, &tally));
	TRY(output_commit(&output, err));
	const char *kcore = recording->file ? perf_file_kcore_directory(recording->file) : NULL;
	if (kcore)
		print_message("the kernel's names are not in the new recording; read it with "
			      "--kallsyms %s/kallsyms",
			      kcore);
	return input_finish(recording, &tally);
}

const struct command inject_command = {
	.name = "inject",
	.summary = "Replace a hardware trace by samples, as perf inject does",
	.usage = "[--itrace[=LETTERS]] [--strip] [OPTIONS]",
	.examples =
		(const struct example[]){
			{ "--itrace=i100usle --strip -i perf.data -o autofdo.data",
			  "A sample with a branch stack every 100 microseconds, for AutoFDO." },
			{ "--itrace=Ge -i perf.data -o chains.data",
			  "The recorded samples, with call chains from the trace." },
			{ "--convert-callchain -i perf.data -o small.data",
			  "A recording of --call-graph dwarf, with chains in place of its copied stacks." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Samples", inject_options, 0 },
			{ "Call stacks of tracepoints", DERIVED_STACK_OPTIONS, SETTING(chains) },
			{ "Input", input_options, SETTING(input) },
			{ 0 },
		},
	.settings_size = sizeof(struct inject_settings),
	.defaults = &(const struct inject_settings){ .output = "-" },
	.run = run_inject,
};
