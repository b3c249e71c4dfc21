#include <sys/stat.h>

#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "export/exporter.h"

struct export_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct export_options options;
	const char *format, *path;
};

static int option_weight(void *field, const char *value, struct hind_error *err)
{
	*(bool *)field = strcmp(value, "time") == 0;
	if (*(bool *)field || strcmp(value, "instructions") == 0)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT, "'%s' is neither instructions nor time", value);
}

#define SETTING(name) offsetof(struct export_settings, name)

static const struct option_spec export_options[] = {
	{ 0, "format", "FORMAT", option_string, SETTING(format),
	  "html, perfetto, pprof, folded, sqlite, csv, parquet, bolt, llvm, lcov (default: by the output's extension)" },
	{ 'o', "output", "FILE", option_string, SETTING(path),
	  "the file to write, or - for standard output (the default)" },
	{ 0, "table", "NAME", option_string, SETTING(options.table),
	  "for csv and parquet: spe, samples, branches or calls (default: what suits the recording)" },
	{ 0, "itrace", "[LETTERS]", option_string, SETTING(options.itrace),
	  "for sqlite, profiles and the tables samples and branches: what to make of a trace, in perf's letters" },
	{ 0, "weight", "WHAT", option_weight, SETTING(options.by_time),
	  "for folded and pprof: instructions (the default), or time in nanoseconds" },
	{ 0, "stacks", "RULES", option_stack_rules, SETTING(options.profile.rules),
	  "how calls are paired with returns: exact (the default), or perf" },
	{ 0, "min-duration", "TIME", option_duration, SETTING(options.min_duration),
	  "for perfetto: leave out shorter calls, as in 10us" },
	{ 0, "max-size", "SIZE", option_size, SETTING(options.max_size),
	  "for perfetto: keep the longest calls that fit (default: 200M)" },
	{ 0, "inline", NULL, option_flag, SETTING(options.profile.inlined),
	  "add inlined functions to call paths, from DWARF" },
	{ 'e', "event", "NAME", option_string, SETTING(options.profile.event),
	  "the event whose samples make a profile (default: the first); intel_pt is the trace itself" },
	{ 0, "binary", "FILE", option_string, SETTING(options.binary),
	  "for bolt, llvm and lcov: the program or library (default: the busiest program)" },
	{ 0 },
};

static int open_output(const struct export_settings *settings, const struct exporter *exporter,
		       struct hind_error *err, struct output *out)
{
	struct stat input, output;

	if (!settings->path || strcmp(settings->path, "-") == 0) {
		*out = standard_output();
		if (exporter->binary && isatty(out->fd))
			return fail(err, HIND_ERR_ARGUMENT, "%s is not text; name a file with -o",
				    exporter->name);
		return 0;
	}
	if (!stat(input_path(&settings->input), &input) && !stat(settings->path, &output) &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return fail(err, HIND_ERR_ARGUMENT, "%s is the input; give -o another name",
			    settings->path);
	return output_create(settings->path, err, out);
}

static int run_export(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct export_settings *settings = data;
	const struct exporter *exporter;
	TRY(exporter_find(settings->format, settings->path, err, &exporter));

	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_recording(&settings->input, err, &recording));
	input_advise_on_stacks(recording, &settings->options.profile.chains);
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &settings->filter, err, &filter));

	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO(export_job_free) struct export_job job = { recording, settings->options, &output };
	job.options.profile.filter = &filter;
	job.options.profile.progress =
		progress_begin("Exporting", settings->path ? OUTPUT_AFTERWARDS : OUTPUT_MEANWHILE);
	TRY(open_output(settings, exporter, err, &output));
	TRY(exporter->write(&job, err));
	TRY(output_commit(&output, err));

	for (const char *line = text_terminated(&job.notes); *line; line += strcspn(line, "\n") + 1)
		print_message("%.*s", (int)strcspn(line, "\n"), line);
	return input_finish(recording, &job.profile.tally);
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording in another tool's format",
	.usage = "--format FORMAT -o FILE [OPTIONS]",
	.examples =
		(const struct example[]){
			{ "-o trace.html", "One page with a flame graph, a timeline and a table." },
			{ "--format perfetto -o calls.pftrace", "A timeline for ui.perfetto.dev." },
			{ "--format folded | flamegraph.pl > flame.svg", "Draw a flame graph." },
			{ "--format parquet --table spe -o spe.parquet",
			  "Every field of every Arm SPE record, for DuckDB or Spark." },
			{ "--format lcov -o app.info", "Line and branch coverage, for genhtml." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Output", export_options, 0 },
			{ "Call stacks of samples", stack_options,
			  SETTING(options.profile.chains) },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.settings_size = sizeof(struct export_settings),
	.defaults = &(const struct export_settings){ .options.max_size = 200 << 20 },
	.run = run_export,
};
