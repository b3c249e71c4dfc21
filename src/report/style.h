/* The options that every report takes: which rows, in what order, and in what form. */
#ifndef REPORT_STYLE_H
#define REPORT_STYLE_H

#include "report/grid.h"
#include "stacks/function_choice.h"

/* What becomes of the totals with callees, which perf calls children. */
enum children { CHILDREN_USUAL, CHILDREN_FIRST, CHILDREN_HIDDEN };

struct report_style {
	enum grid_style grid;
	enum children children;
	const char *sort;     /* NULL for the usual order */
	uint64_t limit;	      /* of rows; 0 for none */
	bool limit_is_screen; /* the user did not ask for it, so a table says what is missing */
	struct function_choice *functions; /* NULL for all */
	const char *dsos;		   /* a list with commas between; NULL for all */
	double min_percent;
};

/* Drops the rows of other dsos and the small ones, from a grid with a row for each function. A row
 * is large enough if any of its shares is. */
void report_choose_functions(struct grid *grid, const struct report_style *style);

/* Copies @columns, with the { 0 } at their end, as the style's `children` want the totals. */
void report_choose_totals(const struct column *columns, const struct report_style *style,
			  struct column *out);

/* By the @usual keys, and then by those of @style. */
int report_sort(struct grid *grid, const char *usual, const struct report_style *style,
		struct hind_error *err);

/* After a table that was cut to fit the screen, says how to see the rest. */
int report_rest(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err);
/* Writes @grid as it is sorted, and then that. */
int report_grid(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err);

#endif
