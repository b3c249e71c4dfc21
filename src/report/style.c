#include "report/style.h"

#include "base/options.h"
#include "base/prefix.h"

static bool is_chosen(const struct grid *grid, const struct datum *row, const void *context)
{
	const struct report_style *style = context;
	bool is_large = false;
	const struct column *end = grid->columns + grid_column_count(grid);

	for (const struct column *column = grid->columns; column < end; column++, row++) {
		if (style->dsos && !strcmp(column->name, "dso") &&
		    !is_listed(style->dsos, row->text))
			return false;
		is_large |= column->shows_share &&
			    100.0 * (double)row->number >= style->min_percent * (double)grid->whole;
	}
	return is_large;
}

void report_choose_functions(struct grid *grid, const struct report_style *style)
{
	grid_keep(grid, is_chosen, style);
}

void report_choose_totals(const struct column *columns, const struct report_style *style,
			  struct column *out)
{
	for (; (*out = *columns).name; out++, columns++) {
		if (style->children == CHILDREN_HIDDEN && has_prefix(out->name, "total_"))
			*out = (struct column){ .name = out->name, .type = out->type };
		if (style->children == CHILDREN_FIRST && !strcmp(out->name, "total_instructions"))
			out->shows_share = true;
	}
}

int report_sort(struct grid *grid, const char *usual, const struct report_style *style,
		struct hind_error *err)
{
	TRY(grid_sort(grid, usual, err));
	return style->sort ? grid_sort(grid, style->sort, err) : 0;
}

int report_rest(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	if (style->limit_is_screen && grid_row_count(grid) > style->limit) {
		text_string(&text, "and ");
		text_grouped(&text, grid_row_count(grid) - style->limit, 0);
		text_string(&text, " more; to see all, give --limit 0 or pipe to less\n");
	}
	return output_flush(output, &text, err);
}

int report_grid(const struct grid *grid, const struct report_style *style, struct output *output,
		struct hind_error *err)
{
	TRY(grid_write(grid, style->grid, style->limit, output, err));
	return report_rest(grid, style, output, err);
}
