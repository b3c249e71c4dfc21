/* The tables of `report` for a trace. */
#ifndef REPORT_PROFILE_REPORT_H
#define REPORT_PROFILE_REPORT_H

#include "report/grid.h"
#include "stacks/profile.h"

struct report_style {
	enum grid_style grid;
	const char *sort; /* NULL for the usual order */
	uint64_t limit;	  /* of rows; 0 for none */
};

/* For a table only: the totals, and what the clock is worth. */
int report_heading(const struct recording *recording, const struct profile *profile,
		   struct output *output, struct hind_error *err);

/* A row for each function. */
int report_functions(const struct profile *profile, const struct report_style *style,
		     struct output *output, struct hind_error *err);

#endif
