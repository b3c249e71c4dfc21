/* What the recorders that need no tracing hardware share: their options and their summary. */
#include <inttypes.h>

#include "cli/messages.h"
#include "cli/record.h"
#include "report/death_report.h"
#include "report/units.h"

static void warn_of_untraced(const struct untraced_program *program)
{
	AUTO_TEXT struct text times = { 0 };
	if (program->count > 1)
		text_printf(&times, " (%" PRIu64 " times)", program->count);
	print_warning("%s %s: %s%s", program->name,
		      program->part == UNTRACED_WHOLLY
			      ? "ran untraced"
			      : "was traced only in part, and ran on untraced",
		      program->reason, text_terminated(&times));
}

static void warn_of_left_behind(const struct software_result *result)
{
	AUTO_TEXT struct text names = { 0 };
	size_t listed = min_u64(result->left_behind_count, COUNT_OF(result->left_behind));
	for (size_t i = 0; i < listed; i++)
		text_printf(&names, "%s%s (%d)", i ? ", " : "", result->left_behind[i].name,
			    result->left_behind[i].pid);
	if (result->left_behind_count > listed)
		text_printf(&names, " and %" PRIu64 " more", result->left_behind_count - listed);
	print_warning("processes that the program left behind run on untraced: %s",
		      text_terminated(&names));
}

static void warn_of_unused_options(const struct record_settings *settings)
{
	const struct record_request *request = &settings->request;
	if (request->data_ring_size || request->aux_ring_size)
		print_warning("-m needs tracing hardware, so the buffers had their usual sizes; to "
			      "keep less trace, use -S");
	if (settings->machine.kernel) {
		if (request->data_addresses && !request->event_count)
			print_warning(
				"-d has no effect on the trace; add an event to sample, such as -e page-faults");
		return;
	}

	if (request->no_inherit || request->per_thread)
		print_warning("%s needs tracing hardware, so new threads and processes were "
			      "followed all the same; choose among them with --tid or --pid when "
			      "you read the recording",
			      request->no_inherit ? "-i" : "--per-thread");
	if (request->sample_cpu)
		print_warning("--sample-cpu needs tracing hardware, so the recording has no CPUs");
	if (request->switch_events && settings->emulate)
		print_warning(
			"an emulated recording has no context switches; for them, use --translate");
	if (request->call_graph > CALL_GRAPH_NONE)
		print_warning(
			"%s has no effect on the trace, which gives exact call stacks without it",
			settings->call_chains ? "-g" : "--call-graph");
}

static void warn_of_gaps(const struct record_settings *settings,
			 const struct software_result *result)
{
	if (result->trigger != TRIGGER_REACHED && !settings->request.slower_than_ns)
		warn_of_missed_trigger(settings, result->trigger == TRIGGER_NOT_REACHED);
	for (size_t i = 0; i < result->untraced_count; i++)
		warn_of_untraced(&result->untraced[i]);
	if (result->untraced_unlisted)
		print_warning("other programs that ran untraced: %" PRIu64,
			      result->untraced_unlisted);
	if (result->untraced_threads)
		print_warning("threads that ran untraced, for lack of room: %u",
			      result->untraced_threads);
	if (result->left_behind_count)
		warn_of_left_behind(result);
	if (result->cache_error.message[0])
		print_warning("%s", result->cache_error.message);
}

static void print_crashes(const struct record_settings *settings,
			  const struct software_result *result)
{
	size_t listed = min_u64(result->crash_count, COUNT_OF(result->crashes));
	for (size_t i = 0; i < listed; i++) {
		AUTO_TEXT struct text text = { 0 };
		death_text(&result->crashes[i], &text);
		print_message("%s", text_terminated(&text));
	}
	if (result->crash_count > listed)
		print_message("other processes that crashed: %" PRIu64,
			      result->crash_count - listed);
	if (listed && strcmp(settings->output, "-") != 0)
		print_message("to see what led there, run: hindtrace last -i %s", settings->output);
}

int conclude_software_recording(const struct record_settings *settings,
				const struct software_result *result)
{
	warn_of_gaps(settings, result);
	warn_of_unused_options(settings);
	AUTO_TEXT struct text text = { 0 };
	text_count(&text, result->trace_size, "byte of trace from ", "bytes of trace from ");
	text_count(&text, result->threads, "thread in ", "threads in ");
	text_count(&text, result->processes, "process", "processes");
	if (result->snapshots) {
		text_string(&text, ", as ");
		text_count(&text, result->snapshots, "snapshot", "snapshots");
	}
	if (result->samples) {
		text_string(&text, ", and ");
		text_count(&text, result->samples, "sample", "samples");
	}
	int status = conclude_recording(settings, result->wait_status, &text);
	note_uncompressed_trace(settings);
	if (result->code_path[0] && !settings->quiet)
		print_message("decoding also needs the generated code in %s", result->code_path);
	if (!settings->quiet)
		print_crashes(settings, result);
	return status;
}

static int choose_snapshot_size(const struct record_request *request, struct hind_error *err,
				uint64_t *out)
{
	uint64_t size = request->snapshot_size ? request->snapshot_size : DEFAULT_SNAPSHOT;
	if (size < SMALLEST_SNAPSHOT || size > LARGEST_SNAPSHOT)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--snapshot: a snapshot in software takes from 1K to 1G, not %" PRIu64,
			    size);
	*out = request->snapshot || request->trigger ? size : 0;
	return 0;
}

int prepare_software_request(const struct record_settings *settings, struct hind_error *err,
			     struct software_request *out)
{
	const struct record_request *request = &settings->request;
	for (size_t i = 0; i < request->event_count; i++)
		out->events[i] = request->events[i].text;
	out->cache = build_id_cache_path(settings->build_id_cache);
	out->options = (struct software_options){
		.command = request->command,
		.output = settings->output,
		.trigger = request->trigger,
		.slower_than = request->slower_than_ns,
		.keep = request->keep,
		.events = out->events,
		.event_count = request->event_count,
		.command_line = settings->command_line,
		.build_id_cache =
			out->cache.text[0] && !settings->no_build_id_cache ? out->cache.text : NULL,
		.no_build_ids = settings->no_build_ids,
		.ignores_sigchld = settings->ignores_sigchld,
		.compression_level = request->compression_level,
	};
	return choose_snapshot_size(request, err, &out->options.snapshot_size);
}
