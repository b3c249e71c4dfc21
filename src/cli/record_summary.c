/* What record says at its end, whichever recorder ran. */
#include <sys/wait.h>

#include "cli/messages.h"
#include "cli/record.h"

void note_uncompressed_trace(const struct record_settings *settings)
{
	if (settings->request.compression_level && !settings->quiet)
		print_message(
			"-z compresses all but the trace, which perf's format keeps as it is; "
			"to shrink that too, use 'hindtrace archive', or compress the file with zstd");
}

void warn_of_missed_trigger(const struct record_settings *settings, bool found)
{
	if (settings->request.trigger)
		print_warning("%s was %s, so the snapshot was taken at exit",
			      settings->request.trigger,
			      found ? "never reached"
			      : settings->machine.kernel
				      ? "not found in the kernel, the program or its libraries"
				      : "not found in the program or its libraries");
}

int conclude_recording(const struct record_settings *settings, int wait_status,
		       struct text *summary)
{
	int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	if (signal && !settings->quiet)
		print_message("%s died of signal %d (%s)", settings->request.command[0], signal,
			      strsignal(signal));
	if (!settings->quiet)
		print_message("wrote %s: %s",
			      strcmp(settings->output, "-") ? settings->output : "standard output",
			      text_terminated(summary));
	return signal ? 128 + signal : WEXITSTATUS(wait_status);
}
