/* The frames of a stack in JSON, as `last`, `diff --first` and `report --waits` give them. */
#ifndef REPORT_STACK_JSON_H
#define REPORT_STACK_JSON_H

#include "base/json.h"
#include "image/image.h"

/* What is absent is not known, and is written as null. */
struct shown_frame {
	const char *function, *dso;
	const struct source_frame *source; /* may be NULL */
	struct datum offset, ip;
	bool is_inlined;
	struct datum is_inferred, is_at_signal; /* 0 or 1 */
};

/* The members "file" and "line". @source may be NULL. */
void json_source_line(struct json *json, const struct source_frame *source);
/* Those, with "function", "dso" and "offset". */
void json_frame_place(struct json *json, const struct shown_frame *frame);
/* An item of the array "stack". */
void json_stack_frame(struct json *json, const struct shown_frame *frame);

#endif
