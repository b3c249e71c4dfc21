#include "report/group_report.h"

#include "base/escape.h"
#include "report/heading.h"
#include "report/nesting.h"
#include "report/tree_report.h"

struct group_table {
	const struct group_profile *profile;
	const unsigned *levels;
	const struct report_style *style;
	bool is_for_people;
	unsigned measures;
	const struct event_groups *event;
	struct row_draft draft;
};

static void group_table_free(struct group_table *table)
{
	row_draft_free(&table->draft);
}

static void add_text(struct row_draft *draft, const char *name, const char *title, const char *text)
{
	row_draft_add(draft, (struct column){ .name = name, .title = title, .type = DATUM_TEXT },
		      datum_string(text ? text : ""));
}

static void add_names(struct group_table *table, const struct group *group,
		      const struct group_cost *cost, unsigned known)
{
	struct row_draft *draft = &table->draft;
	unsigned keys = table->profile->keys;
	bool titled = !table->levels;
	const struct function *function = group->function ? group->function : cost->function;
	const char *name = function ? function->name : NULL;

	if (name && cost->other_functions && table->is_for_people) {
		AUTO_TEXT struct text text = { 0 };
		text_printf(&text, "%s and %u more", name, cost->other_functions);
		name = row_draft_text(draft, &text).text;
	}
	if (!(table->measures & MEASURES_TRACE))
		add_text(draft, "event", NULL, table->event->name);
	bool names_line = (keys & GROUP_BY_LINE) && !table->profile->has_totals && !table->levels;
	if ((keys & GROUP_BY_SYMBOL) || (keys & GROUP_BY_LINE))
		add_text(draft, "function", titled ? "function" : NULL, name);
	if (names_line)
		row_draft_add(draft,
			      (struct column){ .name = "other_functions", .type = DATUM_UNSIGNED },
			      datum_number(cost->other_functions));
	if (keys & (GROUP_BY_DSO | GROUP_BY_SYMBOL | GROUP_BY_LINE))
		add_text(draft, "dso", titled ? "dso" : NULL, group->dso);
	row_draft_add_group(draft, group, keys, known, titled);
}

static void add_totals(struct group_table *table, struct weight total)
{
	static const struct column trace_columns[] = {
		{ "total_instructions", "total instructions", DATUM_UNSIGNED, true, false },
		{ "total_ns", "total time", DATUM_DURATION, false, false },
	};
	static const struct column sample_columns[] = {
		{ "total_samples", "total samples", DATUM_UNSIGNED, false, false },
		{ "total_period", "total period", DATUM_UNSIGNED, true, false },
	};
	const struct column *columns =
		table->measures & MEASURES_TRACE ? trace_columns : sample_columns;

	if (table->is_for_people && !table->event->has_callers &&
	    table->style->children != CHILDREN_FIRST && !table->style->sort)
		return;
	row_draft_add(&table->draft, columns[0], datum_number(total.count));
	if (table->measures & (MEASURES_TIME | MEASURES_PERIODS))
		row_draft_add(&table->draft, columns[1], datum_number(total.amount));
}

static void add_costs(struct group_table *table, const struct group_cost *cost)
{
	struct row_draft *draft = &table->draft;
	struct column *own = draft->columns + draft->count;

	code_cost_columns(table->measures, own);
	if (table->profile->has_totals) {
		bool is_trace = table->measures & MEASURES_TRACE;
		own[0].title = is_trace ? "self instructions" : "self samples";
		own[1].title = is_trace ? "self time" : "self period";
	}
	draft->count +=
		code_cost_values(&cost->self, table->measures, draft->values + draft->count);
	if (table->profile->has_totals)
		add_totals(table, cost->total);
	if (table->profile->has_calls)
		row_draft_add(draft,
			      (struct column){
				      .name = "calls", .title = "calls", .type = DATUM_UNSIGNED },
			      datum_number(cost->calls));
}

/* A stack has frames in which nothing was seen to run. */
static bool is_shown(const struct group_table *table, const struct grid *grid,
		     const struct group_cost *cost)
{
	bool is_trace = table->measures & MEASURES_TRACE;
	uint64_t weight = max_u64(code_cost_weight(&cost->self, table->event->measures),
				  !table->profile->has_totals ? 0
				  : is_trace		      ? cost->total.count
							      : cost->total.amount);

	return 100.0 * (double)weight >= table->style->min_percent * (double)grid->whole &&
	       (is_trace || table->profile->has_totals || cost->self.self.count ||
		cost->self.passes || cost->self.taken);
}

static int add_rows(struct group_table *table, struct grid *grid, struct hind_error *err)
{
	const struct group_rows *rows = &table->event->rows;

	for (size_t i = 0; i < rows->costs.count; i++) {
		if (!is_shown(table, grid, &rows->costs.items[i]))
			continue;
		add_names(table, &rows->groups.list.items[i], &rows->costs.items[i],
			  table->profile->keys);
		add_costs(table, &rows->costs.items[i]);
		TRY(row_draft_finish(&table->draft, grid, err));
	}
	return 0;
}

/* One level of a hierarchy. */
struct level_rows {
	unsigned keys; /* with those of the levels above */
	struct group_rows rows;
	VEC(uint32_t) ids; /* in the grid; 0 for a row that is left out */
};

static void level_rows_free(struct level_rows *level)
{
	group_rows_free(&level->rows);
	vec_free(&level->ids);
}

static bool sum_level(const struct group_rows *all, struct level_rows *level)
{
	for (size_t i = 0; i < all->costs.count; i++) {
		struct group group = group_reduce(&all->groups.list.items[i], level->keys);
		struct group_cost *sum = group_rows_at(&level->rows, &group);
		if (!sum)
			return false;
		code_cost_add(&sum->self, &all->costs.items[i].self);
		sum->calls += all->costs.items[i].calls;
	}
	return vec_extend_to(&level->ids, level->rows.costs.count);
}

/* @keys include those of the levels @above. */
static void add_label(struct group_table *table, const struct group *group, unsigned keys,
		      unsigned above, uint32_t depth)
{
	AUTO_TEXT struct text text = { 0 };
	unsigned key = keys & ~above;

	if (group) {
		text_tree_indent(&text, depth);
		text_group(&text, group, key);
	}
	if (group && key == GROUP_BY_LINE && !group->file)
		text_printf(&text, " in %s", group->function->name);
	/* A function has a label where its name alone does not tell it from those of other files.
	 */
	if ((key & (GROUP_BY_SYMBOL | GROUP_BY_LINE)) && !(keys & GROUP_BY_DSO) &&
	    group->function && group->function->label)
		text_printf(&text, " in %s", group->dso);
	row_draft_add(&table->draft,
		      (struct column){ .name = "name", .title = "name", .type = DATUM_TEXT },
		      row_draft_text(&table->draft, &text));
}

static int add_level(struct group_table *table, uint32_t depth, struct level_rows *above,
		     struct level_rows *level, struct grid *grid, struct hind_error *err)
{
	if (!sum_level(&table->event->rows, level))
		return fail_memory(err);
	for (size_t i = 0; i < level->ids.count; i++) {
		const struct group *group = &level->rows.groups.list.items[i];
		const struct group_cost *cost = &level->rows.costs.items[i];
		if (!is_shown(table, grid, cost))
			continue;
		struct group outer = group_reduce(group, above->keys);
		uint32_t parent = above->keys ? group_set_number(&above->rows.groups, &outer) : 0;
		if (above->keys && !parent)
			return fail_memory(err);

		level->ids.items[i] = row_draft_add_place(
			&table->draft, grid, parent ? above->ids.items[parent - 1] : 0, depth);
		add_names(table, group, cost, level->keys);
		add_costs(table, cost);
		if (table->is_for_people)
			add_label(table, group, level->keys, above->keys, depth);
		TRY(row_draft_finish(&table->draft, grid, err));
	}
	return 0;
}

static int add_levels(struct group_table *table, struct grid *grid, struct hind_error *err)
{
	AUTO(level_rows_free) struct level_rows above = { 0 };

	for (uint32_t depth = 1; table->levels[depth - 1]; depth++) {
		struct level_rows level = { .keys = above.keys | table->levels[depth - 1] };
		int status = add_level(table, depth, &above, &level, grid, err);
		level_rows_free(&above);
		above = level;
		TRY(status);
	}
	return 0;
}

/* A grid that has no rows needs its columns too. */
static int set_columns(struct group_table *table, struct grid *grid, struct hind_error *err)
{
	const struct group_cost none = { 0 };

	if (table->levels)
		row_draft_add_place(&table->draft, grid, 0, 0);
	add_names(table, &(const struct group){ 0 }, &none, 0);
	add_costs(table, &none);
	if (table->levels && table->is_for_people)
		add_label(table, NULL, 0, 0, 0);
	TRY(row_draft_finish(&table->draft, grid, err));
	grid->rows.count = 0;
	return 0;
}

static int sort_rows(const struct group_table *table, struct grid *grid, struct hind_error *err)
{
	const char *first_share = NULL, *last_share = NULL;

	for (const struct column *column = grid->columns; column->name; column++) {
		last_share = column->shows_share ? column->name : last_share;
		first_share = first_share ? first_share : last_share;
	}
	/* Lines come in order already. */
	if (table->levels || table->profile->has_totals ||
	    (table->profile->keys & ~(GROUP_BY_DSO | GROUP_BY_SYMBOL)) != GROUP_BY_LINE)
		TRY(grid_sort_by_groups(grid, err));
	if (table->measures & MEASURES_BRANCH_STACKS)
		TRY(grid_sort(grid, "lbr_instructions,taken", err));
	if (last_share != first_share)
		TRY(grid_sort(grid, last_share, err));
	if (table->measures & MEASURES_SAMPLES)
		TRY(grid_sort(grid, "self_samples", err));
	TRY(grid_sort(grid, first_share, err));
	if (table->style->children == CHILDREN_FIRST)
		TRY(grid_sort(grid, last_share, err));
	return table->style->sort ? grid_sort(grid, table->style->sort, err) : 0;
}

static int fill_grid(struct group_table *table, uint64_t first_id, struct grid *grid,
		     struct hind_error *err)
{
	grid->whole = code_cost_weight(&table->event->all, table->event->measures);
	TRY(set_columns(table, grid, err));
	TRY((table->levels ? add_levels : add_rows)(table, grid, err));
	TRY(sort_rows(table, grid, err));
	return table->levels ? grid_nest(grid, 0, first_id, err) : 0;
}

static int write_tables(struct group_table *table, struct output *output, struct hind_error *err)
{
	const struct group_profile *profile = table->profile;
	AUTO_TEXT struct text text = { 0 };

	vec_for_each(event, &profile->events) {
		AUTO(grid_free) struct grid grid = { 0 };
		table->event = event;
		table->measures = event->measures;
		TRY(fill_grid(table, 1, &grid, err));
		text_string(&text, event > profile->events.items ? "\n" : "");
		TRY(output_flush(output, &text, err));
		TRY(report_cost_heading(profile->recording, &event->all, event->measures,
					event->name, output, err));
		TRY(report_grid(&grid, table->style, output, err));
	}
	if (!profile->events.count) {
		text_name(&text, profile->recording->name, 0);
		text_string(&text, ": no samples\n");
	}
	return output_flush(output, &text, err);
}

/* Programs get the same columns for all events. */
static int write_rows(struct group_table *table, struct output *output, struct hind_error *err)
{
	const struct group_profile *profile = table->profile;
	const struct event_groups none = { 0 };
	AUTO(grid_free) struct grid all = { 0 };

	table->measures = profile->events.count ? 0 : MEASURES_SAMPLES | MEASURES_PERIODS;
	vec_for_each(event, &profile->events)
		table->measures |= event->measures;
	table->event = &none;
	int status = set_columns(table, &all, err);
	table->event = NULL;
	TRY(status);

	vec_for_each(event, &profile->events) {
		AUTO(grid_free) struct grid grid = { 0 };
		table->event = event;
		TRY(fill_grid(table, grid_row_count(&all) + 1, &grid, err));
		TRY(grid_append(&all, &grid, table->style->limit, err));
	}
	return grid_write(&all, table->style->grid, 0, output, err);
}

int report_groups(const struct group_profile *profile, const unsigned *levels,
		  const struct report_style *style, struct output *output, struct hind_error *err)
{
	AUTO(group_table_free)
	struct group_table table = { .profile = profile,
				     .levels = levels,
				     .style = style,
				     .is_for_people = style->grid == GRID_TABLE };

	return (table.is_for_people ? write_tables : write_rows)(&table, output, err);
}
