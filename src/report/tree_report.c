#include "report/tree_report.h"

#include "base/arena.h"

/* Deeper rows give their depth as a number, so that recursion cannot fill the screen. */
enum { DEEPEST_INDENT = 40 };

static const struct column trace_columns[] = {
	{ .key = "id", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "parent_id", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "depth", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "function", .title = "function", .kind = COLUMN_TEXT },
	{ .key = "dso", .title = "dso", .kind = COLUMN_TEXT },
	{ .key = "total_instructions",
	  .title = "total instructions",
	  .kind = COLUMN_COUNT,
	  .shows_share = true },
	{ .key = "self_instructions", .title = "self", .kind = COLUMN_COUNT },
	{ .key = "total_ns", .title = "total time", .kind = COLUMN_DURATION },
	{ .key = "self_ns", .title = NULL, .kind = COLUMN_DURATION },
	{ .key = "calls", .title = "calls", .kind = COLUMN_COUNT },
	{ .key = "recorder_ns", .title = "recorder", .kind = COLUMN_DURATION, .is_optional = true },
	{ .key = "off_cpu_ns", .title = "off CPU", .kind = COLUMN_DURATION, .is_optional = true },
	{ 0 },
};

static const struct column sample_columns[] = {
	{ .key = "id", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "parent_id", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "depth", .title = NULL, .kind = COLUMN_COUNT },
	{ .key = "function", .title = "function", .kind = COLUMN_TEXT },
	{ .key = "dso", .title = "dso", .kind = COLUMN_TEXT },
	{ .key = "total_samples",
	  .title = "total samples",
	  .kind = COLUMN_COUNT,
	  .shows_share = true },
	{ .key = "self_samples", .title = "self", .kind = COLUMN_COUNT },
	{ .key = "total_period", .title = "total period", .kind = COLUMN_COUNT },
	{ .key = "self_period", .title = NULL, .kind = COLUMN_COUNT },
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
	struct tree_rows rows = { .grid = { .columns =
						    profile->event ? sample_columns : trace_columns,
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
