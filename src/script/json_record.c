/* The lines of `script --json` for other records than samples, and for errors. */
#include "script/json.h"
#include "script/record_fields.h"

static void add_origin(struct json *json, int32_t pid, int32_t tid, int32_t cpu, uint64_t time)
{
	json_id(json, "pid", pid);
	json_id(json, "tid", tid);
	json_id(json, "cpu", cpu);
	if (time && time != END_OF_TIME)
		json_number(json, "time_ns", time);
}

static void add_field(void *context, const struct record_field *field)
{
	struct json *json = context;

	switch (field->kind) {
	case VALUE_UNSIGNED:
		json_number(json, field->name, field->number);
		break;
	case VALUE_ID:
		json_id(json, field->name, (int32_t)field->number);
		break;
	case VALUE_HEX:
		json_hex(json, field->name, field->number);
		break;
	case VALUE_FLAG:
		json_flag(json, field->name, field->number);
		break;
	case VALUE_TEXT:
		json_string(json, field->name, field->data);
		break;
	case VALUE_BYTES:
		json_bytes(json, field->name, field->data, field->number);
		break;
	}
}

static void add_namespaces(struct json *json, const struct perf_record *record)
{
	struct perf_namespaces namespaces = perf_record_namespaces(record);

	json_id(json, "pid", namespaces.pid);
	json_id(json, "tid", namespaces.tid);
	json_open(json, "inodes", '[');
	for (size_t i = 0; i < namespaces.count; i++)
		json_number(json, NULL, namespaces.links[i].inode);
	json_close(json, ']');
}

void script_json_record(const struct perf_record *record, const struct script_who *who,
			uint64_t time, struct text *text)
{
	struct json *json = &(struct json){ .text = text };

	begin_json_line(json, "record");
	json_string(json, "record", perf_record_name(record->type));
	if (who->comm)
		json_string(json, "comm", who->comm);
	add_origin(json, who->pid, who->tid, who->cpu, time);

	json_open(json, "data", '{');
	if (record->type == RECORD_NAMESPACES)
		add_namespaces(json, record);
	else
		record_fields_print(record, &(struct field_printer){ .json = true,
								     .print = add_field,
								     .context = json });
	json_close(json, '}');
	end_json_line(json);
}

void script_json_error(const struct perf_auxtrace_error *error, struct text *text)
{
	struct json *json = &(struct json){ .text = text };

	begin_json_line(json, "error");
	add_origin(json, error->pid, error->tid, error->cpu, error->time);
	json_hex(json, "ip", error->ip);
	json_number(json, "code", error->code);
	json_string(json, "message", error->message);
	end_json_line(json);
}
