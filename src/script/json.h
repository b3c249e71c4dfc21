/* The lines of `script --json`. docs/script-json.md has the schema. */
#ifndef SCRIPT_JSON_H
#define SCRIPT_JSON_H

#include "base/json.h"
#include "script/place.h"

/* Within a version, keys are only added. */
enum { SCRIPT_JSON_VERSION = 1 };

/* Starts an object that has the version and this @type. */
static inline void begin_json_line(struct json *json, const char *type)
{
	json_open(json, NULL, '{');
	json_number(json, "version", SCRIPT_JSON_VERSION);
	json_string(json, "type", type);
}

static inline void end_json_line(struct json *json)
{
	json_close(json, '}');
	text_char(json->text, '\n');
}

/* Each appends one object and a newline. */

void script_json_sample(const struct script_line *line, const char *comm);
/* @who and @time are the record's origin. */
void script_json_record(const struct perf_record *record, const struct script_who *who,
			uint64_t time, struct text *text);
void script_json_error(const struct perf_auxtrace_error *error, struct text *text);

#endif
