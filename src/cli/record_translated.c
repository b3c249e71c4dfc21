#include <inttypes.h>

#include "cli/messages.h"
#include "cli/record.h"
#include "translate/translate.h"

static void warn_of_times(const struct record_settings *settings,
			  const struct translate_result *result)
{
	if (result->has_unsteady_clock)
		print_warning(
			"this processor's time-stamp counter may change its rate, so times may be wrong");
	if (result->switches_error && !settings->quiet)
		print_message("the kernel does not report context switches (%s), so time off the "
			      "processor counts as the functions' own",
			      strerror(result->switches_error));
}

static void warn_of_translation(const struct translate_warnings *warnings)
{
	for (size_t i = 0; i < warnings->count; i++)
		print_warning("%s", warnings->texts[i]);
	if (warnings->unlisted)
		print_warning("other warnings of this sort: %" PRIu64, warnings->unlisted);
}

int record_by_translation(const struct record_settings *settings, struct hind_error *err,
			  bool *refused)
{
	struct software_request request;
	AUTO_ID_LIST id_list processes = { 0 };
	TRY(prepare_software_request(settings, err, &request));
	if (settings->request.pids)
		TRY(id_list_parse(&processes, settings->request.pids, err));
	if (settings->dry_run) {
		print_message(
			"translation needs no events, so there is no perf_event_attr to show");
		return STATUS_DONE;
	}

	struct translate_options options = { .software = &request.options,
					     .processes = processes,
					     .stamps_calls = settings->timing == TIMING_CALLS,
					     .no_switch_events =
						     settings->request.no_switch_events };
	struct translate_result result;
	int status = translate_record(&options, err, &result);
	*refused = result.refused;
	warn_of_translation(&result.warnings);
	if (!status) {
		if (result.targets_have_ended && !settings->quiet)
			print_message("the recording ended because %s %s ended",
				      processes.count > 1 ? "processes" : "process",
				      settings->request.pids);
		warn_of_times(settings, &result);
		if (settings->request.slower_than_ns)
			print_slow_calls(settings, &result.slow_calls,
					 result.software.trigger != TRIGGER_NOT_FOUND);
		status = conclude_software_recording(settings, &result.software);
	}
	slow_calls_free(&result.slow_calls);
	return status;
}
