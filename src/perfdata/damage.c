#include "perfdata/internal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
	const char *state, *advice;
} wording[] = {
	[DAMAGE_CUT_SHORT] = { "is cut short", "Copy or record it again to get the rest" },
	[DAMAGE_BAD_BYTES] = { "is damaged", "Copy or record it again to get all of it" },
	[DAMAGE_UNFINISHED] = { "is unfinished",
				"Record it again, and stop the recorder with Ctrl-C or SIGTERM" },
};

void perf_damage_note(struct hind_error *damage, enum perf_damage kind, const char *name,
		      uint64_t offset, const char *format, ...)
{
	if (!damage || damage->status)
		return;

	char cause[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	error_set(damage, HIND_ERR_FORMAT, offset, "%s %s at byte %" PRIu64 ": %s. %s", name,
		  wording[kind].state, offset, cause, wording[kind].advice);
}
