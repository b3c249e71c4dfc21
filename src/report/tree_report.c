#include "report/tree_report.h"

#include "base/arena.h"

/* Deeper rows give their depth as a number, so that recursion cannot fill the screen. */
enum { DEEPEST_INDENT = 40 };

static const struct column trace_columns[] = {
	{ "id", NULL, COLUMN_COUNT },
	{ "parent_id", NULL, COLUMN_COUNT },
	{ "depth", NULL, COLUMN_COUNT },
	{ "function", "function", COLUMN_TEXT },
	{ "dso", "dso", COLUMN_TEXT },
	{ "total_instructions", "total instructions", COLUMN_COUNT, true },
	{ "self_instructions", "self", COLUMN_COUNT },
	{ "total_ns", "total time", COLUMN_DURATION },
	{ "self_ns", NULL, COLUMN_DURATION },
	{ "calls", "calls", COLUMN_COUNT },
	{ "recorder_ns", "recorder", COLUMN_DURATION, .is_optional = true },
	{ "off_cpu_ns", "off CPU", COLUMN_DURATION, .is_optional = true },
	{ 0 },
};

static const struct column sample_columns[] = {
	{ "id", NULL, COLUMN_COUNT },
	{ "parent_id", NULL, COLUMN_COUNT },
	{ "depth", NULL, COLUMN_COUNT },
	{ "function", "function", COLUMN_TEXT },
	{ "dso", "dso", COLUMN_TEXT },
	{ "total_samples", "total samples", COLUMN_COUNT, true },
	{ "self_samples", "self", COLUMN_COUNT },
	{ "total_period", "total period", COLUMN_COUNT },
	{ "self_period", NULL, COLUMN_COUNT },
	{ 0 },
};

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

static const char *indent(struct arena *arena, const char *name, uint32_t depth)
{
	AUTO_TEXT struct text text = { 0 };

	text_repeat(&text, ' ', 2 * (min_u64(depth, DEEPEST_INDENT) - 1));
	if (depth > DEEPEST_INDENT)
		text_printf(&text, "[%u] ", depth);
	text_string(&text, name);
	return text.failed ? NULL : arena_copy(arena, text.bytes, text.size);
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
	const union cell row[] = {
		{ .number = rows->ids[index] },
		{ .number = rows->ids[node->parent] },
		{ .number = place->depth },
		{ .text = name },
		{ .text = node->function->dso },
		{ .number = place->total.count },
		{ .number = node->self.count },
		{ .number = place->total.amount },
		{ .number = node->self.amount - paused.off_cpu },
		{ .number = node->calls },
		{ .number = paused.recorder },
		{ .number = paused.off_cpu },
	};
	return grid_add_row(&rows->grid, row, err);
}

int report_tree(const struct profile *profile, const struct report_style *style,
		struct output *output, struct hind_error *err)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };
	AUTO(tree_rows_free)
	struct tree_rows rows = { { profile->event ? sample_columns : trace_columns,
				    .has_optional_columns = profile->times_pauses },
				  .indented = style->grid == GRID_TABLE };

	TRY(call_outline_make(&profile->tree, err, &outline));
	if (!(rows.ids = calloc(profile->tree.nodes.count, sizeof(*rows.ids))))
		return fail_memory(err);
	rows.grid.whole = outline.nodes[CALL_TREE_ROOT].total.count;

	bool too_small = false, any_too_small = false;
	for (uint32_t node = CALL_TREE_ROOT;
	     (node = call_outline_next(&outline, node, too_small));) {
		too_small = 100 * call_outline_share(&outline, outline.nodes[node].total) <
			    style->min_percent;
		any_too_small |= too_small;
		if (!too_small)
			TRY(add_row(&rows, &outline, node, err));
	}
	TRY(report_grid(&rows.grid, style, output, err));

	AUTO_TEXT struct text note = { 0 };
	if (any_too_small && style->grid == GRID_TABLE)
		text_printf(&note, "\nPaths under %g%% are left out; --min-percent 0 shows all.\n",
			    style->min_percent);
	return output_flush(output, &note, err);
}
