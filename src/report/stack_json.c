#include "report/stack_json.h"

static void add_number(struct json *json, const char *key, enum datum_type type, struct datum value)
{
	json_datum(json, &(struct column){ .name = key, .type = type }, value);
}

static void add_flag(struct json *json, const char *key, struct datum value)
{
	if (value.present)
		json_flag(json, key, value.number);
	else
		json_string(json, key, NULL);
}

void json_source_line(struct json *json, const struct source_frame *source)
{
	bool is_known = source && source->file && source->line;

	json_string(json, "file", is_known ? source->file : NULL);
	add_number(json, "line", DATUM_UNSIGNED, datum_if(is_known, is_known ? source->line : 0));
}

void json_frame_place(struct json *json, const struct shown_frame *frame)
{
	json_string(json, "function", frame->function);
	json_string(json, "dso", frame->dso);
	json_source_line(json, frame->source);
	add_number(json, "offset", DATUM_HEX, frame->offset);
}

void json_stack_frame(struct json *json, const struct shown_frame *frame)
{
	json_open(json, NULL, '{');
	json_frame_place(json, frame);
	add_number(json, "ip", DATUM_HEX, frame->ip);
	json_flag(json, "inlined", frame->is_inlined);
	add_flag(json, "inferred", frame->is_inferred);
	add_flag(json, "signal", frame->is_at_signal);
	json_close(json, '}');
}
