#include <stdio.h>
#include <sys/wait.h>

#include "base/quantity.h"
#include "cli/messages.h"
#include "image/files.h"
#include "record/emulate.h"

struct record_settings {
	const char *output;
	const char *trigger;
	uint64_t snapshot_size;
	bool emulate, quiet;
};

/* As in perf, an "e" may come first, to ask for the snapshot at exit that we always take. */
static int option_snapshot(void *field, const char *value, struct hind_error *err)
{
	uint64_t size = DEFAULT_SNAPSHOT;
	value += value[0] == 'e';
	if (value[0])
		TRY(parse_size(value, err, &size));
	if (size < SMALLEST_SNAPSHOT || size > LARGEST_SNAPSHOT)
		return fail(err, HIND_ERR_ARGUMENT, "a snapshot takes from 1K to 1G, not %s",
			    value);
	*(uint64_t *)field = size;
	return 0;
}

#define FIELD(name) offsetof(struct record_settings, name)

static const struct option_spec record_options[] = {
	{ 'o', "output", "FILE", option_string, FIELD(output),
	  "where to write (perf.data); - is standard output" },
	{ 0, "emulate", NULL, option_flag, FIELD(emulate),
	  "run the program under QEMU, which needs no tracing hardware" },
	{ 'S', "snapshot", "[SIZE]", option_snapshot, FIELD(snapshot_size),
	  "keep only the last SIZE of each thread's trace (4M), on SIGUSR2 and at exit" },
	{ 0, "trigger", "FUNCTION", option_string, FIELD(trigger),
	  "take the snapshot when FUNCTION is first reached, instead of at exit" },
	{ 'q', "quiet", NULL, option_flag, FIELD(quiet), "print no summary" },
	{ 0 },
};

/* It is beside the command in a build folder, and under the library folder once installed. */
static int find_plugin(struct text *path, struct hind_error *err)
{
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	if (!folder)
		return fail_errno(err, "cannot find the QEMU plugin through /proc/self/exe");
	*strrchr(folder, '/') = '\0';
	text_printf(path, "%s/" PLUGIN_NAME, folder);
	if (access(text_terminated(path), F_OK)) {
		path->size = 0;
		text_printf(path, "%s/" INSTALLED_PLUGIN_FOLDER "/" PLUGIN_NAME, folder);
	}
	return path->failed ? fail_memory(err) : 0;
}

/* For the file's header. The option parser has reordered main()'s copy. */
static bool read_command_line(struct text *bytes, string_list *line)
{
	if (read_regular("/proc/self/cmdline", bytes))
		bytes->size = 0;
	const char *words = text_terminated(bytes);
	for (size_t at = 0; !bytes->failed && at < bytes->size; at += strlen(words + at) + 1)
		if (!vec_push(line, words + at))
			return false;
	return vec_push(line, NULL);
}

static void warn_of_gaps(const struct record_settings *settings,
			 const struct emulate_result *result)
{
	if (settings->trigger && result->trigger != TRIGGER_REACHED)
		print_warning("%s was %s, so the snapshot was taken at exit", settings->trigger,
			      result->trigger == TRIGGER_NOT_REACHED
				      ? "never reached"
				      : "not found in the program or its libraries");
	if (result->untraced_programs)
		print_warning("programs that ran untraced (not x86-64, or of another user): %u",
			      result->untraced_programs);
	if (result->untraced_threads)
		print_warning("threads that ran untraced, for lack of room: %u",
			      result->untraced_threads);
	if (result->others_still_run)
		print_warning("processes that the program left behind run on untraced");
}

static void put_count(struct text *text, uint64_t count, const char *one, const char *many)
{
	text_grouped(text, count, 0);
	text_printf(text, " %s", count == 1 ? one : many);
}

static void print_summary(const struct record_settings *settings,
			  const struct emulate_result *result)
{
	AUTO_TEXT struct text text = { 0 };
	put_count(&text, result->trace_size, "byte of trace from ", "bytes of trace from ");
	put_count(&text, result->threads, "thread in ", "threads in ");
	put_count(&text, result->processes, "process", "processes");
	if (result->snapshots) {
		text_string(&text, ", as ");
		put_count(&text, result->snapshots, "snapshot", "snapshots");
	}
	print_message("wrote %s: %s",
		      strcmp(settings->output, "-") ? settings->output : "standard output",
		      text_terminated(&text));
	if (result->code_path[0])
		print_message("decoding also needs the generated code in %s", result->code_path);
}

static int record_by_emulation(const struct record_settings *settings, char **command,
			       struct hind_error *err)
{
	AUTO_TEXT struct text plugin = { 0 };
	TRY(find_plugin(&plugin, err));
	const char *qemu = getenv("HINDTRACE_QEMU");
	struct emulate_options options = {
		.command = command,
		.output = settings->output,
		.qemu = qemu && qemu[0] ? qemu : NULL,
		.plugin = text_terminated(&plugin),
		.snapshot_size = settings->snapshot_size,
		.trigger = settings->trigger,
	};
	if (options.trigger && !options.snapshot_size)
		options.snapshot_size = DEFAULT_SNAPSHOT;

	AUTO_TEXT struct text line_bytes = { 0 };
	string_list line = { 0 };
	bool complete = read_command_line(&line_bytes, &line);
	options.command_line = line.items;
	struct emulate_result result;
	int status = complete ? emulate_record(&options, err, &result) : fail_memory(err);
	vec_free(&line);
	TRY(status);

	int signal = WIFSIGNALED(result.wait_status) ? WTERMSIG(result.wait_status) : 0;
	warn_of_gaps(settings, &result);
	if (signal && !settings->quiet)
		print_message("%s died of signal %d (%s)", command[0], signal, strsignal(signal));
	if (!settings->quiet)
		print_summary(settings, &result);
	return signal ? 128 + signal : WEXITSTATUS(result.wait_status);
}

static int run_record(void *parsed, char **command, struct hind_error *err)
{
	const struct record_settings *settings = parsed;
	if (!command[0])
		return fail(err, HIND_ERR_ARGUMENT,
			    "name a program to record, as in: hindtrace record --emulate -- ls -l");
	if (settings->trigger && !settings->trigger[0])
		return fail(err, HIND_ERR_ARGUMENT, "--trigger needs the name of a function");
	if (!settings->emulate)
		return fail(err, HIND_ERR_ARGUMENT,
			    "this version records only by emulation; add --emulate");
	return record_by_emulation(settings, command, err);
}

const struct command record_command = {
	.name = "record",
	.summary = "run a program and record its trace",
	.usage = "--emulate [OPTION...] [--] PROGRAM [ARGUMENT...]",
	.description =
		"Runs an x86-64 program, with its threads and child processes, and writes an "
		"Intel PT recording that perf reads too. An existing file gets the suffix "
		".old. The exit status is the program's.",
	.examples =
		(const struct example[]){
			{ "--emulate -- ls -l", "record all that ls does" },
			{ "--emulate -S1M -- ./server", "keep only the last moments" },
			{ "--emulate --trigger abort -- ./test", "keep what led to abort()" },
			{ 0 },
		},
	.groups = (const struct option_group[]){ { "Options", record_options, 0 }, { 0 } },
	.words = WORDS_LAST,
	.settings_size = sizeof(struct record_settings),
	.defaults = &(const struct record_settings){ .output = "perf.data" },
	.run = run_record,
};
