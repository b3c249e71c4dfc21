#include <inttypes.h>

#include "cli/messages.h"
#include "cli/own_files.h"
#include "cli/record.h"
#include "emulate/emulate.h"

static void warn_of_faults(const struct emulator_faults *faults)
{
	for (size_t i = 0; i < faults->count; i++)
		print_warning("%s; use --translate, which runs on the real processor",
			      faults->texts[i]);
	if (faults->unlisted)
		print_warning("other times that QEMU failed a program: %" PRIu64, faults->unlisted);
}

int record_by_emulation(const struct record_settings *settings, struct hind_error *err)
{
	struct path plugin;
	TRY(find_emulation_file(PLUGIN_NAME, err, &plugin));
	const char *qemu = getenv("HINDTRACE_QEMU");
	struct emulator_paths paths = { .qemu = qemu && qemu[0] ? qemu : NULL,
					.plugin = plugin.text };
	struct software_request request;
	TRY(prepare_software_request(settings, err, &request));
	if (settings->dry_run) {
		print_message("emulation opens no events, so there is no perf_event_attr to show");
		return STATUS_DONE;
	}
	struct software_result result;
	struct emulator_faults faults;
	TRY(emulate_record(&request.options, &paths, err, &result, &faults));
	warn_of_faults(&faults);
	return conclude_software_recording(settings, &result);
}
