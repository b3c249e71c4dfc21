#include <inttypes.h>

#include "cli/messages.h"
#include "cli/record.h"
#include "record/emulator/emulate.h"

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

static void warn_of_gaps(const struct record_settings *settings,
			 const struct emulate_result *result)
{
	if (result->trigger != TRIGGER_REACHED)
		warn_of_missed_trigger(settings, result->trigger == TRIGGER_NOT_REACHED);
	if (result->untraced_programs)
		print_warning("programs that ran untraced (not x86-64, or of another user): %u",
			      result->untraced_programs);
	if (result->untraced_threads)
		print_warning("threads that ran untraced, for lack of room: %u",
			      result->untraced_threads);
	if (result->others_still_run)
		print_warning("processes that the program left behind run on untraced");
}

static int conclude(const struct record_settings *settings, const struct emulate_result *result)
{
	warn_of_gaps(settings, result);
	AUTO_TEXT struct text text = { 0 };
	put_count(&text, result->trace_size, "byte of trace from ", "bytes of trace from ");
	put_count(&text, result->threads, "thread in ", "threads in ");
	put_count(&text, result->processes, "process", "processes");
	if (result->snapshots) {
		text_string(&text, ", as ");
		put_count(&text, result->snapshots, "snapshot", "snapshots");
	}
	if (result->samples) {
		text_string(&text, ", and ");
		put_count(&text, result->samples, "sample", "samples");
	}
	int status = conclude_recording(settings, result->wait_status, &text);
	if (result->code_path[0] && !settings->quiet)
		print_message("decoding also needs the generated code in %s", result->code_path);
	return status;
}

static int choose_snapshot_size(const struct record_request *request, struct hind_error *err,
				uint64_t *out)
{
	uint64_t size = request->snapshot_size ? request->snapshot_size : DEFAULT_SNAPSHOT;
	if (size < SMALLEST_SNAPSHOT || size > LARGEST_SNAPSHOT)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--snapshot: an emulated snapshot takes from 1K to 1G, not %" PRIu64,
			    size);
	*out = request->snapshot || request->trigger ? size : 0;
	return 0;
}

int record_by_emulation(const struct record_settings *settings, struct hind_error *err)
{
	AUTO_TEXT struct text plugin = { 0 };
	TRY(find_plugin(&plugin, err));
	const char *qemu = getenv("HINDTRACE_QEMU");
	const struct record_request *request = &settings->request;
	const char *events[MOST_EVENT_OPTIONS];
	for (size_t i = 0; i < request->event_count; i++)
		events[i] = request->events[i].text;
	if (request->call_graph == CALL_GRAPH_LBR && !settings->quiet)
		print_message(
			"emulation has no LBR, which the kernel refuses on tracepoints anyway; "
			"the trace gives exact call stacks instead");

	struct emulate_options options = {
		.command = settings->request.command,
		.output = settings->output,
		.qemu = qemu && qemu[0] ? qemu : NULL,
		.plugin = text_terminated(&plugin),
		.trigger = settings->request.trigger,
		.events = events,
		.event_count = request->event_count,
		.command_line = settings->command_line,
	};
	TRY(choose_snapshot_size(&settings->request, err, &options.snapshot_size));
	if (settings->dry_run) {
		print_message("emulation opens no events, so there is no perf_event_attr to show");
		return STATUS_DONE;
	}
	struct emulate_result result;
	TRY(emulate_record(&options, err, &result));
	return conclude(settings, &result);
}
