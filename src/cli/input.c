#include "cli/input.h"

#include "base/escape.h"
#include "cli/messages.h"
#include "cli/option_values.h"
#include "cli/progress.h"
#include "dump/trace_log.h"
#include "export/exporter.h"
#include "profile/profile.h"
#include "recording/list.h"
#include "report/health.h"

static int option_jobs(void *field, const char *value, struct hind_error *err)
{
	uint64_t jobs;
	TRY(parse_number_up_to(value, POOL_MOST_WORKERS, err, &jobs));
	*(uint32_t *)field = (uint32_t)jobs;
	return 0;
}

static int option_raw_format(void *field, const char *value, struct hind_error *err)
{
	bool is_spe = !strcmp(value, "spe");
	if (!is_spe && strcmp(value, "pt") != 0)
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is neither pt nor spe", value);
	*(enum raw_format *)field = is_spe ? RAW_SPE : RAW_PT;
	return 0;
}

#define FIELD(name) offsetof(struct input_settings, name)

const struct option_spec input_options[] = {
	{ 'i', "input", "FILE", option_list, FIELD(paths),
	  "the recording: a file, a directory, an archive, a compressed file, or - for standard input (default: perf.data); report, annotate, export and view also merge several, or a folder of them" },
	{ 0, "raw", "FILE", option_string, FIELD(raw_path),
	  "read a bare Intel PT stream or Arm SPE buffer in place of a recording" },
	{ 0, "raw-format", "pt|spe", option_raw_format, FIELD(raw_format),
	  "what the file of --raw holds (default: by its name and contents)" },
	{ 0, "image", "ELF[:BASE]", option_list, FIELD(images),
	  "code for --raw, loaded at BASE if it is position-independent; may be repeated" },
	{ 0, "cpu-model", "FAMILY/MODEL", option_string, FIELD(cpu_model),
	  "the processor that traced, for its errata (default: the recorded one)" },
	{ 0, "address-filter", "FILTER", option_string, FIELD(address_filter),
	  "the ranges that were traced, as 'filter START/SIZE' (default: the recorded ones)" },
	{ 0, "symfs", "DIR", option_string, FIELD(symfs),
	  "look for the recorded programs and libraries under DIR" },
	{ 0, "kallsyms", "FILE", option_string, FIELD(kallsyms),
	  "the recorded kernel's symbols, in the form of /proc/kallsyms" },
	{ 'k', "vmlinux", "FILE", option_string, FIELD(vmlinux),
	  "the recorded kernel's ELF file, for its code and symbols" },
	{ 0, "buildid-dir", "DIR", option_string, FIELD(buildid_dir),
	  "perf's build id cache, or the file of perf archive (default: ~/.debug)" },
	{ 0, "no-demangle", NULL, option_flag, FIELD(no_demangle),
	  "leave C++ and Rust names mangled" },
	{ 'j', "jobs", "N", option_jobs, FIELD(jobs),
	  "work on N threads; the output is the same (default: one for each core)" },
	{ 'f', "force", NULL, NULL, 0, "ignored; perf needs it to read another user's file" },
	{ 0 },
};

const struct option_spec file_options[] = {
	{ 'i', "input", "FILE", option_list, FIELD(paths), "the recording (default: perf.data)" },
	{ .letter = 'f', .name = "force" },
	{ 0 },
};

#define VERSION_VARIABLE "HINDTRACE_PERF_VERSION"

static int option_perf_version(void *field, const char *value, struct hind_error *err)
{
	return perf_version_find(value, err, field);
}

const struct option_spec perf_version_options[] = {
	{ 0, "perf-version", "6|7", option_perf_version, FIELD(perf_version),
	  "print the text of perf 6.1 or of 7.2 (default: $" VERSION_VARIABLE ", or else 6)" },
	{ 0 },
};

int input_perf_version(const struct input_settings *input, struct hind_error *err,
		       const struct perf_version **out)
{
	const char *value = getenv(VERSION_VARIABLE);
	struct hind_error cause;

	*out = input->perf_version;
	if (!*out && perf_version_find(value && *value ? value : NULL, &cause, out) < 0)
		return fail(err, cause.status, VERSION_VARIABLE ": %s", cause.message);
	return 0;
}

int input_open_file(const struct input_settings *input, struct hind_error *err,
		    struct perf_file **out)
{
	const struct perf_version *version;

	TRY(input_check(input, err));
	TRY(input_perf_version(input, err, &version));
	struct perf_open_options options = { .workers = 1, .changes = version->changes };
	return perf_file_open_with(input_path(input), options, err, out);
}

void input_advise_on_stacks(const struct recording *recording, const struct chain_options *options)
{
	const char *advice = chains_advice(recording_or_first(recording), options);
	if (advice)
		print_warning("%s", advice);
}

void input_note_unreal_order(const struct recording *recording, const struct filter_spec *spec)
{
	bool has_one_thread = spec->tids && !strchr(spec->tids, ',');
	if (recording_has_unreal_order(recording) && !has_one_thread)
		print_message(UNREAL_ORDER_NOTE "; record --translate gives the real one");
}

bool input_names_several(const struct input_settings *input)
{
	const char *path = input_path(input);

	return input->paths.count > 1 ||
	       (!input->raw_path && strcmp(path, "-") != 0 && is_folder_of_recordings(path));
}

int input_check_options(const struct input_settings *input, struct hind_error *err)
{
	if (input->paths.count && input->raw_path)
		return fail(err, HIND_ERR_ARGUMENT,
			    "-i and --raw each name the input; give only one");
	if (input->raw_format && !input->raw_path)
		return fail(err, HIND_ERR_ARGUMENT, "--raw-format works only with --raw");
	if (input->images.count && !input->raw_path)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--image works only with --raw; for a recording's files, use --symfs");
	if (input->vmlinux && access(input->vmlinux, R_OK) != 0)
		return fail_errno(err, "cannot read --vmlinux %s", input->vmlinux);
	return 0;
}

int input_check(const struct input_settings *input, struct hind_error *err)
{
	TRY(input_check_options(input, err));
	if (!input_names_several(input))
		return 0;
	bool is_folder = input->paths.count <= 1;
	return fail(err, HIND_ERR_ARGUMENT,
		    "%s%s, but this reads one recording; only report, annotate, export and view "
		    "merge several",
		    is_folder ? input_path(input) : "-i is repeated",
		    is_folder ? " is a folder of recordings" : "");
}

const char *input_path(const struct input_settings *input)
{
	if (input->raw_path)
		return input->raw_path;
	if (input->path)
		return input->path;
	return input->paths.count ? *input->paths.items : "perf.data";
}

void input_warn_of_file(const struct perf_file *file)
{
	AUTO_TEXT struct text warnings = { 0 };

	health_file_warnings(file, &warnings);
	print_warnings("", &warnings);
}

int input_open_quietly(const struct input_settings *input, const struct itrace *itrace,
		       struct hind_error *err, struct recording **out)
{
	struct recording_options options = {
		.path = input_path(input),
		.raw = input->raw_path,
		.raw_format = input->raw_format,
		.images = input->images.items,
		.image_count = input->images.count,
		.address_filter = input->address_filter,
		.cpu_model = input->cpu_model,
		.search = { .symfs = input->symfs,
			    .build_id_cache = input->buildid_dir,
			    .kallsyms = input->kallsyms,
			    .vmlinux = input->vmlinux,
			    .mangled = input->no_demangle,
			    .changes = input->changes },
		.timeless = itrace->timeless,
		.jobs = input->jobs,
	};
	return recording_open(&options, err, out);
}

static void list_unused_letter(const struct recording *recording, const struct itrace *itrace,
			       struct text *lines)
{
	bool has_stacks = recording->changes & CHANGE_SPE_EVENTS;
	const char *letter = itrace->call_chains		    ? "g"
			     : itrace->adds_call_chains		    ? "G"
			     : itrace->branch_stacks && !has_stacks ? "l"
			     : itrace->adds_branch_stacks	    ? "L"
			     : itrace->skip			    ? "s"
			     : itrace->cycles			    ? "y"
			     : itrace->timeless			    ? "Z"
			     : itrace->log.enabled		    ? "d"
								    : NULL;

	if (recording->has_spe && letter)
		text_printf(lines, "--itrace: the letter %s does nothing for Arm SPE%s\n", letter,
			    *letter == 'l' ? ", except with script --perf-version 7" : "");
}

void input_list_warnings(const struct recording *recording, const struct itrace *itrace,
			 struct text *lines)
{
	const char *problem = image_set_kallsyms_problem(recording->images);

	health_file_warnings(recording->file, lines);
	list_unused_letter(recording, itrace, lines);
	if (problem) {
		text_name(lines, problem, 0);
		text_char(lines, '\n');
	}
}

int input_open_trace(const struct input_settings *input, const struct itrace *itrace,
		     struct hind_error *err, struct recording **out)
{
	AUTO_TEXT struct text warnings = { 0 };

	TRY(input_check(input, err));
	TRY(input_open_quietly(input, itrace, err, out));
	remember_damage(recording_damage(*out));
	if ((input->cpu_model || input->address_filter) && !(*out)->has_flow)
		print_warning("--cpu-model and --address-filter do nothing without Intel PT");
	input_list_warnings(*out, itrace, &warnings);
	print_warnings("", &warnings);
	return 0;
}

int input_open_recording(const struct input_settings *input, struct hind_error *err,
			 struct recording **out)
{
	return input_open_trace(input, &(const struct itrace){ 0 }, err, out);
}

struct progress progress_begin_writing(const char *label, const char *path)
{
	return progress_begin(label,
			      names_standard_output(path) ? OUTPUT_MEANWHILE : OUTPUT_AFTERWARDS);
}

int input_create_output(const struct input_settings *input, const char *path, const char *binary,
			struct hind_error *err, struct output *out)
{
	if (!names_standard_output(path))
		return export_create_output(input_path(input), path, err, out);
	*out = standard_output();
	if (binary && isatty(out->fd))
		return fail(err, HIND_ERR_ARGUMENT, "%s is not text; name a file with -o", binary);
	return 0;
}

int input_write_log(const struct recording *recording, const struct itrace *itrace,
		    const struct filter_spec *spec, struct hind_error *err)
{
	if (!itrace->log.enabled || !recording->has_flow)
		return 0;
	AUTO(filter_free) struct filter filter = { 0 };
	if (spec)
		TRY(recording_filter(recording, spec, err, &filter));

	AUTO(output_close) struct output output = standard_output();
	if (!itrace->log.to_output)
		TRY(output_create(TRACE_LOG_NAME, err, &output));
	struct source_options options = { .itrace = *itrace,
					  .filter = &filter,
					  .progress = progress_begin("Logging", OUTPUT_MEANWHILE) };
	TRY(trace_log_write(recording, &options, &output, err));
	progress_end();
	return itrace->log.to_output ? 0 : output_commit(&output, err);
}

int input_warn_that_no_function(const struct function_choice *choice, const char *option,
				const char *rest, struct hind_error *err)
{
	AUTO_TEXT struct text lines = { 0 };

	TRY(function_choice_check(choice, err));
	function_choice_list_unmet(choice, rest, &lines);
	if (lines.failed)
		return fail_memory(err);
	print_warnings(option, &lines);
	return 0;
}

int input_warn_of_unmet_names(const struct function_choice *choice, const char *option,
			      struct hind_error *err)
{
	return input_warn_that_no_function(
		choice, option, "ran in what was read; hindtrace report lists those that did", err);
}

int input_finish(const struct recording *recording, const struct tally *tally)
{
	AUTO_TEXT struct text warnings = { 0 };

	/* A sum has told of each of its recordings. */
	if (!recording->sum)
		health_warnings(recording, tally, &warnings);
	print_warnings("", &warnings);
	return print_damage(recording_damage(recording));
}
