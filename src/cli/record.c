/* Chooses between the hardware, translation and emulation. */
#include "cli/record.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "cli/messages.h"
#include "record/live/hardware.h"
#include "record/software/syscalls.h"
#include "report/units.h"

#define DEFAULT_TRACE "intel_pt//u"

void print_advice(enum advice_kind kind, const char *message)
{
	(kind == ADVICE_WARNING ? print_warning : print_message)("%s", message);
}

static int conclude_on_hardware(const struct record_settings *settings, const struct plan *plan,
				const struct hardware_result *result)
{
	const struct record_totals *totals = &result->totals;
	if (settings->request.slower_than_ns)
		print_slow_calls(settings, &result->slow_calls, result->trigger_found);
	else if (!result->trigger_reached)
		warn_of_missed_trigger(settings, result->trigger_found);
	if (totals->lost_records)
		print_warning("records that the kernel lost: %" PRIu64 "; raise the buffer with -m",
			      totals->lost_records);
	if (totals->trace_losses)
		print_warning("times that trace was lost: %" PRIu64 "; raise the AUX buffer with "
			      "-m ,SIZE, or record less with --filter or -S",
			      totals->trace_losses);

	AUTO_TEXT struct text text = { 0 };
	bool has_trace = plan->aux_mode == AUX_MODE_FULL || plan->aux_mode == AUX_MODE_SNAPSHOT;
	if (has_trace)
		text_count(&text, totals->trace_size, "byte of trace", "bytes of trace");
	if (totals->snapshots) {
		text_string(&text, ", as ");
		text_count(&text, totals->snapshots, "snapshot", "snapshots");
	}
	if (totals->samples || !has_trace) {
		text_string(&text, has_trace ? ", and " : "");
		text_count(&text, totals->samples, "sample", "samples");
	}
	int status = conclude_recording(settings, result->wait_status, &text);
	if (plan->aux_mode != AUX_MODE_NONE)
		note_uncompressed_trace(settings);
	return status;
}

static int show_plan(const struct plan *plan, struct hind_error *err)
{
	/* Only some distributions' kernels give the value this meaning. */
	if (!host_allows(plan->host, PARANOID_OWN))
		print_warning(
			"kernel.perf_event_paranoid is %d, which may forbid all recording; run "
			"as root, or 'sysctl kernel.perf_event_paranoid=2'",
			plan->host->paranoid);
	AUTO_TEXT struct text text = { 0 };
	plan_print(plan, &text);
	return print_text(&text, err);
}

/* *@refused says that the kernel would not open an event, so that nothing has run. */
static int record_on_hardware(const struct record_settings *settings, const struct host *host,
			      struct hind_error *err, bool *refused)
{
	AUTO(plan_free) struct plan plan = { 0 };
	TRY(plan_make(&settings->request, host, print_advice, err, &plan));
	if (settings->dry_run)
		return show_plan(&plan, err);

	struct path cache = build_id_cache_path(settings->build_id_cache);
	struct hardware_options options = {
		.kernel = &linux_kernel,
		.output = settings->output,
		.command_line = settings->command_line,
		.build_id_cache = cache.text[0] && !settings->no_build_id_cache ? cache.text : NULL,
		.no_build_ids = settings->no_build_ids,
		.ignores_sigchld = settings->ignores_sigchld,
	};
	struct hardware_result result;
	int status = hardware_record(&plan, &options, err, &result);
	*refused = result.refused;
	status = status < 0 ? status : conclude_on_hardware(settings, &plan, &result);
	slow_calls_free(&result.slow_calls);
	return status;
}

static bool asks_for_samples(const struct record_request *request)
{
	return request->branch_filter || request->call_graph > CALL_GRAPH_NONE || request->period ||
	       request->frequency || request->data_addresses || request->weights;
}

/* An option that neither translation nor emulation can obey, or NULL. */
static const char *option_for_hardware(const struct record_settings *settings)
{
	const struct record_request *request = &settings->request;
	for (size_t i = 0; i < request->event_count; i++)
		if (request->events[i].is_filter ||
		    !syscalls_can_emulate(request->events[i].text, DEFAULT_TRACE))
			return request->events[i].is_filter
				       ? "--filter"
				       : "-e, except for syscalls:* and raw_syscalls:*";
	return request->tids				     ? "-t"
	       : request->all_cpus || request->cpus	     ? "-a or -C"
	       : request->branch_filter			     ? "-b or -j"
	       : request->period || request->frequency	     ? "-c or -F"
	       : request->data_addresses || request->weights ? "-d or -W"
	       : request->aux_sample_size		     ? "--aux-sample"
	       : request->has_clock			     ? "-k"
	       : request->kcore				     ? "--kcore"
							     : NULL;
}

/* One that emulation cannot. */
static const char *option_beyond_emulation(const struct record_settings *settings)
{
	const struct record_request *request = &settings->request;
	return request->pids || request->tids ? "-p or -t"
	       : request->slower_than_ns      ? "--slower-than"
	       : settings->timing	      ? "--timing"
					      : option_for_hardware(settings);
}

static int translate_or_emulate(const struct record_settings *settings, struct hind_error *err)
{
	bool refused = false;
	int status = record_by_translation(settings, err, &refused);
	if (!refused || option_beyond_emulation(settings))
		return status;
	print_message("recording by emulation: %s", err->message);
	return record_by_emulation(settings, err);
}

static int trace_somehow(const struct record_settings *settings, const struct host *host,
			 struct hind_error *err)
{
	struct hind_error cause;
	struct pmu pt;
	if (pmu_find(host, "intel_pt", &pt)) {
		bool refused = false;
		int status = record_on_hardware(settings, host, err, &refused);
		if (!refused || option_for_hardware(settings))
			return status;
		cause = *err;
	} else {
		error_set(&cause, HIND_ERR_UNSUPPORTED, HIND_NO_OFFSET, "%s",
			  host_lack_of_pt(host));
	}
	if (option_for_hardware(settings))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s, and translation cannot do %s; leave that out, or choose an event, "
			    "such as -e cpu-clock",
			    cause.message, option_for_hardware(settings));
	if (!settings->quiet)
		print_message("recording by translation: %s", cause.message);
	return translate_or_emulate(settings, err);
}

/* With --translate, --timing or --emulate. */
static int record_in_software(const struct record_settings *settings, struct hind_error *err)
{
	const char *chosen = settings->emulate	   ? "--emulate"
			     : settings->translate ? "--translate"
						   : "--timing";
	const char *other = !settings->emulate	  ? option_for_hardware(settings)
			    : settings->translate ? "--translate"
						  : option_beyond_emulation(settings);
	bool refused;
	if (other)
		return fail(err, HIND_ERR_ARGUMENT, "%s does not go with %s; drop one of them",
			    chosen, other);
	return settings->emulate ? record_by_emulation(settings, err)
				 : record_by_translation(settings, err, &refused);
}

/* As in perf, the clock stands in for cycles that the user did not name. */
static int sample_cycles(struct record_settings *settings, const struct host *host,
			 struct hind_error *err)
{
	const struct record_request *request = &settings->request;
	bool refused = false;
	int status = record_on_hardware(settings, host, err, &refused);
	if (!refused || request->branch_filter || request->call_graph == CALL_GRAPH_LBR)
		return status;
	print_message("cycles cannot be sampled here, so cpu-clock is");
	settings->events.items[0].text = "cpu-clock";
	return record_on_hardware(settings, host, err, &refused);
}

static int record(struct record_settings *settings, struct hind_error *err)
{
	struct record_request *request = &settings->request;
	struct event_options *events = &settings->events;
	request->events = events->items;
	request->event_count = events->count;
	const struct machine_choice *machine = &settings->machine;
	if (machine->kernel)
		return record_with_kernel(settings, err);
	if (machine->modules || machine->append || machine->processor || machine->memory_size)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--modules, --append, --processor and --memory are for a guest; add "
			    "--emulate --kernel IMAGE");
	if (settings->emulate || settings->translate || settings->timing)
		return record_in_software(settings, err);

	const char *sysfs = getenv("SYSFS_PATH");
	AUTO(host_free) struct host host = { 0 };
	TRY(host_read("/proc", sysfs && sysfs[0] ? sysfs : "/sys", err, &host));
	for (size_t i = 0; i < events->count; i++) {
		bool refused;
		if (!events->items[i].is_filter)
			return events->items[0].is_filter
				       ? fail(err, HIND_ERR_ARGUMENT, "--filter must follow its -e")
				       : record_on_hardware(settings, &host, err, &refused);
	}

	bool samples = asks_for_samples(request);
	memmove(events->items + 1, events->items, events->count * sizeof(*events->items));
	events->items[0] = (struct event_option){ .text = samples ? "cycles" : DEFAULT_TRACE };
	request->event_count = ++events->count;
	return samples ? sample_cycles(settings, &host, err) : trace_somehow(settings, &host, err);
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

static int settle_trigger(struct record_settings *settings, struct hind_error *err)
{
	struct record_request *request = &settings->request;
	if (request->trigger && !request->trigger[0])
		return fail(err, HIND_ERR_ARGUMENT, "--trigger needs the name of a function");
	if (request->keep && !request->slower_than_ns)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--keep counts slow calls; add --trigger FUNCTION --slower-than TIME");
	if (request->slower_than_ns && !request->trigger)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--slower-than needs a function to time; add --trigger FUNCTION");
	if (request->slower_than_ns && settings->emulate)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--emulate does not go with --slower-than, because its clock is "
			    "virtual; use --translate");
	if (request->slower_than_ns && !request->keep)
		request->keep = DEFAULT_KEEP;
	return 0;
}

static int run_record(void *parsed, char **command, struct hind_error *err)
{
	struct record_settings *settings = parsed;
	struct record_request *request = &settings->request;
	request->command = command;
	if (!command[0] && !settings->dry_run && !request->pids && !request->tids &&
	    !request->all_cpus && !request->cpus)
		return fail(err, HIND_ERR_ARGUMENT,
			    "name a program to record, as in: hindtrace record -- ls -l; or choose "
			    "what is running with -p, -t, -a or -C");
	TRY(settle_trigger(settings, err));
	if (settings->call_chains && !request->call_graph)
		request->call_graph = CALL_GRAPH_FP;
	if (settings->any_branches && request->branch_filter)
		return fail(err, HIND_ERR_ARGUMENT,
			    "-b is short for -j any; give only one of them");
	if (request->switch_events && request->no_switch_events)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give only one of --switch-events and --no-switch-events");
	if (settings->any_branches)
		request->branch_filter = BRANCH_SAMPLE_ANY;

	/* If our parent left this ignored, the program's exit status would be lost. */
	settings->ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	AUTO_TEXT struct text line_bytes = { 0 };
	string_list line = { 0 };
	bool complete = read_command_line(&line_bytes, &line);
	settings->command_line = line.items;
	int status = complete ? record(settings, err) : fail_memory(err);
	vec_free(&line);
	/* Other commands take a closed pipe to mean that the reader has had enough. Here it has cut
	 * the program short, as a full disk would. */
	if (status < 0 && err->system_errno == EPIPE && !settings->dry_run)
		err->system_errno = 0;
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Run a program and record its trace",
	.usage = "[OPTIONS] [--] [PROGRAM [ARGUMENTS]]",
	.description =
		"Records a program, with its threads and child processes, or what is already "
		"running, in a file that perf reads too. Without -e it uses Intel PT, and where "
		"the machine has none, it translates the program's code as it runs. An existing "
		"file gets the suffix .old. The exit status is the program's.",
	.examples =
		(const struct example[]){
			{ "-- ls -l", "Record all that ls does." },
			{ "--timing calls -- ./app", "Translate, and time each call." },
			{ "--emulate --kernel bzImage -- ls", "Boot a kernel, and trace it too." },
			{ "-S1M -- ./server", "Keep only the last moments." },
			{ "--trigger abort -- ./test", "Keep what led to abort()." },
			{ "--trigger serve --slower-than 5ms -p 1234", "Keep the slowest calls." },
			{ "-e intel_pt/cyc/u -p 1234", "Trace a running process, with cycles." },
			{ "-e arm_spe/load_filter/ -a sleep 1", "Sample loads on an Arm machine." },
			{ "--call-graph dwarf -- ./app", "Sample stacks without frame pointers." },
			{ "--call-graph lbr -- ./app", "Sample cycles with LBR call stacks." },
			{ 0 },
		},
	.groups = record_option_groups,
	.words = WORDS_LAST,
	.settings_size = sizeof(struct record_settings),
	.defaults = &(const struct record_settings){ .output = "perf.data" },
	.run = run_record,
};
