/* The table of source lines: `report --sort srcline`. */
#ifndef REPORT_LINE_REPORT_H
#define REPORT_LINE_REPORT_H

#include "profile/line_profile.h"
#include "report/style.h"

/* Leaves out the lines of the functions that @style does not choose. Do it before joining them. */
void report_lines_choose(struct line_profile *profile, const struct report_style *style);

/* A table for each event, or else all their rows together. */
int report_lines(const struct line_profile *profile, const struct report_style *style,
		 struct output *output, struct hind_error *err);

/* As in "1,200 samples of cycles" or "51,000 instructions in 12.5 us". @event is NULL for a trace.
 */
void text_cost(struct text *text, const struct code_cost *cost, unsigned measures,
	       const char *event);

#endif
