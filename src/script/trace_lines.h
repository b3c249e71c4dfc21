/* The lines of `script` for a trace. Each is put together from two ready-made pieces: a head that
 * changes with the time, and a tail that is formatted once for each branch or instruction. */
#ifndef SCRIPT_TRACE_LINES_H
#define SCRIPT_TRACE_LINES_H

#include "decode/merge.h"
#include "samples/itrace.h"
#include "script/format.h"

/* What to print. Immutable. */
struct trace_script {
	const struct recording *recording;
	struct itrace itrace;
	const struct filter *filter;
	const struct script_event *branches, *instructions; /* NULL if not asked for */
};

/* For one thread. The caller sets `script`, and leaves the rest zero. */
struct line_writer {
	const struct trace_script *script;

	struct trail_context context;
	int32_t cpu;
	uint64_t variant; /* numbers all that a tail depends on besides its addresses */
	struct table variants;

	struct text head;
	size_t who_size;	 /* the part of it before the time */
	bool who_passes, passes; /* the filter */
	uint64_t tsc;		 /* that the head is for */
	/* The perf times for which the head, and the part before its time, hold. */
	uint64_t head_from, head_until, who_from, who_until;

	struct table tails;
	struct arena tail_bytes;
	struct text scratch;
	bool failed;
};

void line_writer_free(struct line_writer *writer);

/* Appends the lines of an item that script_has_lines(). Sets `lines->failed` when out of memory. */
void line_writer_add(struct line_writer *writer, const struct merged *item, struct text *lines);

/* False if @item surely has no branch or instruction. */
bool script_has_lines(const struct trace_script *script, const struct merged *item);

#endif
