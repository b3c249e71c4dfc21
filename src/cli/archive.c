#include "cli/input.h"
#include "cli/messages.h"
#include "record/destination.h"
#include "recording/pack.h"

enum { MOST_WARNINGS = 20 };

struct archive_settings {
	struct input_settings input;
	const char *path;
};

static const struct option_spec archive_options[] = {
	{ 'o', "output", "FILE", option_string, offsetof(struct archive_settings, path),
	  "the archive to write, or - for standard output (default: perf.data.tar.zst)" },
	{ 0 },
};

static void warn_of_lacks(const char *lines)
{
	size_t count = 0;

	for (const char *line = lines; *line; line += strcspn(line, "\n") + 1)
		if (++count <= MOST_WARNINGS)
			print_warning("not packed: %.*s", (int)strcspn(line, "\n"), line);
	if (count > MOST_WARNINGS)
		print_warning("%zu more files were not packed; the archive's member "
			      "hindtrace-archive lists them",
			      count - MOST_WARNINGS);
}

static int run_archive(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct archive_settings *settings = data;
	if (settings->input.raw_path)
		return fail(err, HIND_ERR_ARGUMENT,
			    "a raw stream names no files to pack; give a recording with -i");
	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_recording(&settings->input, err, &recording));

	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO_TEXT struct text lacking = { 0 };
	size_t count;
	struct progress progress = progress_begin_writing("Packing", settings->path);
	TRY(input_create_output(&settings->input, settings->path, "an archive", err, &output));
	make_private(&output);
	TRY(pack_recording(recording, &output, progress, &lacking, err, &count));
	TRY(output_commit(&output, err));

	warn_of_lacks(text_terminated(&lacking));
	print_message("packed %s and %zu file%s into %s", recording->name, count,
		      count == 1 ? "" : "s", output.name);
	return print_damage(recording_damage(recording));
}

const struct command archive_command = {
	.name = "archive",
	.summary = "Pack a recording with the programs and symbols that it needs",
	.usage = "[-i FILE] [-o FILE] [OPTIONS]",
	.description =
		"Writes one tar.zst file with the recording and its programs, libraries, debug "
		"files, vdso, kernel, modules and JIT dumps, and says what it could not find. Every "
		"command takes that file as -i, on any machine, and gives the same output as for "
		"the recording.",
	.examples =
		(const struct example[]){
			{ "-o run.tar.zst",
			  "Pack perf.data, for hindtrace report -i run.tar.zst." },
			{ "-i kernel.data -k vmlinux -o kernel.tar.zst",
			  "Pack a trace of the kernel with the kernel's file." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, offsetof(struct archive_settings, input) },
			{ "Output", archive_options, 0 },
			{ 0 },
		},
	.settings_size = sizeof(struct archive_settings),
	.defaults = &(const struct archive_settings){ .path = "perf.data.tar.zst" },
	.run = run_archive,
};
