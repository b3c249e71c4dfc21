#include "report/profile_report.h"

#include "base/escape.h"
#include "profile/sum/sum.h"
#include "profile/totals.h"
#include "report/units.h"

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

static void add_pause_totals(const struct profile *profile, struct pause_times paused,
			     struct text *text)
{
	if (!profile->times_pauses) {
		text_string(text, "\nBy perf's rules, the times include the recorder's own.");
		return;
	}
	text_string(text, "\nOf that, ");
	text_duration(text, paused.off_cpu, 0);
	text_string(text, " was off the processor. The recorder took another ");
	text_duration(text, paused.recorder, 0);
	text_char(text, '.');
}

int report_heading(const struct recording *recording, const struct profile *profile,
		   struct output *output, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct tree_totals totals = tree_totals_of(&profile->tree);

	text_name(&text, recording->name, 0);
	text_string(&text, ": ");
	text_grouped(&text, totals.weight.count, 0);
	if (profile->event) {
		text_string(&text, totals.weight.count == 1 ? " sample of " : " samples of ");
		text_name(&text, profile->event, 0);
		text_string(&text, "\n\n");
		return output_flush(output, &text, err);
	}
	text_string(&text, " instructions, ");
	text_grouped(&text, totals.calls, 0);
	text_string(&text, " calls");
	if (recording->trace.timeless) {
		text_string(&text, "\nThe trace has no times.");
	} else {
		text_string(&text, ", ");
		text_duration(&text, totals.weight.amount, 0);
		text_string(&text, " in all threads, waits included");
	}
	if (trace_times_pauses(&recording->trace))
		add_pause_totals(profile, totals.paused, &text);
	if (recording_is_emulated(recording))
		text_string(&text, "\nThe clock is " VIRTUAL_CLOCK_NOTE ".");
	if (recording->sum ? recording->sum->health.is_partly_untraced
			   : recording_is_partly_untraced(recording))
		text_string(&text, "\nIt is partly untraced: some of what ran is not counted.");
	text_string(&text, "\n\n");
	return output_flush(output, &text, err);
}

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
