#include "report/function_report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/escape.h"
#include "base/json.h"
#include "profile/bins.h"
#include "report/units.h"
#include "report/waits/chain.h"

enum { JSON_VERSION = 1, LONGEST_BAR = 40, WAIT_INDENT = 4 };

/* The columns that hold lengths, which are in one of two units. */
/* clang-format off */
#define LENGTH_COLUMNS(unit, length) { \
	.bins = { \
		{ .name = "from_" unit, .title = "from", .type = (length) }, \
		{ .name = "to_" unit, .title = "to", .type = (length) }, \
		{ .name = "calls", .title = "calls", .type = DATUM_UNSIGNED, \
		  .shows_share = true }, \
	}, \
	.comparisons = { \
		{ .name = "function", .title = "function", .type = DATUM_TEXT }, \
		{ .name = "dso", .title = "dso", .type = DATUM_TEXT }, \
		{ .name = "extra_" unit, .title = "extra", .type = (length) }, \
		{ .name = "slowest_total_" unit, .title = "slowest", .type = (length) }, \
		{ .name = "typical_total_" unit, .title = "typical", .type = (length) }, \
		{ .name = "slowest_self_" unit, .title = "slowest self", .type = (length) }, \
		{ .name = "typical_self_" unit, .title = "typical self", .type = (length) }, \
		{ .name = "slowest_calls", .title = "slowest calls", .type = DATUM_UNSIGNED }, \
		{ .name = "typical_calls", .title = "typical calls", .type = DATUM_UNSIGNED }, \
		{ .name = "slowest_off_cpu_ns", .title = "slowest off CPU", .type = (length), \
		  .is_optional = true }, \
		{ .name = "typical_off_cpu_ns", .title = "typical off CPU", .type = (length), \
		  .is_optional = true }, \
	}, \
}
/* clang-format on */

static const struct length_columns {
	struct column bins[4], comparisons[12];
} in_time = LENGTH_COLUMNS("ns", DATUM_DURATION),
  in_instructions = LENGTH_COLUMNS("instructions", DATUM_UNSIGNED);

static const struct column call_columns[] = {
	{ .name = "path", .title = "-i", .type = DATUM_TEXT }, /* only in a sum of recordings */
	{ .name = "duration_ns", .title = "time", .type = DATUM_DURATION },
	{ .name = "instructions", .title = "instructions", .type = DATUM_UNSIGNED },
	{ .name = "start_ns", .type = DATUM_UNSIGNED },
	{ .name = "end_ns", .type = DATUM_UNSIGNED },
	{ .name = "seen", .title = "seen", .type = DATUM_TEXT },
	{ .name = "time", .title = "--time", .type = DATUM_TEXT },
	{ .name = "tid", .title = "--tid", .type = DATUM_SIGNED },
	{ .name = "recorder_ns", .title = "recorder", .type = DATUM_DURATION },
	{ .name = "off_cpu_ns", .title = "off CPU", .type = DATUM_DURATION },
	{ .name = "running_ns", .title = "running", .type = DATUM_DURATION },
	{ .name = "blocked_ns", .title = "blocked", .type = DATUM_DURATION },
	{ .name = "preempted_ns", .title = "pre-empted", .type = DATUM_DURATION },
};

/* Where those start that only a translated recording has, and those that need its waits. */
enum { PAUSE_COLUMNS = 8, OFF_CPU_COLUMN, WAIT_COLUMNS };

static const struct column trace_neighbour_columns[] = {
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "total_instructions",
	  .title = "instructions",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ .name = "total_ns", .title = "time", .type = DATUM_DURATION },
	{ .name = "calls", .title = "calls", .type = DATUM_UNSIGNED },
	{ 0 },
};

static const struct column sample_neighbour_columns[] = {
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "total_samples", .title = "samples", .type = DATUM_UNSIGNED },
	{ .name = "total_period", .title = "period", .type = DATUM_UNSIGNED, .shows_share = true },
	{ 0 },
};

struct function_report {
	const struct recording *recording;
	const struct function_profile *profile;
	const struct length_columns *columns;
	struct json *json; /* it writes to `text`; NULL for people */
	uint64_t limit;
	struct output *output;
	struct hind_error *err;
	struct text text;
	struct arena cells;
};

static void function_report_free(struct function_report *report)
{
	text_free(&report->text);
	arena_free(&report->cells);
}

/* People are spared an empty list. @limit is 0 for none. */
static int print_list(struct function_report *report, const char *key, const char *title,
		      const struct grid *grid, uint64_t limit)
{
	size_t rows = grid_row_count(grid);

	if (report->json)
		json_key(report->json, key);
	else if (rows)
		text_printf(&report->text, "\n%s\n", title);
	else
		return 0;
	TRY(output_flush(report->output, &report->text, report->err));
	TRY(grid_write(grid, report->json ? GRID_JSON : GRID_TABLE, limit, report->output,
		       report->err));
	if (!report->json && limit && rows > limit)
		text_printf(&report->text, "and %" PRIu64 " more; see --limit\n", rows - limit);
	return 0;
}

static void add_length(struct function_report *report, uint64_t length, int width)
{
	(report->profile->slowest.timeless ? text_grouped : text_duration)(&report->text, length,
									   width);
}

/* The key is as in "self_ns". */
static void add_with_unit(struct json *json, const char *name, const char *unit, uint64_t value)
{
	char key[32];
	snprintf(key, sizeof(key), "%s_%s", name, unit);
	json_number(json, key, value);
}

/* The part of @weight that shares go by. */
static uint64_t measure_of(const struct function_report *report, struct weight weight)
{
	return report->profile->traced ? weight.count : weight.amount;
}

static void add_weight(struct function_report *report, const char *label, struct weight weight)
{
	struct text *text = &report->text;
	bool traced = report->profile->traced;

	if (report->json) {
		add_with_unit(report->json, label, traced ? "instructions" : "samples",
			      weight.count);
		add_with_unit(report->json, label, traced ? "ns" : "period", weight.amount);
		return;
	}
	text_printf(text, "  %-7s", label);
	text_grouped(text, weight.count, 0);
	text_string(text, traced ? " instructions (" : " samples, period ");
	if (!traced) {
		text_grouped(text, weight.amount, 0);
		text_string(text, " (");
	}
	text_percent(text, measure_of(report, weight), measure_of(report, report->profile->whole),
		     0);
	text_char(text, ')');
	if (traced && !report->recording->trace.timeless) {
		text_string(text, ", ");
		text_duration(text, weight.amount, 0);
	}
	text_char(text, '\n');
}

static void add_pause_times(struct function_report *report)
{
	struct pause_times paused = report->profile->total.paused;
	struct text *text = &report->text;

	if (report->json) {
		json_number(report->json, "recorder_ns", paused.recorder);
		json_number(report->json, "off_cpu_ns", paused.off_cpu);
		return;
	}
	text_string(text, "  in its own code, and not in self: recorder ");
	text_duration(text, paused.recorder, 0);
	text_string(text, ", off CPU ");
	text_duration(text, paused.off_cpu, 0);
	text_char(text, '\n');
}

static void add_totals(struct function_report *report)
{
	const struct function_total *total = &report->profile->total;
	struct text *text = &report->text;

	if (report->json) {
		json_open(report->json, NULL, '{');
		json_number(report->json, "version", JSON_VERSION);
		json_string(report->json, "function", total->function->name);
		json_string(report->json, "dso", total->function->dso);
	} else {
		text_name(text, total->function->name, 0);
		text_string(text, " in ");
		text_name(text, total->function->dso, 0);
		text_char(text, '\n');
	}
	if (report->profile->traced && report->json) {
		json_number(report->json, "calls", total->calls);
	} else if (report->profile->traced) {
		text_string(text, "  calls  ");
		text_grouped(text, total->calls, 0);
		text_char(text, '\n');
	}
	add_weight(report, "self",
		   (struct weight){ .count = total->self.count,
				    .amount = total->self.amount - total->paused.off_cpu });
	add_weight(report, "total", total->total);
	if (report->profile->times_pauses)
		add_pause_times(report);
}

static void add_percentiles(struct function_report *report)
{
	static const struct {
		const char *name;
		unsigned percent;
	} marks[] = { { "min", 0 }, { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };
	const struct function_profile *profile = report->profile;
	const char *unit = profile->slowest.timeless ? "instructions" : "ns";

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		uint64_t length = histogram_percentile(&profile->lengths, marks[i].percent);
		if (report->json) {
			add_with_unit(report->json, marks[i].name, unit, length);
		} else {
			text_printf(&report->text, "%s %s ", i ? "," : ":", marks[i].name);
			add_length(report, length, 0);
		}
	}
}

static void add_bars(struct function_report *report, const struct bins *bins)
{
	struct text *text = &report->text;

	text_string(text,
		    report->profile->slowest.timeless ? "\nInstructions in a call" : "\nLatency");
	add_percentiles(report);
	text_char(text, '\n');
	for (const struct bin *bin = bins->items; bin < bins->items + bins->count; bin++) {
		add_length(report, bin->first, 11);
		text_string(text, " to ");
		add_length(report, bin->last, -11);
		text_grouped(text, bin->calls, 11);
		text_string(text, bin->calls ? "  " : "");
		text_repeat(text, '#',
			    (bin->calls * LONGEST_BAR + bins->fullest - 1) / bins->fullest);
		text_char(text, '\n');
	}
}

static int print_histogram(struct function_report *report)
{
	AUTO(grid_free) struct grid grid = { .columns = report->columns->bins };
	struct bins bins;

	bins_make(&report->profile->lengths, &bins);
	if (!report->json) {
		if (bins.count)
			add_bars(report, &bins);
		return 0;
	}
	add_percentiles(report);
	for (const struct bin *bin = bins.items; bin < bins.items + bins.count; bin++) {
		const struct datum row[] = { datum_number(bin->first), datum_number(bin->last),
					     datum_number(bin->calls) };
		TRY(grid_add_row(&grid, row, report->err));
	}
	return print_list(report, "histogram", NULL, &grid, 0);
}

static int print_neighbours(struct function_report *report, const char *key, const char *title,
			    const neighbours *list)
{
	AUTO(grid_free)
	struct grid grid = { .columns = report->profile->traced ? trace_neighbour_columns
								: sample_neighbour_columns,
			     .whole = measure_of(report, report->profile->total.total) };

	vec_for_each(neighbour, list) {
		const struct datum row[] = {
			datum_string(neighbour->function->name),
			datum_string(neighbour->function->dso),
			datum_number(neighbour->total.count),
			datum_number(neighbour->total.amount),
			datum_number(neighbour->calls),
		};
		TRY(grid_add_row(&grid, row, report->err));
	}
	if (!report->profile->traced)
		TRY(grid_sort(&grid, "total_period", report->err));
	return print_list(report, key, title, &grid, report->limit);
}

/* As --time reads it. NULL when out of memory. */
static const char *time_range(struct function_report *report, uint64_t start, uint64_t end)
{
	AUTO_TEXT struct text text = { 0 };

	if (report->recording->trace.timeless)
		return "";
	text_time_range(&text, start, end);
	return arena_text(&report->cells, &text);
}

static bool has_call_column(const struct function_report *report, size_t column)
{
	bool knows_waits = report->profile->waits.are_known;

	if (!column)
		return report->profile->origins.count;
	if (column >= WAIT_COLUMNS)
		return knows_waits;
	/* People are spared the sum of two other columns. */
	if (column == OFF_CPU_COLUMN && knows_waits && !report->json)
		return false;
	return column < PAUSE_COLUMNS || report->profile->times_pauses;
}

/* @first is the place of the first of @calls among those that have waits. */
static int print_calls(struct function_report *report, const char *key, const char *title,
		       const struct call *calls, size_t count, size_t first)
{
	static const char *const seen[] = {
		"whole",
		[CALL_NO_CALL] = "no call",
		[CALL_NO_RETURN] = "no return",
		[CALL_NO_CALL | CALL_NO_RETURN] = "no call or return",
	};
	const struct call_waits *waits = &report->profile->waits;
	const call_origins *origins = &report->profile->origins;
	struct column columns[COUNT_OF(call_columns) + 1] = { 0 };
	AUTO(grid_free) struct grid grid = { .columns = columns };

	for (size_t column = 0, kept = 0; column < COUNT_OF(call_columns); column++)
		if (has_call_column(report, column))
			columns[kept++] = call_columns[column];
	for (size_t i = 0; i < count; i++) {
		const struct call *call = &calls[i];
		uint64_t end = call->start.time + call->spent.time;
		const char *range = time_range(report, call->start.time, end);
		if (!range)
			return fail_memory(report->err);
		struct call_split split = waits->are_known ? waits->splits.items[first + i]
							   : (struct call_split){ 0 };
		struct datum row[] = {
			datum_string(origins->count ? origins->items[i].path : NULL),
			datum_number(latency_of(&call->spent)),
			datum_number(call->spent.instructions),
			datum_number(call->start.time),
			datum_number(end),
			datum_string(seen[call->flags & (CALL_NO_CALL | CALL_NO_RETURN)]),
			datum_string(range),
			datum_id(call->thread->tid),
			datum_number(call->spent.paused.recorder),
			datum_number(call->spent.paused.off_cpu),
			datum_number(split.running),
			datum_number(split.blocked),
			datum_number(split.preempted),
		};
		for (size_t column = 0, kept = 0; column < COUNT_OF(row); column++)
			if (has_call_column(report, column))
				row[kept++] = row[column];
		TRY(grid_add_row(&grid, row, report->err));
	}
	return print_list(report, key, title, &grid, 0);
}

/* Otherwise the list would seem to contradict the histogram. */
static void explain_parts(struct function_report *report)
{
	bool has_parts = false;

	vec_for_each(call, &report->profile->slowest.calls)
		has_parts |= call->details & (CALL_SUSPENDED | CALL_RESUMED);
	if (has_parts && !report->json)
		text_string(&report->text,
			    "A call that was suspended has a row for each time that it "
			    "ran. Its latency is their sum.\n");
}

static void add_waits(struct function_report *report)
{
	const struct call_waits *waits = &report->profile->waits;
	const struct wait_names names = { .recording = report->recording,
					  .stacks = &waits->stacks };
	struct text *text = &report->text;

	if (report->json)
		json_open_block(report->json, "slowest_waits", '[');
	for (size_t i = 0; i < MOST_EXPLAINED_IN_CALL && waits->chains[i].count; i++) {
		const struct wait *wait = &waits->chains[i].items->wait;
		if (report->json) {
			json_wait_chain(report->json, NULL, &names, &waits->chains[i]);
			continue;
		}
		if (!i)
			text_printf(text, "\nWhat the %s call waited for\n",
				    report->profile->counts_instructions ? "largest" : "slowest");
		text_wait_reason(text, wait);
		if (!wait->waker.thread) {
			text_string(text, ": ");
			text_wait_ending(text, &names, &wait->waker, wait->flags, false);
		}
		text_char(text, '\n');
		text_stack(text, &names, wait->stack, 2 * WAIT_INDENT);
		text_wait_chain(text, &names, &waits->chains[i], WAIT_INDENT);
	}
	if (report->json)
		json_close(report->json, ']');
}

static int print_comparisons(struct function_report *report)
{
	AUTO(grid_free)
	struct grid grid = { .columns = report->columns->comparisons,
			     .has_optional_columns = report->profile->times_pauses &&
						     !report->profile->counts_instructions };

	vec_for_each(comparison, &report->profile->comparisons) {
		const struct datum row[] = {
			datum_string(comparison->function->name),
			datum_string(comparison->function->dso),
			datum_number(comparison->slowest.total - comparison->typical.total),
			datum_number(comparison->slowest.total),
			datum_number(comparison->typical.total),
			datum_number(comparison->slowest.self),
			datum_number(comparison->typical.self),
			datum_number(comparison->slowest.calls),
			datum_number(comparison->typical.calls),
			datum_number(comparison->slowest.off_cpu),
			datum_number(comparison->typical.off_cpu),
		};
		TRY(grid_add_row(&grid, row, report->err));
	}
	return print_list(report, "slowest_against_typical",
			  report->profile->counts_instructions
				  ? "Where the largest call ran more than the typical one"
				  : "Where the slowest call spent more than the typical one",
			  &grid, report->limit);
}

int report_function_profile(const struct recording *recording,
			    const struct function_profile *profile,
			    const struct report_style *style, struct output *output,
			    struct hind_error *err)
{
	AUTO(function_report_free)
	struct function_report report = { .recording = recording,
					  .profile = profile,
					  .columns = profile->slowest.timeless ? &in_instructions
									       : &in_time,
					  .limit = style->limit,
					  .output = output,
					  .err = err };
	struct json json = { .text = &report.text, .spaced = true };

	if (style->grid == GRID_JSON)
		report.json = &json;
	add_totals(&report);
	if (profile->traced)
		TRY(print_histogram(&report));
	TRY(print_neighbours(&report, "callers", "Callers", &profile->callers));
	TRY(print_neighbours(&report, "callees", "Callees", &profile->callees));
	if (profile->traced) {
		TRY(print_calls(&report, "slowest",
				profile->counts_instructions ? "Calls with the most instructions"
							     : "Slowest calls",
				profile->slowest.calls.items, profile->slowest.calls.count, 0));
		explain_parts(&report);
		TRY(print_calls(&report, "typical", "A typical call", &profile->typical,
				profile->typical.id != 0, profile->slowest.calls.count));
		TRY(print_comparisons(&report));
	}
	if (profile->waits.are_known)
		add_waits(&report);
	if (report.json) {
		json_close(&json, '}');
		text_char(&report.text, '\n');
	}
	return output_flush(output, &report.text, err);
}
