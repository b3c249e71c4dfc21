#include <stdio.h>

#include "base/csv.h"
#include "base/json.h"
#include "base/prefix.h"
#include "report/diff/columns.h"

static const struct column trace_measures[MEASURES] = {
	[MEASURE_CALLS] = { .name = "calls", .title = "calls", .type = DATUM_UNSIGNED },
	[MEASURE_SELF_COUNT] = { .name = "self_instructions",
				 .title = "self instructions",
				 .type = DATUM_UNSIGNED },
	[MEASURE_TOTAL_COUNT] = { .name = "total_instructions",
				  .title = "total instructions",
				  .type = DATUM_UNSIGNED },
	[MEASURE_SELF_AMOUNT] = { .name = "self_ns", .title = "self time", .type = DATUM_DURATION },
	[MEASURE_TOTAL_AMOUNT] = { .name = "total_ns",
				   .title = "total time",
				   .type = DATUM_DURATION },
	[MEASURE_OFF_CPU] = { .name = "off_cpu_ns", .title = "off CPU", .type = DATUM_DURATION },
	[MEASURE_P50] = { .name = "p50_ns", .title = "p50", .type = DATUM_DURATION },
	[MEASURE_P99] = { .name = "p99_ns", .title = "p99", .type = DATUM_DURATION },
	[MEASURE_MAX] = { .name = "max_ns", .title = "max", .type = DATUM_DURATION },
};

static const struct column sample_measures[MEASURES] = {
	[MEASURE_SELF_COUNT] = { .name = "self_samples",
				 .title = "self samples",
				 .type = DATUM_UNSIGNED },
	[MEASURE_TOTAL_COUNT] = { .name = "total_samples",
				  .title = "total samples",
				  .type = DATUM_UNSIGNED },
	[MEASURE_SELF_AMOUNT] = { .name = "self_period",
				  .title = "self period",
				  .type = DATUM_UNSIGNED,
				  .shows_share = true },
	[MEASURE_TOTAL_AMOUNT] = { .name = "total_period",
				   .title = "total period",
				   .type = DATUM_UNSIGNED,
				   .shows_share = true },
};

enum {
	COUNTS = 1 << MEASURE_SELF_COUNT | 1 << MEASURE_TOTAL_COUNT,
	AMOUNTS = 1 << MEASURE_SELF_AMOUNT | 1 << MEASURE_TOTAL_AMOUNT,
	LATENCIES = 1 << MEASURE_P50 | 1 << MEASURE_P99 | 1 << MEASURE_MAX,
	OF_LINES = 1 << MEASURE_SELF_COUNT | 1 << MEASURE_SELF_AMOUNT | 1 << MEASURE_OFF_CPU,
};

const struct column *diff_column_of(const struct diff_layout *layout, enum measure measure)
{
	return layout->of_samples ? &sample_measures[measure] : &trace_measures[measure];
}

struct diff_layout diff_layout_of(const struct recording *const recordings[SIDES],
				  enum diff_view view, bool of_samples)
{
	const struct trace_traits *a = &recordings[SIDE_A]->trace, *b = &recordings[SIDE_B]->trace;
	unsigned measures = COUNTS;

	if (of_samples || (!a->timeless && !b->timeless))
		measures |= AMOUNTS | (of_samples || view != DIFF_FUNCTIONS ? 0 : LATENCIES);
	if (!of_samples)
		measures |= 1 << MEASURE_CALLS;
	if (!of_samples && trace_times_pauses(a) && trace_times_pauses(b))
		measures |= 1 << MEASURE_OFF_CPU;
	return (struct diff_layout){ .view = view,
				     .of_samples = of_samples,
				     .measures =
					     view == DIFF_LINES ? measures & OF_LINES : measures };
}

int diff_layout_find(const struct diff_layout *layout, const char *name, struct hind_error *err,
		     enum measure *out)
{
	AUTO_TEXT struct text known = { 0 };

	if (layout->view == DIFF_PATHS)
		*out = layout->of_samples ? MEASURE_TOTAL_AMOUNT : MEASURE_TOTAL_COUNT;
	else
		*out = layout->of_samples ? MEASURE_SELF_AMOUNT : MEASURE_SELF_COUNT;
	for (enum measure measure = 0; name && measure < MEASURES; measure++) {
		const char *rest = name, *own = diff_column_of(layout, measure)->name;
		if (!diff_layout_has(layout, measure))
			continue;
		*out = measure;
		if (take_prefix(&rest, own) && (!*rest || !strcmp(rest, "_change")))
			return 0;
		text_printf(&known, "%s%s", known.size ? ", " : "", own);
	}
	return name ? fail(err, HIND_ERR_ARGUMENT, "--sort: no measure '%s' here; there are %s",
			   name, text_terminated(&known))
		    : 0;
}

enum { MOST_KEY_COLUMNS = 5, MOST_DIFF_COLUMNS = MOST_KEY_COLUMNS + 3 * MEASURES };

/* The columns for programs, and the values of one row. */
struct diff_row {
	struct column columns[MOST_DIFF_COLUMNS];
	struct datum values[MOST_DIFF_COLUMNS];
	size_t count;
	char names[MEASURES][3][32];
};

static void add(struct diff_row *row, const char *name, enum datum_type type, struct datum value)
{
	row->columns[row->count] = (struct column){ .name = name, .type = type };
	row->values[row->count++] = value;
}

static void name_measures(const struct diff_layout *layout, struct diff_row *row)
{
	static const char *const endings[] = { "_a", "_b", "_change" };

	for (enum measure measure = 0; measure < MEASURES; measure++)
		for (size_t i = 0; diff_layout_has(layout, measure) && i < COUNT_OF(endings); i++)
			snprintf(row->names[measure][i], sizeof(row->names[measure][i]), "%s%s",
				 diff_column_of(layout, measure)->name, endings[i]);
}

static void fill_row(const struct diff_layout *layout, const struct cost_change *change, size_t id,
		     struct diff_row *row)
{
	row->count = 0;
	if (layout->view == DIFF_PATHS) {
		add(row, "id", DATUM_UNSIGNED, datum_number(id));
		add(row, "parent_id", DATUM_UNSIGNED, datum_number(change->parent));
		add(row, "depth", DATUM_UNSIGNED, datum_number(change->depth));
	} else if (layout->view == DIFF_LINES) {
		add(row, "file", DATUM_TEXT, datum_text(change->file));
		add(row, "line_a", DATUM_UNSIGNED,
		    datum_if(change->lines[SIDE_A], change->lines[SIDE_A]));
		add(row, "line_b", DATUM_UNSIGNED,
		    datum_if(change->lines[SIDE_B], change->lines[SIDE_B]));
	}
	add(row, "function", DATUM_TEXT, datum_string(change->function->shown.name));
	add(row, "dso", DATUM_TEXT, datum_string(change->function->shown.dso));

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (!diff_layout_has(layout, measure))
			continue;
		for (int side = 0; side < SIDES; side++)
			add(row, row->names[measure][side], DATUM_UNSIGNED,
			    datum_if(!(change->unknown[side] >> measure & 1),
				     change->values[side][measure]));
		add(row, row->names[measure][SIDES], DATUM_SIGNED,
		    datum_if(change_is_known(change, measure),
			     change->values[SIDE_B][measure] - change->values[SIDE_A][measure]));
	}
}

static int write_csv(const struct changes *changes, size_t count, const struct diff_layout *layout,
		     struct output *output, struct hind_error *err)
{
	static const struct function_pair none;
	AUTO(csv_close) struct csv csv = { 0 };
	struct diff_row row;

	name_measures(layout, &row);
	fill_row(layout, &(struct cost_change){ .function = &none }, 0, &row);
	TRY(csv_open(&csv, row.columns, row.count, output, err));
	for (size_t i = 0; i < count; i++) {
		fill_row(layout, &changes->list.items[i], i + 1, &row);
		TRY(csv_add_row(&csv, row.values, err));
	}
	return csv_finish(&csv, err);
}

static void add_side(struct json *json, const char *key, const struct compared_profile *side,
		     const struct diff_layout *layout)
{
	json_open(json, key, '{');
	json_string(json, "name", side->recording->name);
	if (layout->of_samples)
		json_string(json, "event", side->profile.event);
	json_number(json, layout->of_samples ? "samples" : "instructions",
		    side->whole.weight.count);
	if (diff_layout_has(layout, MEASURE_CALLS))
		json_number(json, "calls", side->whole.calls);
	if (diff_layout_has(layout, MEASURE_SELF_AMOUNT))
		json_number(json, layout->of_samples ? "period" : "ns", side->whole.weight.amount);
	json_number(json, "gaps", tally_gap_count(&side->profile.tally));
	json_close(json, '}');
}

static int write_json(const struct comparison *comparison, const struct changes *changes,
		      size_t count, const struct diff_layout *layout, struct output *output,
		      struct hind_error *err)
{
	static const char *const keys[] = {
		[DIFF_FUNCTIONS] = "functions", [DIFF_PATHS] = "paths", [DIFF_LINES] = "lines"
	};
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text, .spaced = true };
	struct diff_row row;

	name_measures(layout, &row);
	json_open_block(&json, NULL, '{');
	json_number(&json, "version", DIFF_SCHEMA_VERSION);
	add_side(&json, "a", &comparison->sides[SIDE_A], layout);
	add_side(&json, "b", &comparison->sides[SIDE_B], layout);
	json_open_block(&json, keys[layout->view], '[');
	for (size_t i = 0; i < count; i++) {
		fill_row(layout, &changes->list.items[i], i + 1, &row);
		json_open(&json, NULL, '{');
		for (size_t column = 0; column < row.count; column++)
			json_datum(&json, &row.columns[column], row.values[column]);
		json_close(&json, '}');
		TRY(output_drain(output, &text, err));
	}
	json_close(&json, ']');
	json_close(&json, '}');
	text_char(&text, '\n');
	return output_flush(output, &text, err);
}

int report_changes(const struct comparison *comparison, const struct changes *changes,
		   const struct diff_layout *layout, enum measure by,
		   const struct report_style *style, struct output *output, struct hind_error *err)
{
	size_t count = min_u64(changes->list.count, style->limit ? style->limit : SIZE_MAX);

	if (style->grid == GRID_CSV)
		return write_csv(changes, count, layout, output, err);
	if (style->grid == GRID_JSON)
		return write_json(comparison, changes, count, layout, output, err);
	return report_changes_as_table(comparison, changes, layout, by, style, output, err);
}
