/* record --emulate --kernel: which options go with it, and what it says of the guest's end. */
#include <inttypes.h>

#include "cli/messages.h"
#include "cli/own_files.h"
#include "cli/record.h"
#include "record/destination.h"

/* The trace is always recorded, so this asks for nothing more. */
#define WHOLE_TRACE "intel_pt//"

static const char *option_beyond_guest(const struct record_settings *settings)
{
	const struct record_request *request = &settings->request;
	for (size_t i = 0; i < request->event_count; i++)
		if (strstr(request->events[i].text, "intel_pt"))
			return "-e intel_pt, except as " WHOLE_TRACE;
	return settings->translate			    ? "--translate"
	       : settings->timing			    ? "--timing"
	       : request->pids || request->tids		    ? "-p or -t"
	       : request->cpus				    ? "-C"
	       : request->per_thread			    ? "--per-thread"
	       : request->no_inherit			    ? "-i"
	       : request->slower_than_ns		    ? "--slower-than"
	       : request->branch_filter			    ? "-b or -j"
	       : request->call_graph == CALL_GRAPH_LBR	    ? "--call-graph lbr"
	       : request->call_graph == CALL_GRAPH_DEFERRED ? "--call-graph fp,defer"
	       : request->weights			    ? "-W"
	       : request->aux_sample_size		    ? "--aux-sample"
	       : request->has_clock			    ? "-k"
	       : request->no_switch_events		    ? "--no-switch-events"
							    : NULL;
}

static int settle_events(struct record_settings *settings, struct hind_error *err)
{
	struct record_request *request = &settings->request;
	struct event_options *events = &settings->events;
	size_t kept = 0;
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].is_filter || strcmp(events->items[i].text, WHOLE_TRACE) != 0)
			events->items[kept++] = events->items[i];
	if (!kept &&
	    (request->call_graph > CALL_GRAPH_NONE || request->period || request->frequency))
		events->items[kept++] = (struct event_option){ .text = "cpu-clock" };
	request->event_count = events->count = kept;
	if (kept && events->items[0].is_filter)
		return fail(err, HIND_ERR_ARGUMENT,
			    "with --kernel, --filter must follow the -e of a tracepoint");
	return 0;
}

static int check_options(const struct record_settings *settings, struct hind_error *err)
{
	const char *other = option_beyond_guest(settings);
	if (!settings->emulate)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--kernel boots a kernel under QEMU; add --emulate, or use --kcore to "
			    "trace the running one");
	if (other)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--kernel does not go with %s; drop one of them", other);
	if (!settings->request.command[0] && !settings->dry_run)
		return fail(err, HIND_ERR_ARGUMENT, "--kernel needs a program to run; name one");
#ifndef __x86_64__
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "--kernel runs this machine's programs on an x86-64 kernel, so it needs an "
		    "x86-64 machine");
#else
	return 0;
#endif
}

static void print_lines(struct text *lines)
{
	text_terminated(lines);
	size_t position = 0;
	for (const char *line; (line = next_line(lines, &position));)
		print_message("| %s", line);
}

static void warn_of_gaps(const struct record_settings *settings,
			 const struct machine_outcome *outcome)
{
	if (outcome->kernel_complained && outcome->end == MACHINE_PROGRAM_ENDED)
		print_warning("the kernel reported a problem; %s/" CONSOLE_FILE
			      " has all that it printed",
			      settings->output);
	if (outcome->ran_16_bit_code)
		print_warning("16-bit code ran, which does not decode correctly");
	if (outcome->losses)
		print_warning(
			"places at which the flow was lost, which show as overflows: %" PRIu64,
			outcome->losses);
}

static int conclude(const struct record_settings *settings, const struct software_result *result,
		    const struct machine_outcome *outcome)
{
	static const char *const causes[] = {
		[MACHINE_PANICKED] = "the kernel panicked",
		[MACHINE_SHUT_DOWN] = "the guest was shut down or restarted",
		[MACHINE_HUNG] = "the kernel hung, and was stopped",
		[MACHINE_INTERRUPTED] = "nothing read the program's output, and it was stopped",
		[MACHINE_QEMU_FAILED] = "QEMU failed",
	};
	warn_of_gaps(settings, outcome);
	int status = conclude_software_recording(settings, result);
	if (outcome->end == MACHINE_PROGRAM_ENDED)
		return status;
	print_message("%s; the trace goes up to that point, and %s/" CONSOLE_FILE
		      " has all that the kernel printed",
		      causes[outcome->end], settings->output);
	return STATUS_FAILED;
}

int record_with_kernel(struct record_settings *settings, struct hind_error *err)
{
	TRY(settle_events(settings, err));
	TRY(check_options(settings, err));
	struct software_request request;
	TRY(prepare_software_request(settings, err, &request));
	if (settings->dry_run) {
		print_message(
			"the events are opened in the guest, so there is no perf_event_attr to "
			"show");
		return STATUS_DONE;
	}
	struct path plugin, init;
	TRY(find_emulation_file(MACHINE_PLUGIN_NAME, err, &plugin));
	TRY(find_emulation_file(INIT_FILE_NAME, err, &init));
	const char *qemu = getenv("HINDTRACE_QEMU_SYSTEM");
	struct machine_options machine = { .choice = settings->machine,
					   .qemu = qemu && qemu[0] ? qemu : NULL,
					   .plugin = plugin.text,
					   .init = init.text,
					   .sampling = &settings->request,
					   .adviser = print_advice };
	struct software_result result;
	AUTO(machine_outcome_free) struct machine_outcome outcome;
	int status = machine_record(&request.options, &machine, err, &result, &outcome);
	print_lines(&outcome.last_lines);
	return status ? status : conclude(settings, &result, &outcome);
}
