#include "report/profile_report.h"

#include "base/escape.h"
#include "report/units.h"

static const struct column function_columns[] = {
	{ .key = "function", .title = "function", .kind = COLUMN_TEXT },
	{ .key = "dso", .title = "dso", .kind = COLUMN_TEXT },
	{ .key = "calls", .title = "calls", .kind = COLUMN_COUNT },
	{ .key = "self_instructions",
	  .title = "self instructions",
	  .kind = COLUMN_COUNT,
	  .shows_share = true },
	{ .key = "total_instructions", .title = "total instructions", .kind = COLUMN_COUNT },
	{ .key = "self_ns", .title = "self time", .kind = COLUMN_DURATION },
	{ .key = "total_ns", .title = "total time", .kind = COLUMN_DURATION },
	{ .key = "p50_ns", .title = "p50", .kind = COLUMN_DURATION },
	{ .key = "p99_ns", .title = "p99", .kind = COLUMN_DURATION },
	{ .key = "max_ns", .title = "max", .kind = COLUMN_DURATION },
	{ .key = "recorder_ns", .title = "recorder", .kind = COLUMN_DURATION, .is_optional = true },
	{ .key = "off_cpu_ns", .title = "off CPU", .kind = COLUMN_DURATION, .is_optional = true },
	{ 0 },
};

static void add_pause_totals(const struct profile *profile, struct text *text)
{
	struct pause_times paused = { 0 };

	if (!profile->times_pauses) {
		text_string(text, "\nBy perf's rules, the times include the recorder's own.");
		return;
	}
	vec_for_each(times, &profile->tree.paused)
		pause_times_add(&paused, *times);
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
	struct weight total = { 0 };
	uint64_t calls = 0;

	vec_for_each(node, &profile->tree.nodes) {
		weight_add(&total, node->self);
		calls += node->calls;
	}
	text_name(&text, recording->name, 0);
	text_string(&text, ": ");
	text_grouped(&text, total.count, 0);
	if (profile->event) {
		text_string(&text, total.count == 1 ? " sample of " : " samples of ");
		text_name(&text, profile->event, 0);
		text_string(&text, "\n\n");
		return output_flush(output, &text, err);
	}
	text_string(&text, " instructions, ");
	text_grouped(&text, calls, 0);
	text_string(&text, " calls");
	if (recording->pt.timeless) {
		text_string(&text, "\nThe trace has no times.");
	} else {
		text_string(&text, ", ");
		text_duration(&text, total.amount, 0);
		text_string(&text, " in all threads, waits included");
	}
	if (pt_setup_times_pauses(&recording->pt))
		add_pause_totals(profile, &text);
	if (recording_is_emulated(recording))
		text_string(&text, "\nThe clock is " VIRTUAL_CLOCK_NOTE ".");
	text_string(&text, "\n\n");
	return output_flush(output, &text, err);
}

static int fill_grid(const struct profile *profile, const struct call_outline *outline,
		     function_totals *totals, struct grid *grid, struct hind_error *err)
{
	TRY(call_outline_functions(outline, err, totals));
	grid->whole = outline->nodes[CALL_TREE_ROOT].total.count;

	vec_for_each(total, totals) {
		struct histogram latency = latencies_of(&profile->latencies, total->function);
		const union cell row[] = {
			{ .text = total->function->name },
			{ .text = total->function->dso },
			{ .number = total->calls },
			{ .number = total->self.count },
			{ .number = total->total.count },
			{ .number = total->self.amount - total->paused.off_cpu },
			{ .number = total->total.amount },
			{ .number = histogram_percentile(&latency, 50) },
			{ .number = histogram_percentile(&latency, 99) },
			{ .number = histogram_percentile(&latency, 100) },
			{ .number = total->paused.recorder },
			{ .number = total->paused.off_cpu },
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
			     .has_optional_columns = pt_setup_times_pauses(&recording->pt) };
	return style->sort ? grid_sort(&grid, style->sort, err) : 0;
}

int report_functions(const struct profile *profile, const struct report_style *style,
		     struct output *output, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO(grid_free)
	struct grid grid = { .columns = function_columns,
			     .has_optional_columns = profile->times_pauses };
	function_totals totals = { 0 };

	TRY(call_outline_make(&profile->tree, err, &outline));
	int status = fill_grid(profile, &outline, &totals, &grid, err);
	vec_free(&totals);
	TRY(status);

	report_choose_functions(&grid, style);
	TRY(report_sort(&grid, "self_instructions,function,dso", style, err));
	return report_grid(&grid, style, output, err);
}
