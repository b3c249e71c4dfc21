#include <malloc.h>

#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "export/exporter.h"

struct export_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct export_options options;
	const char *format, *path;
};

#define SETTING(name) offsetof(struct export_settings, name)

static const struct option_spec output_options[] = {
	{ 0, "format", "FORMAT", option_string, SETTING(format),
	  "html, perfetto, pprof, folded, sqlite, csv, parquet, bolt, llvm, lcov (default: by the output's extension)" },
	{ 'o', "output", "FILE", option_string, SETTING(path),
	  "the file to write, or - for standard output (the default)" },
	{ 0 },
};

static int run_export(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct export_settings *settings = data;
	const struct exporter *exporter;
	TRY(exporter_find(settings->format, settings->path, err, &exporter));
	/* Left to itself, glibc raises this, and the lists of calls then leave holes in
	 * the heap. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	struct itrace itrace = { 0 };
	if (settings->options.itrace && (exporter->takes & TAKES_ITRACE))
		TRY(itrace_parse(settings->options.itrace, err, &itrace));

	AUTO(inputs_close) struct inputs inputs = { 0 };
	TRY(inputs_open(&settings->input, &itrace, &settings->filter, err, &inputs));
	const struct recording *recording = inputs.recording;
	/* The log must not get into the export. */
	itrace.log.to_output &= !names_standard_output(settings->path);
	TRY(input_write_log(recording, &itrace, &settings->filter, err));
	input_advise_on_stacks(recording, &settings->options.profile.chains);
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &settings->filter, err, &filter));

	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO(export_job_free)
	struct export_job job = { .recording = recording,
				  .options = settings->options,
				  .output = &output };
	job.options.profile.filter = &filter;
	job.options.profile.progress = progress_begin_writing("Exporting", settings->path);
	TRY(inputs_create_output(&inputs, settings->path, exporter->binary ? exporter->name : NULL,
				 err, &output));
	TRY(export_run(exporter, &job, err));
	TRY(filter_names_warn(&inputs.names, recording, err));
	TRY(output_commit(&output, err));

	print_messages(&job.notes);
	if (exporter->has_times || settings->filter.time)
		input_note_unreal_order(recording, &settings->filter);
	return input_finish(recording, &job.profile.tally);
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording in another tool's format",
	.usage = "[--format FORMAT] [-o FILE] [OPTIONS]",
	.examples =
		(const struct example[]){
			{ "-o trace.html", "One page with a flame graph, a timeline and a table." },
			{ "--format perfetto -o calls.pftrace", "A timeline for ui.perfetto.dev." },
			{ "--format folded | flamegraph.pl > flame.svg", "Draw a flame graph." },
			{ "--format parquet --table spe -o spe.parquet",
			  "Every field of every Arm SPE record, for DuckDB or Spark." },
			{ "-i fleet/ --format bolt -o app.pa",
			  "One profile from many recordings." },
			{ "--format lcov -o app.info", "Line and branch coverage, for genhtml." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Output", output_options, 0 },
			{ NULL, format_options, SETTING(options) },
			{ "Call stacks of samples", stack_options,
			  SETTING(options.profile.chains) },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.settings_size = sizeof(struct export_settings),
	.defaults = &(const struct export_settings){ .options = EXPORT_DEFAULTS },
	.run = run_export,
};
