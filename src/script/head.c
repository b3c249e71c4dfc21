/* What a line has up to its time, and the line of an error. */
#include "base/escape.h"
#include "base/quantity.h"
#include "script/format.h"

static void print_misc(const struct script_who *who, struct text *text)
{
	static const char *const modes[MISC_CPUMODE_MASK + 1] = {
		"", "K", "U", "KUH", "G", "KGg", "UG", "KUHGg",
	};
	size_t start = text->size;
	text_string(text, modes[who->misc & MISC_CPUMODE_MASK]);

	switch (who->record_type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		text_string(text, who->misc & MISC_MMAP_DATA ? "M" : "");
		break;
	case RECORD_COMM:
		text_string(text, who->misc & MISC_COMM_EXEC ? "E" : "");
		break;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		if (who->misc & MISC_SWITCH_OUT)
			text_string(text, who->misc & MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S");
		break;
	default:
		break;
	}
	text_pad(text, start, -6);
}

void script_head_who(const struct script_event *event, const struct script_who *who,
		     struct text *text)
{
	uint64_t fields = event->fields;
	if (fields & FIELD_COMM) {
		text_name(text, who->comm, event->shows_chain ? 0 : 16);
		text_char(text, ' ');
	}
	if (fields & (FIELD_PID | FIELD_TID)) {
		int width = event->format->changes & CHANGE_WIDE_IDS ? 7 : 5;
		text_signed(text, fields & FIELD_PID ? who->pid : who->tid, width);
		if ((fields & FIELD_PID) && (fields & FIELD_TID)) {
			text_char(text, '/');
			text_signed(text, who->tid, -width);
		}
		text_char(text, ' ');
	}
	if (fields & FIELD_CPU) {
		text_string(text, who->cpu < 0 ? "[-" : "[");
		text_zero_padded(text, llabs(who->cpu), who->cpu < 0 ? 2 : 3);
		text_string(text, "] ");
	}
	if (fields & FIELD_MISC)
		print_misc(who, text);
}

void script_head_time(const struct script_event *event, uint64_t time, struct text *text)
{
	if (!(event->fields & FIELD_TIME))
		return;
	text_unsigned(text, time / NS_PER_SECOND, 5);
	text_char(text, '.');
	if (event->format->style.nanoseconds)
		text_zero_padded(text, time % NS_PER_SECOND, 9);
	else
		text_zero_padded(text, time % NS_PER_SECOND / 1000, 6);
	text_string(text, ": ");
}

void script_error_line(const struct perf_auxtrace_error *error, struct text *text)
{
	text_string(text, " instruction trace error type ");
	text_unsigned(text, error->type, 0);
	text_string(text, " time ");
	text_unsigned(text, error->time / NS_PER_SECOND, 0);
	if (error->time) {
		text_char(text, '.');
		text_zero_padded(text, error->time % NS_PER_SECOND, 9);
	}
	text_printf(text, " cpu %d pid %d tid %d ip %#llx code %u: ", error->cpu, error->pid,
		    error->tid, (unsigned long long)error->ip, error->code);
	text_name(text, error->message, 0);
	text_char(text, '\n');
}
