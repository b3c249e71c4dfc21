/* The lines of `script --json` for other records than samples, and for errors. */
#include "base/json.h"
#include "script/json.h"
#include "script/record_fields.h"

static void add_origin(struct text *text, int32_t pid, int32_t tid, int32_t cpu, uint64_t time)
{
	json_id(text, "pid", pid);
	json_id(text, "tid", tid);
	json_id(text, "cpu", cpu);
	if (time && time != END_OF_TIME)
		json_number(text, "time_ns", time);
}

static void add_field(struct text *text, const struct record_field *field)
{
	switch (field->kind) {
	case VALUE_UNSIGNED:
		json_number(text, field->name, field->number);
		break;
	case VALUE_ID:
		json_id(text, field->name, (int32_t)field->number);
		break;
	case VALUE_HEX:
		json_hex(text, field->name, field->number);
		break;
	case VALUE_FLAG:
		json_flag(text, field->name, field->number);
		break;
	case VALUE_TEXT:
		json_string(text, field->name, field->data);
		break;
	case VALUE_BYTES:
		json_bytes(text, field->name, field->data, field->number);
		break;
	}
}

static void add_namespaces(struct text *text, const struct perf_record *record)
{
	struct perf_namespaces namespaces = perf_record_namespaces(record);

	json_id(text, "pid", namespaces.pid);
	json_id(text, "tid", namespaces.tid);
	json_open(text, "inodes", '[');
	for (size_t i = 0; i < namespaces.count; i++)
		json_number(text, NULL, namespaces.links[i].inode);
	text_char(text, ']');
}

void script_json_record(const struct perf_record *record, const struct script_who *who,
			uint64_t time, struct text *text)
{
	json_begin_line(text, "record");
	json_string(text, "record", perf_record_name(record->type));
	if (who->comm)
		json_string(text, "comm", who->comm);
	add_origin(text, who->pid, who->tid, who->cpu, time);

	json_open(text, "data", '{');
	if (record->type == RECORD_NAMESPACES)
		add_namespaces(text, record);
	else
		record_fields_print(
			record,
			&(struct field_printer){ .json = true, .print = add_field, .text = text });
	text_char(text, '}');
	json_end_line(text);
}

void script_json_error(const struct perf_auxtrace_error *error, struct text *text)
{
	json_begin_line(text, "error");
	add_origin(text, error->pid, error->tid, error->cpu, error->time);
	json_hex(text, "ip", error->ip);
	json_number(text, "code", error->code);
	json_string(text, "message", error->message);
	json_end_line(text);
}
