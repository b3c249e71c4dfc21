#include <inttypes.h>

#include "cli/messages.h"
#include "cli/record.h"
#include "emulate/emulate.h"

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
	AUTO_TEXT struct text plugin = { 0 };
	TRY(find_plugin(&plugin, err));
	const char *qemu = getenv("HINDTRACE_QEMU");
	if (settings->request.call_graph == CALL_GRAPH_LBR && !settings->quiet)
		print_message(
			"emulation has no LBR, which the kernel refuses on tracepoints anyway; "
			"the trace gives exact call stacks instead");

	struct emulator_paths paths = { .qemu = qemu && qemu[0] ? qemu : NULL,
					.plugin = text_terminated(&plugin) };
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
