#include "report/last/report.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/escape.h"
#include "image/source_file.h"
#include "report/death_report.h"

enum {
	/* Of a deep stack, unless a depth was asked for. */
	INNER_FRAMES = 80,
	OUTER_FRAMES = 20,
	SHORTEST_FOLDED_RECURSION = 4,
	AGO_WIDTH = 12,
	DEEPEST_INDENT = 16,
	NAME_WIDTH = 36,
	PLACE_WIDTH = 24,
	LONGEST_SOURCE_LINE = 120,
};

/* The head */

static void add_signal(const struct last_moment *moment, struct text *text)
{
	const struct death *death = moment->death;
	bool is_handled = moment->signal && moment->signal != &death->fatal;

	if (moment->signal) {
		text_string(text, is_handled ? "  got " : "  died of ");
		signal_text(moment->signal, death->pid, text);
		text_char(text, '\n');
	}
	if (death && moment->signal != &death->fatal) {
		text_string(text, is_handled ? "  a handler took that, and then the process "
					     : "  its process ");
		death_end_text(death, text);
		text_char(text, '\n');
	}
}

static void add_head(const struct last_report *report, struct text *text)
{
	const struct last_moment *moment = report->moment;
	uint64_t time =
		report->options->time == END_OF_TIME ? moment->stop.time : report->options->time;
	uint8_t class = moment->history.last_class;

	text_printf(text, "Thread %d (", moment->thread->tid);
	text_name(text, moment->comm, 0);
	text_printf(text, ") of process %d", moment->thread->pid);
	if (time) {
		text_string(text, ", at ");
		text_decimal(text, time, 9);
	}
	text_char(text, '\n');
	add_signal(moment, text);
	if (moment->is_nowhere)
		text_printf(text, "  %s 0x%" PRIx64 ", where the recording has no code\n",
			    class == INSN_RETURN				? "returned to"
			    : class == INSN_CALL || class == INSN_INDIRECT_CALL ? "called"
										: "jumped to",
			    moment->history.next_ip);
	else if (moment->stop.kind == STOP_IN_SYSCALL)
		text_string(text, "  in a system call\n");
	else if (moment->stop.kind == STOP_INTERRUPTED && !moment->signal &&
		 report->options->time == END_OF_TIME)
		text_string(text, "  its trace ends with a fault or an interrupt\n");

	/* It may be blocked, or have ended long before. */
	if (moment->stop.kind != STOP_RUNNING && moment->stop.time < time) {
		text_string(text, "  last seen at ");
		text_decimal(text, moment->stop.time, 9);
		text_char(text, '\n');
	}
}

/* The stack */

static void add_line_number(const struct source_frame *source, bool with_folder, struct text *text)
{
	text_name(text, with_folder ? source->file : basename(source->file), 0);
	text_printf(text, ":%u", source->line);
}

static void add_frame(const struct last_frame *frame, size_t number, struct text *text)
{
	if (frame->at.place == AT_SIGNAL)
		text_string(text, "        <signal>\n");
	for (size_t i = 0; i < last_frame_count(frame); i++) {
		const struct source_frame *source = place_line(frame->place, i);
		bool is_inlined = i + 1 < last_frame_count(frame);
		text_printf(text, "  #%-5zu", number + i);
		if (is_inlined || frame->at.place == AT_UNKNOWN_IP)
			text_printf(text, "%16s  ", is_inlined ? "inlined" : "");
		else
			text_printf(text, "%16" PRIx64 "  ", frame->at.ip);
		text_name(text, last_frame_name(frame, i), 0);
		if (source) {
			text_string(text, " at ");
			add_line_number(source, true, text);
		} else if (frame->at.function->image) {
			text_string(text, " in ");
			text_name(text, frame->at.function->dso, 0);
		}
		text_string(text, frame->at.is_inferred ? " (inferred)\n" : "\n");
	}
}

/* How many frames from @at on are left out, and in *@repeats whether they equal the one before. */
static size_t frames_to_skip(const struct last_report *report, size_t at, size_t shown,
			     bool *repeats)
{
	const struct last_frame *frames = report->moment->frames.items;
	size_t count = report->moment->frames.count, end = at;

	while (at && end < count && frames[end].place == frames[at - 1].place &&
	       frames[end].at.place == AT_RETURN_ADDRESS &&
	       frames[end].at.is_inferred == frames[at - 1].at.is_inferred)
		end++;
	if ((*repeats = end - at >= SHORTEST_FOLDED_RECURSION))
		return end - at;
	return !report->options->depth && shown >= INNER_FRAMES && count - at > 2 * OUTER_FRAMES
		       ? count - at - OUTER_FRAMES
		       : 0;
}

static void add_stack(const struct last_report *report, struct text *text)
{
	const struct last_moment *moment = report->moment;
	size_t number = 0;

	text_string(text, "\nStack\n");
	for (size_t at = 0, shown = 0; at < moment->frames.count; shown++) {
		bool repeats;
		size_t skipped = frames_to_skip(report, at, shown, &repeats);
		if (skipped) {
			text_string(text, "        ... ");
			text_grouped(text, skipped, 0);
			text_string(text, repeats ? " more of the same\n"
						  : " more, which --json lists\n");
		} else {
			add_frame(&moment->frames.items[at], number, text);
		}
		for (size_t end = at + max_u64(skipped, 1); at < end; at++)
			number += last_frame_count(&moment->frames.items[at]);
	}
	if (moment->is_cut || !moment->stop.is_complete)
		text_string(text,
			    moment->is_cut ? "        ...\n" : "        ... callers unknown\n");
}

/* Calls and lines */

static void end_step(const struct past_step *step, struct text *text)
{
	text_string(text, step->gap_follows ? "\n              ... trace is missing here\n" : "\n");
}

static void add_calls(const past_steps *calls, struct text *text)
{
	if (calls->count)
		text_string(text,
			    "\nLast calls, with how many instructions ago (* did not return)\n");
	vec_for_each(call, calls) {
		const struct source_frame *source = place_line(call->place, 0);
		text_grouped(text, call->instructions_ago, AGO_WIDTH);
		text_string(text, call->has_returned ? "    " : "  * ");
		size_t start = text->size;
		text_repeat(text, ' ', 2 * min_u64(call->depth, DEEPEST_INDENT));
		text_name(text, function_label(call->callee), 0);
		text_pad(text, start, -NAME_WIDTH);
		text_string(text, call->is_tail_call ? "  by a jump from " : "  from ");
		text_name(text,
			  source ? place_function_name(call->place, 0)
				 : function_label(call->place->function),
			  0);
		if (source) {
			text_string(text, " at ");
			add_line_number(source, false, text);
		}
		end_step(call, text);
	}
}

/* The one that was read last. */
struct shown_file {
	const char *path;
	struct source_file source;
};

static void shown_file_free(struct shown_file *file)
{
	source_file_free(&file->source);
}

static void add_source_text(struct shown_file *file, const struct source_frame *source,
			    struct text *text)
{
	size_t length;

	if (!file->path || strcmp(file->path, source->file) != 0) {
		file->path = source->file;
		source_file_read(&file->source, file->path);
	}
	const char *at = source_file_line(&file->source, source->line, &length);
	if (!at)
		return;

	char line[LONGEST_SOURCE_LINE + 1] = "";
	at += strspn(at, " \t");
	length = min_u64(strcspn(at, "\r\n"), LONGEST_SOURCE_LINE);
	for (size_t i = 0; i < length; i++)
		line[i] = isblank((uint8_t)at[i]) ? (char)' ' : at[i];
	text_string(text, "  ");
	text_name(text, line, 0);
}

static void add_lines(const past_steps *lines, struct text *text)
{
	AUTO(shown_file_free) struct shown_file file = { 0 };
	size_t name_width = 0;

	vec_for_each(line, lines)
		name_width =
			max_u64(name_width,
				min_u64(strlen(place_function_name(line->place, 0)), NAME_WIDTH));
	if (lines->count)
		text_string(text, "\nLast lines\n");
	vec_for_each(line, lines) {
		text_string(text, "  ");
		size_t start = text->size;
		add_line_number(line->place->sources, false, text);
		text_pad(text, start, -PLACE_WIDTH);
		text_char(text, ' ');
		text_name(text, place_function_name(line->place, 0), -(int)name_width);
		add_source_text(&file, line->place->sources, text);
		while (text->size && text->bytes[text->size - 1] == ' ')
			text->size--;
		end_step(line, text);
	}
}

void last_text(const struct last_report *report, struct text *text)
{
	AUTO_TEXT struct text notes = { 0 };

	add_head(report, text);
	add_stack(report, text);
	add_calls(&report->moment->history.calls, text);
	add_lines(&report->moment->history.lines, text);
	last_notes(report, &notes);
	if (notes.size)
		text_printf(text, "\n%s", text_terminated(&notes));
	text->failed |= notes.failed;
}
