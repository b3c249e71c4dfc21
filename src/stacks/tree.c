#include "stacks/tree.h"

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	table_free(&tree->children);
	tree->failed = false;
}

void call_tree_clear(struct call_tree *tree)
{
	tree->nodes.count = 0;
	table_clear(&tree->children);
}

bool call_tree_add_root(struct call_tree *tree)
{
	return vec_push(&tree->nodes, (struct call_node){ 0 });
}

uint32_t call_tree_find_child(struct call_tree *tree, uint32_t parent,
			      const struct function *function)
{
	struct table_entry *entry =
		tree->nodes.count < UINT32_MAX && vec_reserve(&tree->nodes, 1)
			? table_insert(&tree->children, (uintptr_t)function, parent)
			: NULL;
	if (!entry) {
		tree->failed = true;
		return parent;
	}
	if (!entry->number) {
		entry->number = tree->nodes.count;
		tree->nodes.items[tree->nodes.count++] = (struct call_node){ function, parent };
	}
	return tree->nodes.items[parent].recent_child = entry->number;
}

struct ranked {
	uint64_t count;
	uint32_t node;
};

static int by_rising_count(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return a->count != b->count ? compare_u64(a->count, b->count)
				    : compare_u64(b->node, a->node);
}

int call_outline_make(const struct call_tree *tree, struct hind_error *err,
		      struct call_outline *out)
{
	const struct call_node *paths = tree->nodes.items;
	size_t count = tree->nodes.count, shown = 0;
	AUTO_FREE struct ranked *ranks = calloc(count + 1, sizeof(*ranks));
	struct outline_node *nodes = calloc(count + 1, sizeof(*nodes));

	*out = (struct call_outline){ tree, nodes };
	if (!nodes || !ranks || tree->failed)
		return fail_memory(err);

	for (size_t i = count; i-- > 1;) {
		struct outline_node *node = &nodes[i], *parent = &nodes[paths[i].parent];
		weight_add(&node->total, paths[i].self);
		weight_add(&parent->total, node->total);
		/* For now, `depth` says that a child is shown. */
		if (node->total.count || node->total.amount || paths[i].calls || node->depth) {
			ranks[shown++] = (struct ranked){ node->total.count, i };
			parent->depth = 1;
		}
	}
	nodes[CALL_TREE_ROOT].depth = 0;
	for (size_t i = 1; i < count; i++)
		nodes[i].depth = nodes[paths[i].parent].depth + 1;

	qsort(ranks, shown, sizeof(*ranks), by_rising_count);
	for (size_t i = 0; i < shown; i++) {
		struct outline_node *parent = &nodes[paths[ranks[i].node].parent];
		nodes[ranks[i].node].next_sibling = parent->first_child;
		parent->first_child = ranks[i].node;
	}
	return 0;
}

void call_outline_free(struct call_outline *outline)
{
	free(outline->nodes);
	outline->nodes = NULL;
}

uint32_t call_outline_next(const struct call_outline *outline, uint32_t node, bool skip_children)
{
	if (!skip_children && outline->nodes[node].first_child)
		return outline->nodes[node].first_child;
	while (node && !outline->nodes[node].next_sibling)
		node = outline->tree->nodes.items[node].parent;
	return outline->nodes[node].next_sibling;
}

double call_outline_share(const struct call_outline *outline, struct weight weight)
{
	struct weight whole = outline->nodes[CALL_TREE_ROOT].total;
	double count = (double)weight.count / (double)max_u64(whole.count, 1);
	double amount = (double)weight.amount / (double)max_u64(whole.amount, 1);

	return count > amount ? count : amount;
}

/* What call_outline_functions() keeps while it walks. */
struct summing {
	struct table rows;	 /* by function: one more than its row */
	VEC(uint32_t) outermost; /* by row: the latest node that had no such function above it */
	VEC(uint32_t) path;	 /* by depth */
};

static bool add_node(const struct call_outline *outline, uint32_t index, struct summing *summing,
		     function_totals *totals)
{
	const struct call_node *node = &outline->tree->nodes.items[index];
	uint32_t depth = outline->nodes[index].depth;
	struct table_entry *entry = table_insert(&summing->rows, (uintptr_t)node->function, 0);
	if (!entry || !vec_extend_to(&summing->path, depth + 1))
		return false;
	if (!entry->number) {
		if (!vec_push(totals, (struct function_total){ node->function }) ||
		    !vec_push(&summing->outermost, 0))
			return false;
		entry->number = totals->count;
	}

	struct function_total *total = &totals->items[entry->number - 1];
	uint32_t *outermost = &summing->outermost.items[entry->number - 1];
	uint32_t outer_depth = outline->nodes[*outermost].depth;
	summing->path.items[depth] = index;
	total->calls += node->calls;
	weight_add(&total->self, node->self);
	if (!*outermost || outer_depth >= depth || summing->path.items[outer_depth] != *outermost) {
		weight_add(&total->total, outline->nodes[index].total);
		*outermost = index;
	}
	return true;
}

int call_outline_functions(const struct call_outline *outline, struct hind_error *err,
			   function_totals *out)
{
	struct summing summing = { 0 };
	bool fits = true;

	for (uint32_t node = CALL_TREE_ROOT;
	     fits && (node = call_outline_next(outline, node, false));)
		fits = add_node(outline, node, &summing, out);
	table_free(&summing.rows);
	vec_free(&summing.outermost);
	vec_free(&summing.path);
	return fits ? 0 : fail_memory(err);
}
