/* What record says of --slower-than at its end, whichever recorder ran. */
#include <inttypes.h>

#include "cli/messages.h"
#include "cli/record.h"
#include "report/units.h"

static void print_call(const struct slow_call *call)
{
	AUTO_TEXT struct text line = { 0 };
	text_duration(&line, slow_call_length(call), 10);
	text_printf(&line, "  --tid %d --time ", call->tid);
	text_time_range(&line, call->start_ns, call->end_ns);
	print_message("%s", text_terminated(&line));
}

static void warn_of_missing_starts(const struct slow_calls *calls)
{
	size_t count = 0;
	vec_for_each(call, &calls->kept)
		count += call->lacks_start;
	if (count)
		print_warning("kept calls that began before their snapshot does: %zu of %zu; raise "
			      "-S to see them whole",
			      count, calls->kept.count);
}

void print_slow_calls(const struct record_settings *settings, const struct slow_calls *calls,
		      bool found)
{
	const char *function = settings->request.trigger;
	if (!calls->returned && !calls->untimed) {
		warn_of_missed_trigger(settings, found);
		return;
	}
	AUTO_TEXT struct text line = { 0 };
	if (calls->untimed) {
		text_count(&line, calls->untimed, "call", "calls");
		print_warning("%s of %s could not be timed, because no return was seen",
			      text_terminated(&line), function);
		line.size = 0;
	}
	warn_of_missing_starts(calls);
	text_grouped(&line, calls->slow, 0);
	text_string(&line, " of ");
	text_count(&line, calls->returned, "call", "calls");
	text_printf(&line, " of %s took more than ", function);
	text_duration(&line, calls->slower_than_ns, 0);
	if (!calls->kept.count) {
		print_warning("%s, so the snapshot was taken at exit", text_terminated(&line));
	} else if (!settings->quiet) {
		print_message("%s; kept, slowest first:", text_terminated(&line));
		vec_for_each(call, &calls->kept)
			print_call(call);
	}
}
