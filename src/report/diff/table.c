#include "base/escape.h"
#include "report/diff/columns.h"
#include "report/tree_report.h"
#include "report/units.h"

/* After the measure that ranks the rows come those of these that there are. */
static const enum measure usual_measures[][5] = {
	[DIFF_FUNCTIONS] = { MEASURE_SELF_COUNT, MEASURE_CALLS, MEASURE_SELF_AMOUNT, MEASURE_P50,
			     MEASURE_P99 },
	[DIFF_PATHS] = { MEASURE_TOTAL_COUNT, MEASURE_CALLS, MEASURE_TOTAL_AMOUNT, MEASURES,
			 MEASURES },
	[DIFF_LINES] = { MEASURE_SELF_COUNT, MEASURE_SELF_AMOUNT, MEASURES, MEASURES, MEASURES },
};

enum { MOST_SHOWN = 1 + COUNT_OF(usual_measures[0]), MOST_CELLS = 2 * MOST_SHOWN + 6 };
enum { SHARE_WIDTH = 8 };

/* Each cell is text, since a grid has no form for a change. */
struct change_table {
	const struct comparison *comparison;
	const struct diff_layout *layout;
	enum measure shown[MOST_SHOWN];
	size_t shown_count;

	struct column columns[MOST_CELLS + 1];
	struct datum cells[MOST_CELLS];
	size_t count;
	struct grid grid;
	struct text text;
	struct arena strings;
};

static void change_table_free(struct change_table *table)
{
	grid_free(&table->grid);
	text_free(&table->text);
	arena_free(&table->strings);
}

void text_growth(struct text *text, uint64_t before, uint64_t after)
{
	double percent = 100 * (double)distance_between(before, after) / (double)max_u64(before, 1);
	int decimals = 2;

	if (before == after || !before) {
		text_string(text, before == after ? "0%" : "new");
		return;
	}
	/* No change may look like none. */
	for (double least = 0.1; percent < least; decimals++)
		least /= 10;
	text_printf(text, "%c%.*f%%", after > before ? '+' : '-', decimals, percent);
}

static void add_number(struct text *text, enum datum_type type, uint64_t number)
{
	if (type == DATUM_DURATION)
		text_duration(text, number, 0);
	else
		text_grouped(text, number, 0);
}

static void add_difference(struct text *text, enum datum_type type, uint64_t before, uint64_t after)
{
	text_string(text, after > before ? "+" : after < before ? "-" : "");
	add_number(text, type, distance_between(before, after));
}

/* Takes the text, and leaves it empty. */
static const char *keep_text(struct change_table *table)
{
	const char *copy = table->text.size ? arena_text(&table->strings, &table->text) : "";

	table->text.failed |= !copy;
	table->text.size = 0;
	return copy ? copy : "";
}

static void add_column(struct change_table *table, const char *title, bool is_number)
{
	table->grid.texts_as_numbers |= (uint32_t)is_number << table->count;
	table->columns[table->count++] =
		(struct column){ .name = title, .title = title, .type = DATUM_TEXT };
}

static void choose_columns(struct change_table *table, enum measure by)
{
	const struct diff_layout *layout = table->layout;

	table->shown[table->shown_count++] = by;
	for (size_t i = 0; i < COUNT_OF(usual_measures[0]); i++) {
		enum measure measure = usual_measures[layout->view][i];
		if (measure != by && diff_layout_has(layout, measure))
			table->shown[table->shown_count++] = measure;
	}
	add_column(table, "change", true);
	add_column(table, "%", true);
	for (size_t i = 0; i < table->shown_count; i++) {
		text_printf(&table->text, "%s A", diff_column_of(layout, table->shown[i])->title);
		add_column(table, keep_text(table), true);
		add_column(table, "B", true);
	}
	add_column(table, "function", false);
	add_column(table, "dso", false);
	if (layout->view == DIFF_LINES)
		add_column(table, "line", false);
	table->grid.columns = table->columns;
}

static void end_cell(struct change_table *table)
{
	table->cells[table->count++] = datum_string(keep_text(table));
}

static void add_value(struct change_table *table, const struct cost_change *change,
		      enum measure measure, int side)
{
	const struct column *column = diff_column_of(table->layout, measure);
	uint64_t value = change->values[side][measure];

	if (change->unknown[side] >> measure & 1)
		text_char(&table->text, '-');
	else
		add_number(&table->text, column->type, value);
	if (column->shows_share)
		text_percent(&table->text, value,
			     table->comparison->sides[side].whole.weight.amount, SHARE_WIDTH);
	end_cell(table);
}

static void add_line(struct text *text, const struct cost_change *change)
{
	uint32_t a = change->lines[SIDE_A], b = change->lines[SIDE_B];
	if (!change->file) {
		text_char(text, '-');
		return;
	}
	text_printf(text, "%s:%u", basename(change->file), b ? b : a);
	if (a && b && a != b)
		text_printf(text, " (was %u)", a);
	else if (a != b)
		text_string(text, a ? " (only A)" : " (only B)");
}

static int add_row(struct change_table *table, const struct cost_change *change,
		   struct hind_error *err)
{
	enum measure by = table->shown[0];
	uint64_t a = change->values[SIDE_A][by], b = change->values[SIDE_B][by];

	table->count = 0;
	add_difference(&table->text, diff_column_of(table->layout, by)->type, a, b);
	end_cell(table);
	text_growth(&table->text, a, b);
	end_cell(table);
	for (size_t i = 0; i < table->shown_count; i++)
		for (int side = 0; side < SIDES; side++)
			add_value(table, change, table->shown[i], side);
	if (change->depth)
		text_tree_indent(&table->text, change->depth);
	text_string(&table->text, change->function->shown.name);
	end_cell(table);
	table->cells[table->count++] = datum_string(change->function->shown.dso);
	if (table->layout->view == DIFF_LINES) {
		add_line(&table->text, change);
		end_cell(table);
	}
	return table->text.failed ? fail_memory(err)
				  : grid_add_row(&table->grid, table->cells, err);
}

static void add_total(struct text *text, const char *title, enum datum_type type, uint64_t a,
		      uint64_t b)
{
	enum { TITLE_WIDTH = 14, NUMBER_WIDTH = 18 };
	size_t start = text->size;

	text_string(text, title);
	text_pad(text, start, -TITLE_WIDTH);
	for (int i = 0; i <= SIDES; i++) {
		start = text->size;
		if (i < SIDES)
			add_number(text, type, i == SIDE_A ? a : b);
		else
			add_difference(text, type, a, b);
		text_pad(text, start, NUMBER_WIDTH);
	}
	text_string(text, "  ");
	text_growth(text, a, b);
	text_char(text, '\n');
}

static void add_heading(struct text *text, const struct comparison *comparison,
			const struct diff_layout *layout)
{
	const struct tree_totals *a = &comparison->sides[SIDE_A].whole;
	const struct tree_totals *b = &comparison->sides[SIDE_B].whole;

	for (int side = 0; side < SIDES; side++) {
		const struct compared_profile *own = &comparison->sides[side];
		text_string(text, side == SIDE_A ? "A: " : "B: ");
		text_name(text, own->recording->name, 0);
		if (layout->of_samples) {
			text_string(text, ", samples of ");
			text_name(text, own->profile.event, 0);
		} else if (recording_is_emulated(own->recording)) {
			text_string(text, ", emulated, so its time follows its instructions");
		}
		text_char(text, '\n');
	}
	text_printf(text, "\n%32s%18s%18s\n", "A", "B", "change");
	add_total(text, layout->of_samples ? "samples" : "instructions", DATUM_UNSIGNED,
		  a->weight.count, b->weight.count);
	if (diff_layout_has(layout, MEASURE_CALLS))
		add_total(text, "calls", DATUM_UNSIGNED, a->calls, b->calls);
	if (diff_layout_has(layout, MEASURE_SELF_AMOUNT))
		add_total(text, layout->of_samples ? "period" : "time",
			  diff_column_of(layout, MEASURE_SELF_AMOUNT)->type, a->weight.amount,
			  b->weight.amount);
	text_char(text, '\n');
}

int report_changes_as_table(const struct comparison *comparison, const struct changes *changes,
			    const struct diff_layout *layout, enum measure by,
			    const struct report_style *style, struct output *output,
			    struct hind_error *err)
{
	AUTO(change_table_free)
	struct change_table table = { .comparison = comparison, .layout = layout };
	AUTO_TEXT struct text text = { 0 };

	add_heading(&text, comparison, layout);
	if (!changes->list.count && !changes->leaves_out)
		text_printf(&text, "No row has changed in %s.\n",
			    diff_column_of(layout, by)->title);
	TRY(output_flush(output, &text, err));

	choose_columns(&table, by);
	vec_for_each(change, &changes->list)
		TRY(add_row(&table, change, err));
	if (changes->list.count)
		TRY(report_grid(&table.grid, style, output, err));
	if (changes->leaves_out)
		text_printf(
			&text,
			"\nWhat has under %g%% of all the change is left out; --min-percent 0 shows all.\n",
			style->min_percent);
	return output_flush(output, &text, err);
}
