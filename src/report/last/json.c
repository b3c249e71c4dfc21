#include "report/last/report.h"

#include "image/files.h"
#include "report/death_report.h"
#include "report/stack_json.h"

/* Later versions only add keys. */
enum { LAST_SCHEMA_VERSION = 1 };

static void add_frame(struct json *json, const struct last_frame *frame)
{
	for (size_t i = 0; i < last_frame_count(frame); i++) {
		struct shown_frame shown = {
			.function = last_frame_name(frame, i),
			.dso = frame->at.function->dso,
			.source = place_line(frame->place, i),
			.ip = datum_if(frame->at.place != AT_UNKNOWN_IP, frame->at.ip),
			.is_inlined = i + 1 < last_frame_count(frame),
			.is_inferred = datum_number(frame->at.is_inferred),
			.is_at_signal = datum_number(frame->at.place == AT_SIGNAL && !i),
		};
		json_stack_frame(json, &shown);
	}
}

static void add_steps(struct json *json, const char *key, const past_steps *steps)
{
	json_open_block(json, key, '[');
	vec_for_each(step, steps) {
		const struct function *callee = step->callee;
		const char *name = place_function_name(step->place, 0);
		json_open(json, NULL, '{');
		json_string(json, "function", callee ? callee->name : name);
		json_string(json, "dso", (callee ? callee : step->place->function)->dso);
		if (callee)
			json_string(json, "caller", name);
		json_source_line(json, place_line(step->place, 0));
		if (callee) {
			json_signed(json, "depth", step->depth);
			json_flag(json, "returned", step->has_returned);
			json_flag(json, "tail_call", step->is_tail_call);
		}
		json_number(json, "instructions_ago", step->instructions_ago);
		json_flag(json, "gap_follows", step->gap_follows);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_notes(struct json *json, const struct last_report *report)
{
	AUTO_TEXT struct text notes = { 0 };
	size_t position = 0;

	last_notes(report, &notes);
	text_terminated(&notes);
	json_open_block(json, "notes", '[');
	for (const char *note; !notes.failed && (note = next_line(&notes, &position));)
		json_string(json, NULL, note);
	json_close(json, ']');
	json->text->failed |= notes.failed;
}

void last_json(const struct last_report *report, struct text *text)
{
	static const char *const states[] = { [STOP_RUNNING] = "running",
					      [STOP_IN_SYSCALL] = "syscall",
					      [STOP_INTERRUPTED] = "interrupted",
					      [STOP_AT_GAP] = "gap" };
	const struct last_moment *moment = report->moment;
	struct json *json = &(struct json){ .text = text, .spaced = true };

	json_open_block(json, NULL, '{');
	json_number(json, "version", LAST_SCHEMA_VERSION);
	json_signed(json, "pid", moment->thread->pid);
	json_signed(json, "tid", moment->thread->tid);
	json_string(json, "comm", moment->comm);
	if (moment->stop.time)
		json_number(json, "time_ns", moment->stop.time);
	json_string(json, "state", moment->is_nowhere ? "nowhere" : states[moment->stop.kind]);
	signal_json(json, "signal", moment->signal);
	death_json(json, "death", moment->death);
	json_flag(json, "stack_complete", moment->stop.is_complete && !moment->is_cut);
	json_open_block(json, "stack", '[');
	vec_for_each(frame, &moment->frames)
		add_frame(json, frame);
	json_close(json, ']');
	add_steps(json, "calls", &moment->history.calls);
	add_steps(json, "lines", &moment->history.lines);
	add_notes(json, report);
	json_number(json, "trace_bytes", report->recording->streams.size);
	json_number(json, "trace_bytes_read", moment->stop.bytes_read);
	json_close(json, '}');
	text_char(text, '\n');
}
