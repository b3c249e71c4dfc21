/* The lines of `script --json`. docs/script-json.md has the schema. */
#ifndef SCRIPT_JSON_H
#define SCRIPT_JSON_H

#include "script/place.h"

/* Each appends one object and a newline. */

void script_json_sample(const struct script_line *line, const char *comm);
/* @who and @time are the record's origin. */
void script_json_record(const struct perf_record *record, const struct script_who *who,
			uint64_t time, struct text *text);
void script_json_error(const struct perf_auxtrace_error *error, struct text *text);

#endif
