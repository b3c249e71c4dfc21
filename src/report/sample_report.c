#include "report/sample_report.h"

#include "base/escape.h"

static const struct column columns[] = {
	{ .name = "event", .title = "event", .type = DATUM_TEXT },
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "self_samples", .title = "self samples", .type = DATUM_UNSIGNED },
	{ .name = "self_period",
	  .title = "self period",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ .name = "total_samples", .title = "total samples", .type = DATUM_UNSIGNED },
	{ .name = "total_period",
	  .title = "total period",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ 0 },
};

#define SELF_COLUMNS "function,dso,self_samples,self_period"
#define USUAL_ORDER "self_period,self_samples,total_period,function,dso"

static int fill_grid(const struct event_profile *event, const struct report_style *style,
		     function_totals *totals, struct grid *grid, struct hind_error *err)
{
	bool hides_callers = style->children == CHILDREN_HIDDEN && style->grid == GRID_TABLE;

	TRY(function_totals_list(&event->tree, &event->folded, err, totals));
	vec_for_each(total, totals) {
		if (!function_choice_has(style->functions, total->function) ||
		    (hides_callers && !total->self.count))
			continue;
		const struct datum row[] = {
			datum_string(event->name),	    datum_string(total->function->name),
			datum_string(total->function->dso), datum_number(total->self.count),
			datum_number(total->self.amount),   datum_number(total->total.count),
			datum_number(total->total.amount),
		};
		TRY(grid_add_row(grid, row, err));
	}
	return 0;
}

static int make_grid(const struct event_profile *event, const struct report_style *style,
		     struct hind_error *err, struct grid *grid)
{
	function_totals totals = { 0 };
	int status = fill_grid(event, style, &totals, grid, err);
	vec_free(&totals);
	TRY(status);

	report_choose_functions(grid, style);
	return report_sort(
		grid, style->children == CHILDREN_FIRST ? "total_period," USUAL_ORDER : USUAL_ORDER,
		style, err);
}

static int write_table(const struct event_profile *event, const struct grid *grid,
		       const struct report_style *style, struct text *heading,
		       struct output *output, struct hind_error *err)
{
	text_string(heading, ": ");
	text_grouped(heading, event->all.count, 0);
	text_string(heading, event->all.count == 1 ? " sample of " : " samples of ");
	text_name(heading, event->name, 0);
	text_string(heading, ", standing for ");
	text_grouped(heading, event->all.amount, 0);
	text_string(heading, event->all.amount == 1 ? " event\n\n" : " events\n\n");
	TRY(output_flush(output, heading, err));

	const char *keys = event->has_chains && style->children != CHILDREN_HIDDEN ? SELF_COLUMNS
				   ",total_samples,total_period"
										   : SELF_COLUMNS;
	return grid_write_table(grid, keys, style->limit, output, err);
}

int report_samples_check(const struct report_style *style, struct hind_error *err)
{
	return grid_check_keys(columns, style->sort, err);
}

int report_samples(const struct recording *recording, const struct sampled_profile *profile,
		   const struct report_style *style, struct output *output, struct hind_error *err)
{
	AUTO(grid_free) struct grid all = { .columns = columns };
	AUTO_TEXT struct text heading = { 0 };
	struct column chosen[COUNT_OF(columns)];

	report_choose_totals(columns, style, chosen);
	vec_for_each(event, &profile->events) {
		AUTO(grid_free)
		struct grid grid = { .columns = chosen, .whole = event->all.amount };
		TRY(make_grid(event, style, err, &grid));
		if (style->grid != GRID_TABLE) {
			TRY(grid_append(&all, &grid, style->limit, err));
			continue;
		}
		text_string(&heading, event == profile->events.items ? "" : "\n");
		text_name(&heading, recording->name, 0);
		TRY(write_table(event, &grid, style, &heading, output, err));
		TRY(report_rest(&grid, style, output, err));
	}
	if (style->grid != GRID_TABLE)
		return grid_write(&all, style->grid, 0, output, err);
	if (!profile->events.count) {
		text_name(&heading, recording->name, 0);
		text_string(&heading, ": no samples\n");
	}
	return output_flush(output, &heading, err);
}
