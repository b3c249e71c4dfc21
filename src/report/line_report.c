#include "report/line_report.h"

#include "base/escape.h"
#include "report/units.h"

static const struct column key_columns[] = {
	{ .name = "event", .type = DATUM_TEXT },
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "other_functions", .type = DATUM_UNSIGNED },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "srcline", .title = "source line", .type = DATUM_TEXT },
	{ .name = "file", .type = DATUM_TEXT },
	{ .name = "line", .type = DATUM_UNSIGNED },
};

struct line_table {
	unsigned measures;
	bool is_for_people;
	struct column columns[COUNT_OF(key_columns) + MOST_COST_COLUMNS + 1];
	const char *share; /* the name of the column that shows one */
	struct arena *texts;
};

/* A trace is no event, so it lacks the first column. */
static size_t skipped_columns(unsigned measures)
{
	return measures & MEASURES_TRACE ? 1 : 0;
}

static void choose_columns(struct line_table *table, unsigned measures)
{
	size_t skipped = skipped_columns(measures), count = COUNT_OF(key_columns) - skipped;

	table->measures = measures;
	memset(table->columns, 0, sizeof(table->columns));
	memcpy(table->columns, key_columns + skipped, count * sizeof(*key_columns));
	for (size_t end = count + code_cost_columns(measures, table->columns + count); count < end;
	     count++)
		if (table->columns[count].shows_share)
			table->share = table->columns[count].name;
}

static int add_row(const struct line_table *table, const struct event_lines *event,
		   const struct line_cost *line, struct grid *grid, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	const char *function = line->function->name, *place = "??:0";

	if (line->file) {
		text_printf(&text, "%s:%u", basename(line->file), line->line);
		place = arena_text(table->texts, &text);
	}
	if (line->other_functions && table->is_for_people) {
		text.size = 0;
		text_printf(&text, "%s and %u more", function, line->other_functions);
		function = arena_text(table->texts, &text);
	}
	if (!place || !function)
		return fail_memory(err);

	struct datum row[COUNT_OF(key_columns) + MOST_COST_COLUMNS] = {
		datum_string(event->name),
		datum_string(function),
		datum_number(line->other_functions),
		datum_string(line->function->dso),
		datum_string(place),
		datum_string(line->file ? line->file : ""),
		datum_number(line->line),
	};
	code_cost_values(&line->cost, table->measures, row + COUNT_OF(key_columns));
	return grid_add_row(grid, row + skipped_columns(table->measures), err);
}

static int fill_grid(const struct line_table *table, const struct event_lines *event,
		     const struct report_style *style, struct grid *grid, struct hind_error *err)
{
	grid->columns = table->columns;
	grid->whole = code_cost_weight(&event->all, event->measures);
	vec_for_each(line, &event->lines)
		TRY(add_row(table, event, line, grid, err));
	report_choose_functions(grid, style);
	if (table->measures & MEASURES_BRANCH_STACKS)
		TRY(grid_sort(grid, "lbr_instructions,taken", err));
	if (table->measures & MEASURES_SAMPLES)
		TRY(grid_sort(grid, "self_samples", err));
	return report_sort(grid, table->share, style, err);
}

void text_cost(struct text *text, const struct code_cost *cost, unsigned measures,
	       const char *event)
{
	text_grouped(text, cost->self.count, 0);
	text_string(text, event ? " sample" : " instruction");
	text_string(text, cost->self.count == 1 ? "" : "s");
	if (event) {
		text_string(text, " of ");
		text_name(text, event, 0);
	}
	if (measures & MEASURES_TIME) {
		text_string(text, " in ");
		text_duration(text, cost->self.amount, 0);
	}
	if (cost->paused.off_cpu) {
		text_string(text, ", and ");
		text_duration(text, cost->paused.off_cpu, 0);
		text_string(text, " off the processor");
	}
}

static int write_heading(const struct line_profile *profile, const struct event_lines *event,
			 struct output *output, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	text_string(&text, event && event > profile->events.items ? "\n" : "");
	text_name(&text, profile->code.recording->name, 0);
	text_string(&text, event ? ": " : ": no samples\n");
	if (event) {
		text_cost(&text, &event->all, event->measures, event->name);
		if (!event->name && recording_is_emulated(profile->code.recording))
			text_string(&text, "\nThe clock is " VIRTUAL_CLOCK_NOTE ".");
		text_string(&text, "\n\n");
	}
	return output_flush(output, &text, err);
}

void report_lines_choose(struct line_profile *profile, const struct report_style *style)
{
	vec_for_each(event, &profile->events) {
		size_t kept = 0;
		vec_for_each(line, &event->lines)
			if (function_choice_has(style->functions, line->function))
				event->lines.items[kept++] = *line;
		event->lines.count = kept;
	}
}

int report_lines(const struct line_profile *profile, const struct report_style *style,
		 struct output *output, struct hind_error *err)
{
	AUTO(arena_free) struct arena texts = { 0 };
	struct line_table table = { .is_for_people = style->grid == GRID_TABLE, .texts = &texts };
	AUTO(grid_free) struct grid all = { .columns = table.columns };

	/* Programs get the same columns for all events. */
	unsigned measures = profile->events.count ? 0 : MEASURES_SAMPLES | MEASURES_PERIODS;
	vec_for_each(event, &profile->events)
		measures |= event->measures;
	choose_columns(&table, measures);

	vec_for_each(event, &profile->events) {
		AUTO(grid_free) struct grid grid = { 0 };
		if (table.is_for_people)
			choose_columns(&table, event->measures);
		TRY(fill_grid(&table, event, style, &grid, err));
		if (!table.is_for_people) {
			TRY(grid_append(&all, &grid, style->limit, err));
			continue;
		}
		TRY(write_heading(profile, event, output, err));
		TRY(report_grid(&grid, style, output, err));
	}
	if (!table.is_for_people)
		return grid_write(&all, style->grid, 0, output, err);
	return profile->events.count ? 0 : write_heading(profile, NULL, output, err);
}
