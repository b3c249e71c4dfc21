#include "report/profile_report.h"

#include "profile/totals.h"

static const struct column function_columns[] = {
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "calls", .title = "calls", .type = DATUM_UNSIGNED },
	{ .name = "self_instructions",
	  .title = "self instructions",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ .name = "total_instructions", .title = "total instructions", .type = DATUM_UNSIGNED },
	{ .name = "self_ns", .title = "self time", .type = DATUM_DURATION },
	{ .name = "total_ns", .title = "total time", .type = DATUM_DURATION },
	{ .name = "p50_ns", .title = "p50", .type = DATUM_DURATION },
	{ .name = "p99_ns", .title = "p99", .type = DATUM_DURATION },
	{ .name = "max_ns", .title = "max", .type = DATUM_DURATION },
	{ .name = "recorder_ns", .title = "recorder", .type = DATUM_DURATION, .is_optional = true },
	{ .name = "off_cpu_ns", .title = "off CPU", .type = DATUM_DURATION, .is_optional = true },
	{ 0 },
};

#define USUAL_ORDER "self_instructions,function,dso"

static int fill_grid(const struct profile *profile, struct function_choice *choice,
		     function_totals *totals, struct grid *grid, struct hind_error *err)
{
	struct histogram latency;

	TRY(profile_list_functions(profile, err, totals));
	grid->whole = tree_totals_of(&profile->tree).weight.count;

	vec_for_each(total, totals) {
		if (!function_choice_has(choice, total->function))
			continue;
		latencies_of(&profile->latencies, total->function, &latency);
		const struct datum row[] = {
			datum_string(total->function->name),
			datum_string(total->function->dso),
			datum_number(total->calls),
			datum_number(total->self.count),
			datum_number(total->total.count),
			datum_number(total->self.amount - total->paused.off_cpu),
			datum_number(total->total.amount),
			datum_number(histogram_percentile(&latency, 50)),
			datum_number(histogram_percentile(&latency, 99)),
			datum_number(histogram_percentile(&latency, 100)),
			datum_number(total->paused.recorder),
			datum_number(total->paused.off_cpu),
		};
		TRY(grid_add_row(grid, row, err));
	}
	return 0;
}

int report_functions_check(const struct recording *recording, const struct report_style *style,
			   struct hind_error *err)
{
	AUTO(grid_free)
	struct grid grid = { .columns = function_columns,
			     .has_optional_columns = trace_times_pauses(&recording->trace) };
	return style->sort ? grid_sort(&grid, style->sort, err) : 0;
}

int report_functions(const struct profile *profile, const struct report_style *style,
		     struct output *output, struct hind_error *err)
{
	struct column columns[COUNT_OF(function_columns)];
	report_choose_totals(function_columns, style, columns);
	AUTO(grid_free)
	struct grid grid = { .columns = columns, .has_optional_columns = profile->times_pauses };
	function_totals totals = { 0 };

	int status = fill_grid(profile, style->functions, &totals, &grid, err);
	vec_free(&totals);
	TRY(status);

	report_choose_functions(&grid, style);
	TRY(report_sort(&grid,
			style->children == CHILDREN_FIRST ? "total_instructions," USUAL_ORDER
							  : USUAL_ORDER,
			style, err));
	return report_grid(&grid, style, output, err);
}
