/* The tables of `report` for a trace. */
#ifndef REPORT_PROFILE_REPORT_H
#define REPORT_PROFILE_REPORT_H

#include "report/grid.h"
#include "stacks/profile.h"

struct report_style {
	enum grid_style grid;
	const char *sort;     /* NULL for the usual order */
	uint64_t limit;	      /* of rows; 0 for none */
	bool limit_is_screen; /* the user did not ask for it, so a table says what is missing */
	/* For report_choose_functions(). The lists have commas between, and NULL is all. */
	const char *functions, *dsos;
	double min_percent;
};

/* Drops the rows that @style does not ask for, from a grid with a row for each function. A row is
 * large enough if any of its shares is. */
void report_choose_functions(struct grid *grid, const struct report_style *style);

/* After a table that was cut to fit the screen, says how to see the rest. */
int report_rest(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err);
/* Writes @grid as it is sorted, and then that. */
int report_grid(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err);

/* For a table only: the totals, and what the clock is worth. */
int report_heading(const struct recording *recording, const struct profile *profile,
		   struct output *output, struct hind_error *err);

/* Refuses a sort order that report_functions() would refuse. */
int report_functions_check(const struct report_style *style, struct hind_error *err);
/* A row for each function. */
int report_functions(const struct profile *profile, const struct report_style *style,
		     struct output *output, struct hind_error *err);

#endif
