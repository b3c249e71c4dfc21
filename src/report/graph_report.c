#include "report/graph_report.h"

#include "base/prefix.h"
#include "report/heading.h"
#include "report/nesting.h"
#include "report/tree_report.h"

struct graph_table {
	const struct group_graph *graph;
	enum graph_layout layout;
	bool is_for_people;
	unsigned measures;
	struct row_draft draft;
	struct grid grid;
	struct graph_place {
		uint32_t id; /* of the grid's row that its children go under; 0 if it is left out */
		uint32_t depth;
	} * places;
	struct text label;
	VEC(uint32_t) chain;
};

static void graph_table_free(struct graph_table *table)
{
	row_draft_free(&table->draft);
	grid_free(&table->grid);
	free(table->places);
	text_free(&table->label);
	vec_free(&table->chain);
}

static const struct group *group_at(const struct group_graph *graph, uint32_t index)
{
	static const struct group none;
	return index ? &graph->groups.list.items[graph->nodes.items[index].group - 1] : &none;
}

/* What is known of a node's group. */
static unsigned keys_at(const struct group_graph *graph, uint32_t index)
{
	const struct path_source *source = &graph->source;

	if (!graph->nodes.items[index].parent)
		return index ? source->grouping.keys : 0;
	return (source->grouping.keys & GROUP_OWNER_KEYS) | GROUP_BY_SYMBOL | source->frame_keys;
}

static void text_frame(struct graph_table *table, uint32_t index)
{
	const struct group_graph *graph = table->graph;

	text_group(&table->label, group_at(graph, index),
		   GROUP_BY_SYMBOL | graph->source.frame_keys);
}

static void text_chain(struct graph_table *table, uint32_t index)
{
	const struct group_graph *graph = table->graph;

	for (; graph->nodes.items[index].parent; index = graph->nodes.items[index].parent)
		table->draft.failed |= !vec_push(&table->chain, index);
	if (graph->row_is_first_frame)
		table->draft.failed |= !vec_push(&table->chain, index);
	while (table->chain.count) {
		text_frame(table, table->chain.items[--table->chain.count]);
		text_string(&table->label, table->chain.count ? ";" : "");
	}
}

static struct datum label_of(struct graph_table *table, uint32_t index, uint32_t depth)
{
	const struct group *group = group_at(table->graph, index);
	unsigned keys = keys_at(table->graph, index);

	if (!table->is_for_people || !index)
		return datum_string(group->function ? group->function->name : "");
	text_tree_indent(&table->label, depth);
	if (depth == 1)
		text_group(&table->label, group,
			   keys == GROUP_BY_DSO || table->layout == LAYOUT_CHAINS
				   ? keys
				   : keys & ~GROUP_BY_DSO);
	else if (table->layout == LAYOUT_CHAINS)
		text_chain(table, index);
	else
		text_frame(table, index);
	return row_draft_text(&table->draft, &table->label);
}

static void add_share_of_parent(struct graph_table *table, const struct graph_node *node)
{
	struct weight above = table->graph->nodes.items[node->parent].total;
	uint64_t part = table->graph->event ? node->total.amount : node->total.count;
	uint64_t whole = max_u64(table->graph->event ? above.amount : above.count, 1);

	row_draft_add(&table->draft,
		      (struct column){ .name = "percent_of_parent",
				       .title = "% of parent",
				       .type = DATUM_HUNDREDTHS },
		      datum_number(((__uint128_t)part * 10000 + whole / 2) / whole));
}

/* It has the columns of --tree, and then those of the keys. */
static int add_row(struct graph_table *table, uint32_t index, struct graph_place above,
		   struct weight total, struct hind_error *err)
{
	const struct group_graph *graph = table->graph;
	const struct graph_node *node = &graph->nodes.items[index];
	const struct group *group = group_at(graph, index);
	struct row_draft *draft = &table->draft;
	const struct datum values[] = {
		label_of(table, index, above.depth + 1),
		datum_string(group->dso ? group->dso : ""),
		datum_number(total.count),
		datum_number(node->self.count),
		datum_number(total.amount),
		datum_number(node->self.amount - node->paused.off_cpu),
		datum_number(node->calls),
		datum_number(node->paused.recorder),
		datum_number(node->paused.off_cpu),
	};

	row_draft_add_place(draft, &table->grid, above.id, above.depth + 1);
	const struct column *column = report_tree_columns(graph->event) + draft->count;
	for (const struct datum *value = values;
	     column->name && (!column->is_optional || (table->measures & MEASURES_PAUSES));)
		row_draft_add(draft, *column++, *value++);
	/* The other figures of a node are also those of the chains that go on from it. */
	for (size_t i = 0; table->layout == LAYOUT_CHAINS && i < draft->count; i++)
		if (!has_prefix(draft->columns[i].name, "total_") &&
		    strcmp(draft->columns[i].name, "function") != 0)
			draft->columns[i].title = NULL;
	if (table->layout == LAYOUT_FRACTAL)
		add_share_of_parent(table, node);
	row_draft_add_group(draft, group, graph->source.grouping.keys | graph->source.frame_keys,
			    keys_at(graph, index), false);
	return row_draft_finish(draft, &table->grid, err);
}

static bool is_heavy(const struct group_graph *graph, struct weight weight, double min_percent)
{
	return group_graph_share(graph, weight) >= min_percent / 100;
}

/* 1 if it is left out. */
static int add_node(struct graph_table *table, uint32_t index, double row_percent,
		    double chain_percent, struct hind_error *err)
{
	const struct graph_node *node = &table->graph->nodes.items[index];
	struct graph_place above = table->places[node->parent], *place = &table->places[index];
	if ((node->parent && !above.id) ||
	    !is_heavy(table->graph, node->total, node->parent ? chain_percent : row_percent))
		return 1;

	*place = above;
	if (table->layout != LAYOUT_CHAINS || !node->parent) {
		TRY(add_row(table, index, above, node->total, err));
		*place = (struct graph_place){ .id = grid_row_count(&table->grid),
					       .depth = above.depth + 1 };
	}
	if (table->layout != LAYOUT_CHAINS || !node->ended.count)
		return 0;
	return is_heavy(table->graph, node->ended, chain_percent)
		       ? add_row(table, index, *place, node->ended, err)
		       : 1;
}

static int write_heading(const struct graph_table *table, struct output *output,
			 struct hind_error *err)
{
	const struct graph_node *whole = table->graph->nodes.items;
	struct code_cost cost = { .self = whole->self, .paused = whole->paused };

	cost.self.amount -= whole->paused.off_cpu;
	return report_cost_heading(table->graph->source.recording, &cost, table->measures,
				   table->graph->event, output, err);
}

int report_graph(const struct group_graph *graph, const struct graph_style *graph_style,
		 const struct report_style *style, struct output *output, struct hind_error *err)
{
	bool is_for_people = style->grid == GRID_TABLE, leaves_out = graph->leaves_out;
	struct weight whole = graph->nodes.items->total;
	AUTO(graph_table_free)
	struct graph_table table = { .graph = graph,
				     .layout = is_for_people ? graph_style->layout : LAYOUT_TREE,
				     .is_for_people = is_for_people,
				     .measures = path_source_measures(&graph->source),
				     .grid = { .whole = graph->event ? whole.amount : whole.count,
					       .has_optional_columns = true },
				     .places = calloc(graph->nodes.count, sizeof(*table.places)) };
	if (!table.places)
		return fail_memory(err);

	/* A grid that has no rows needs its columns too. */
	TRY(add_row(&table, 0, *table.places, whole, err));
	table.grid.rows.count = 0;
	for (uint32_t index = 1; index < graph->nodes.count; index++) {
		int status =
			add_node(&table, index, style->min_percent, graph_style->min_percent, err);
		TRY(status);
		leaves_out |= status;
	}
	TRY(grid_sort_by_groups(&table.grid, err));
	TRY(grid_sort(&table.grid, graph->event ? "total_period" : "total_instructions,total_ns",
		      err));
	TRY(grid_nest(&table.grid, graph_style->most_chains, 1, err));

	if (is_for_people)
		TRY(write_heading(&table, output, err));
	TRY(report_grid(&table.grid, style, output, err));
	double most = style->min_percent > graph_style->min_percent ? style->min_percent
								    : graph_style->min_percent;
	return leaves_out ? report_light_paths(most, style, output, err) : 0;
}
