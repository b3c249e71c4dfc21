/* One line of a call trace with exact stacks, as text or as JSON. */
#ifndef SCRIPT_CALLS_LINE_H
#define SCRIPT_CALLS_LINE_H

#include "script/calls/held_call.h"
#include "script/format.h"

/* What the lines of one function have in common. */
struct function_text {
	const struct function *function;
	struct text image, name;
};

/* The start of one thread's last line. All zero is none. */
struct last_head {
	struct text text;
	const char *comm;
	int32_t cpu;
	uint64_t time;
};

struct call_line {
	const struct held_call *call;
	bool at_end;
	struct script_who who;
	uint64_t time;
	struct last_head *head;
	/* These are not for a gap. */
	const struct function_text *function;
	uint32_t level; /* how many callers it has */
};

/* The caller sets the first two. */
struct call_style {
	struct script_event event;
	bool timeless;
	size_t name_width;
};

/* Its texts say whether memory ran out. */
struct function_text function_text_make(const struct call_style *style,
					const struct function *function);
void function_text_free(struct function_text *text);

void call_line_text(struct call_style *style, const struct call_line *line, struct text *text);
void call_line_json(const struct call_style *style, const struct call_line *line,
		    struct text *text);

#endif
