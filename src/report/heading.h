/* The lines above a report's table: the totals, and what the clock is worth. */
#ifndef REPORT_HEADING_H
#define REPORT_HEADING_H

#include "base/output.h"
#include "profile/code/cost.h"
#include "profile/profile.h"

int report_heading(const struct recording *recording, const struct profile *profile,
		   struct output *output, struct hind_error *err);

/* As in "1,200 samples of cycles" or "51,000 instructions in 12.5 us". @event is NULL for
 * a trace. */
void text_cost(struct text *text, const struct code_cost *cost, unsigned measures,
	       const char *event);
int report_cost_heading(const struct recording *recording, const struct code_cost *cost,
			unsigned measures, const char *event, struct output *output,
			struct hind_error *err);

#endif
