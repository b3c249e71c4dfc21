#include "cli/dump.h"

#include "cli/messages.h"
#include "cli/progress.h"
#include "dump/dump.h"

static int dump_file(const struct perf_file *file, struct output *output, struct hind_error *err)
{
	input_warn_of_file(file);
	TRY(dump_recording(file, output, progress_begin("Dumping", OUTPUT_MEANWHILE), err));
	return print_damage(perf_file_damage(file));
}

static void warn_of_unused_options(const struct input_settings *input)
{
	const struct {
		const char *name;
		bool is_given;
	} options[] = {
		{ "image", input->images.count },
		{ "cpu-model", input->cpu_model },
		{ "address-filter", input->address_filter },
		{ "symfs", input->symfs },
		{ "kallsyms", input->kallsyms },
		{ "vmlinux", input->vmlinux },
		{ "buildid-dir", input->buildid_dir },
		{ "no-demangle", input->no_demangle },
	};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (options[i].is_given)
			print_warning("--%s does nothing in a dump, which reads no code or symbols",
				      options[i].name);
}

int dump_input(const struct input_settings *input, struct hind_error *err)
{
	struct output output = standard_output();
	const struct perf_version *version;

	TRY(input_check(input, err));
	TRY(input_perf_version(input, err, &version));
	warn_of_unused_options(input);
	if (input->raw_path)
		return dump_raw(input->raw_path, input->raw_format, version->changes, &output,
				progress_begin("Dumping", OUTPUT_MEANWHILE), err);

	struct perf_file *file;
	TRY(input_open_file(input, err, &file));
	int status = dump_file(file, &output, err);
	perf_file_close(file);
	return status;
}

static int run_dump(void *settings, char **words, struct hind_error *err)
{
	(void)words;
	return dump_input(settings, err);
}

const struct command dump_command = {
	.name = "dump",
	.summary = "List a recording's records and trace packets as they are stored",
	.usage = "[-i FILE | --raw FILE]",
	.description =
		"Lists each record in file order, with its offset, size, type and fields. Each "
		"Intel PT or Arm SPE packet gets a line, the same as in perf report -D. It needs none of "
		"the recorded programs.",
	.examples =
		(const struct example[]){
			{ "| less", "Page through perf.data." },
			{ "-i trace.data | grep MMAP", "See what was mapped where." },
			{ "--raw trace.pt | grep -c OVF", "Count the overflows in a bare stream." },
			{ 0 },
		},
	.groups = (const struct option_group[]){ { .title = "Options", .options = input_options },
						 { .options = perf_version_options },
						 { 0 } },
	.settings_size = sizeof(struct input_settings),
	.run = run_dump,
};
