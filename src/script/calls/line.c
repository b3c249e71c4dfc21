#include "script/calls/line.h"

#include "base/escape.h"
#include "report/health.h"
#include "script/json.h"

enum { FLAGS_WIDTH = 21, LENGTH_WIDTH = 6 };

/* A call has a mark if it has that flag and none of those that say more. */
static const struct mark {
	uint16_t flag, unless;
	const char *name;
} marks[] = {
	{ .flag = CALL_BY_JUMP, .unless = CALL_NO_CALL, .name = "tail call" },
	{ .flag = CALL_RESUMED, .name = "resumed" },
	{ .flag = CALL_NO_CALL, .unless = CALL_RESUMED, .name = "no call" },
	{ .flag = CALL_INFERRED, .name = "inferred" },
	{ .flag = CALL_UNWOUND, .name = "unwound" },
	{ .flag = CALL_SUSPENDED, .name = "suspended" },
	{ .flag = CALL_NO_RETURN, .unless = CALL_UNWOUND | CALL_SUSPENDED, .name = "no return" },
};

static bool has_mark(const struct held_call *call, const struct mark *mark)
{
	return (call->flags & (mark->flag | mark->unless)) == mark->flag;
}

/* What happened at this end of the call. */
static const char *flags_of(const struct call_line *line)
{
	uint16_t flags = line->call->flags;

	if (held_is_gap(line->call))
		return "gap";
	if (!line->at_end && (flags & CALL_NO_CALL))
		return flags & CALL_RESUMED ? "resume" : "no call";
	if (!line->at_end)
		return flags & CALL_BY_JUMP ? "tail call" : "call";
	if (flags & (CALL_UNWOUND | CALL_SUSPENDED))
		return flags & CALL_UNWOUND ? "unwind" : "suspend";
	if (flags & CALL_NO_RETURN)
		return "no return";
	return flags & CALL_REPLACED ? "jmp" : "return";
}

static uint64_t duration_of(const struct held_call *call)
{
	return latency_of(&(struct counters){ .time = call->end_time - call->start_time,
					      .paused = call->paused });
}

static bool shows(const struct call_style *style, uint64_t fields)
{
	return style->event.fields & fields;
}

struct function_text function_text_make(const struct call_style *style,
					const struct function *function)
{
	const struct script_style *options = &style->event.format->style;
	const char *path = function->image ? script_image_path(function->image) : NULL;
	struct function_text made = { .function = function };

	if (options->json) {
		text_json_string(&made.name, function->name);
		if (path)
			text_json_string(&made.image, path);
		return made;
	}
	if (shows(style, FIELD_DSO)) {
		text_char(&made.image, '(');
		script_image_name(options, path, &made.image);
		text_string(&made.image, ")\t");
	}
	if (shows(style, FIELD_SYM | FIELD_CALLINDENT))
		text_name(&made.name,
			  shows(style, FIELD_DSO) ? function->name : function_label(function), 0);
	return made;
}

void function_text_free(struct function_text *text)
{
	text_free(&text->image);
	text_free(&text->name);
}

/* Replaces the @count characters before the last @kept. */
static ALWAYS_INLINE void set_digits(struct text *text, size_t kept, uint32_t value, int count)
{
	if (text->failed || !text->bytes)
		return;
	char *end = text->bytes + text->size - kept;
#pragma GCC unroll 8
	for (; count--; value /= 10)
		*--end = (char)('0' + value % 10);
}

/* Most lines differ from their thread's last only in the last digits of the time. */
static void print_head(const struct call_style *style, const struct call_line *line,
		       struct text *text)
{
	enum { DIGITS = 5, STEP = 100000, AFTER_TIME = sizeof(": ") - 1 };
	struct last_head *head = line->head;
	bool is_patched = shows(style, FIELD_TIME) && style->event.format->style.nanoseconds;
	uint64_t time = is_patched ? line->time / STEP : line->time / 1000;

	if (head->comm != line->who.comm || head->cpu != line->who.cpu || head->time != time) {
		*head = (struct last_head){ .text = head->text,
					    .comm = line->who.comm,
					    .cpu = line->who.cpu,
					    .time = time };
		head->text.size = 0;
		script_head_who(&style->event, &line->who, &head->text);
		script_head_time(&style->event, line->time, &head->text);
		text->failed |= head->text.failed;
	}
	text_bytes(text, head->text.bytes, head->text.size);
	if (is_patched)
		set_digits(text, AFTER_TIME, line->time % STEP, DIGITS);
}

/* In one unit and exact, so that the lines can be compared and sorted. */
static void print_duration(uint64_t nanoseconds, struct text *text)
{
	static const char under_one[] = "     0.000 us";
	enum { SIZE = sizeof(under_one) - 1, UNIT_SIZE = sizeof(" us") - 1 };

	if (nanoseconds < 1000) {
		text_bytes(text, under_one, SIZE);
	} else {
		text_unsigned(text, nanoseconds / 1000, LENGTH_WIDTH);
		text_bytes(text, under_one + LENGTH_WIDTH, SIZE - LENGTH_WIDTH);
	}
	set_digits(text, UNIT_SIZE, nanoseconds % 1000, 3);
}

static void print_marks(const struct held_call *call, struct text *text)
{
	const char *before = "  [";

	for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
		if (has_mark(call, mark)) {
			text_string(text, before);
			text_string(text, mark->name);
			before = ", ";
		}
	}
	text_char(text, ']');
}

static void print_call(struct call_style *style, const struct call_line *line, struct text *text)
{
	const struct held_call *call = line->call;

	text_bytes(text, line->function->image.bytes, line->function->image.size);
	size_t start = text->size;
	if (shows(style, FIELD_CALLINDENT))
		script_indent(line->level, text);
	text_bytes(text, line->function->name.bytes, line->function->name.size);
	script_pad_call(start, &style->name_width, text);
	text_char(text, ' ');

	if (style->timeless) {
		text_unsigned(text, call->instructions, LENGTH_WIDTH);
		text_string(text, " insns");
	} else {
		print_duration(duration_of(call), text);
	}
	if (call->flags & ~CALL_REPLACED)
		print_marks(call, text);
	if (shows(style, FIELD_IPC))
		script_ipc(call->instructions, call->cycles, text);
}

static void print_gap(const struct call_style *style, const struct held_call *gap,
		      struct text *text)
{
	text_string(text, "-- gap");
	if (!style->timeless) {
		text_string(text, " of ");
		text_decimal(text, duration_of(gap), 3);
		text_string(text, " us");
	}
	text_printf(text, ": %s --", health_gap_name(gap->gap_cause));
}

void call_line_text(struct call_style *style, const struct call_line *line, struct text *text)
{
	print_head(style, line, text);
	if (shows(style, FIELD_FLAGS)) {
		size_t start = text->size;
		text_string(text, "  ");
		text_string(text, flags_of(line));
		text_pad(text, start, -(FLAGS_WIDTH + 3));
	}
	if (held_is_gap(line->call))
		print_gap(style, line->call, text);
	else
		print_call(style, line, text);
	text_char(text, '\n');
}

static void add_ready_string(struct json *json, const char *key, const struct text *string)
{
	if (!string->size)
		return;
	json_key(json, key);
	text_bytes(json->text, string->bytes, string->size);
}

static void add_call(struct json *json, const struct call_style *style,
		     const struct call_line *line)
{
	const struct held_call *call = line->call;

	if (shows(style, FIELD_SYM))
		add_ready_string(json, "sym", &line->function->name);
	if (shows(style, FIELD_DSO))
		add_ready_string(json, "dso", &line->function->image);
	if (shows(style, FIELD_CALLINDENT))
		json_number(json, "depth", line->level);
	if (shows(style, FIELD_FLAGS))
		json_string(json, "flags", flags_of(line));
	json_number(json, "id", call->id);
	json_number(json, "instructions", call->instructions);
	if (call->cycles)
		json_number(json, "cycles", call->cycles);
	if (call->paused.recorder)
		json_number(json, "recorder_ns", call->paused.recorder);
	if (call->paused.off_cpu)
		json_number(json, "off_cpu_ns", call->paused.off_cpu);

	json_open(json, "marks", '[');
	for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++)
		if (has_mark(call, mark))
			json_string(json, NULL, mark->name);
	json_close(json, ']');
}

void call_line_json(const struct call_style *style, const struct call_line *line, struct text *text)
{
	struct json *json = &(struct json){ .text = text };
	bool is_gap = held_is_gap(line->call);

	if (is_gap)
		begin_json_line(json, "gap");
	else
		begin_json_line(json, line->at_end ? "return" : "call");
	if (shows(style, FIELD_COMM))
		json_string(json, "comm", line->who.comm);
	if (shows(style, FIELD_PID))
		json_id(json, "pid", line->who.pid);
	if (shows(style, FIELD_TID))
		json_id(json, "tid", line->who.tid);
	if (shows(style, FIELD_CPU))
		json_id(json, "cpu", line->who.cpu);
	if (shows(style, FIELD_TIME))
		json_number(json, "time_ns", line->time);
	if (!style->timeless)
		json_number(json, "duration_ns", duration_of(line->call));
	if (is_gap)
		json_string(json, "cause", health_gap_name(line->call->gap_cause));
	else
		add_call(json, style, line);
	end_json_line(json);
}
