#include "report/tree_report.h"

#include "base/arena.h"

/* Deeper rows give their depth as a number, so that recursion cannot fill the screen. */
enum { DEEPEST_INDENT = 40 };

static const struct column trace_columns[] = {
	{ .name = "id", .type = DATUM_UNSIGNED },
	{ .name = "parent_id", .type = DATUM_UNSIGNED },
	{ .name = "depth", .type = DATUM_UNSIGNED },
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "total_instructions",
	  .title = "total instructions",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ .name = "self_instructions", .title = "self", .type = DATUM_UNSIGNED },
	{ .name = "total_ns", .title = "total time", .type = DATUM_DURATION },
	{ .name = "self_ns", .type = DATUM_DURATION },
	{ .name = "calls", .title = "calls", .type = DATUM_UNSIGNED },
	{ .name = "recorder_ns", .title = "recorder", .type = DATUM_DURATION, .is_optional = true },
	{ .name = "off_cpu_ns", .title = "off CPU", .type = DATUM_DURATION, .is_optional = true },
	{ 0 },
};

static const struct column sample_columns[] = {
	{ .name = "id", .type = DATUM_UNSIGNED },
	{ .name = "parent_id", .type = DATUM_UNSIGNED },
	{ .name = "depth", .type = DATUM_UNSIGNED },
	{ .name = "function", .title = "function", .type = DATUM_TEXT },
	{ .name = "dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "total_samples", .title = "total samples", .type = DATUM_UNSIGNED },
	{ .name = "self_samples", .title = "self", .type = DATUM_UNSIGNED },
	{ .name = "total_period",
	  .title = "total period",
	  .type = DATUM_UNSIGNED,
	  .shows_share = true },
	{ .name = "self_period", .type = DATUM_UNSIGNED },
	{ 0 },
};

const struct column *report_tree_columns(bool of_samples)
{
	return of_samples ? sample_columns : trace_columns;
}

int report_light_paths(double min_percent, const struct report_style *style, struct output *output,
		       struct hind_error *err)
{
	AUTO_TEXT struct text note = { 0 };

	if (style->grid == GRID_TABLE)
		text_printf(&note, "\nPaths under %g%% are left out; --min-percent 0 shows all.\n",
			    min_percent);
	return output_flush(output, &note, err);
}

struct tree_rows {
	struct grid grid;
	bool indented;
	struct arena names;
	uint64_t *ids; /* by node; 0 for the root */
};

static void tree_rows_free(struct tree_rows *rows)
{
	grid_free(&rows->grid);
	arena_free(&rows->names);
	free(rows->ids);
}

void text_tree_indent(struct text *text, uint32_t depth)
{
	text_repeat(text, ' ', 2 * (min_u64(depth, DEEPEST_INDENT) - 1));
	if (depth > DEEPEST_INDENT)
		text_printf(text, "[%u] ", depth);
}

static const char *indent(struct arena *arena, const char *name, uint32_t depth)
{
	AUTO_TEXT struct text text = { 0 };

	text_tree_indent(&text, depth);
	text_string(&text, name);
	return arena_text(arena, &text);
}

static int add_row(struct tree_rows *rows, const struct call_outline *outline, uint32_t index,
		   struct hind_error *err)
{
	const struct call_node *node = &outline->tree->nodes.items[index];
	const struct outline_node *place = &outline->nodes[index];
	const char *name = rows->indented ? indent(&rows->names, node->function->name, place->depth)
					  : node->function->name;
	if (!name)
		return fail_memory(err);
	rows->ids[index] = grid_row_count(&rows->grid) + 1;

	struct pause_times paused = call_tree_paused(outline->tree, index);
	const struct datum row[] = {
		datum_number(rows->ids[index]),
		datum_number(rows->ids[node->parent]),
		datum_number(place->depth),
		datum_string(name),
		datum_string(node->function->dso),
		datum_number(place->total.count),
		datum_number(node->self.count),
		datum_number(place->total.amount),
		datum_number(node->self.amount - paused.off_cpu),
		datum_number(node->calls),
		datum_number(paused.recorder),
		datum_number(paused.off_cpu),
	};
	return grid_add_row(&rows->grid, row, err);
}

int report_tree(const struct profile *profile, const struct report_style *style,
		struct output *output, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO(tree_rows_free)
	struct tree_rows rows = { .grid = { .columns = report_tree_columns(profile->event),
					    .has_optional_columns = profile->times_pauses },
				  .indented = style->grid == GRID_TABLE };

	TRY(call_outline_make_above(&profile->tree, style->min_percent / 100, err, &outline));
	if (!(rows.ids = calloc(profile->tree.nodes.count, sizeof(*rows.ids))))
		return fail_memory(err);
	struct weight whole = outline.nodes[CALL_TREE_ROOT].total;
	rows.grid.whole = profile->event ? whole.amount : whole.count;

	for (uint32_t node = CALL_TREE_ROOT; (node = call_outline_next(&outline, node, false));)
		TRY(add_row(&rows, &outline, node, err));
	TRY(report_grid(&rows.grid, style, output, err));
	return outline.leaves_out ? report_light_paths(style->min_percent, style, output, err) : 0;
}
