#include "stacks/function_totals.h"

/* What a walk keeps. */
struct summing {
	function_totals *by_index;
	VEC(uint32_t)
	outermost;	    /* by function: the latest node that had no such function above it */
	VEC(uint32_t) path; /* by depth */
	uint32_t last_kept; /* the function that the nodes being folded go to */
};

static void add_own(struct function_total *total, struct weight self, struct pause_times paused)
{
	weight_add(&total->self, self);
	pause_times_add(&total->paused, paused);
}

static bool add_node(const struct call_outline *outline, uint32_t index, const uint32_t *kept,
		     struct summing *summing)
{
	const struct call_tree *tree = outline->tree;
	const struct call_node *node = &tree->nodes.items[index];
	uint32_t depth = outline->nodes[index].depth, function = node->function->index;
	if (!vec_extend_to(summing->by_index, function + 1ULL) ||
	    !vec_extend_to(&summing->outermost, function + 1ULL) ||
	    !vec_extend_to(&summing->path, depth + 1ULL))
		return false;

	struct function_total *total = &summing->by_index->items[function];
	uint32_t *outermost = &summing->outermost.items[function];
	uint32_t outer_depth = outline->nodes[*outermost].depth;
	bool is_outermost = !*outermost || outer_depth >= depth ||
			    summing->path.items[outer_depth] != *outermost;
	summing->path.items[depth] = index;
	total->function = node->function;
	*outermost = is_outermost ? index : *outermost;
	if (kept && kept[index])
		return true;

	struct pause_times paused = call_tree_paused(tree, index);
	total->calls += node->calls;
	add_own(total, node->self, paused);
	if (is_outermost)
		weight_add(&total->total, outline->nodes[index].total);
	if (is_outermost && index < tree->callees.count)
		weight_add(&total->total, tree->callees.items[index]);
	if (!kept)
		return true;

	if (kept[node->parent])
		summing->last_kept = tree->nodes.items[node->parent].function->index;
	add_own(&summing->by_index->items[summing->last_kept],
		(struct weight){ .count = -node->self.count, .amount = -node->self.amount },
		(struct pause_times){ .recorder = -paused.recorder, .off_cpu = -paused.off_cpu });
	return true;
}

int function_totals_add_folded(function_totals *by_index, const struct call_outline *outline,
			       const uint32_t *kept, struct hind_error *err)
{
	struct summing summing = { .by_index = by_index };
	bool fits = true;

	for (uint32_t node = CALL_TREE_ROOT;
	     fits && (node = call_outline_next(outline, node, false));)
		fits = add_node(outline, node, kept, &summing);
	vec_free(&summing.outermost);
	vec_free(&summing.path);
	return fits ? 0 : fail_memory(err);
}

static int by_function(const void *left, const void *right)
{
	return function_compare(((const struct function_total *)left)->function,
				((const struct function_total *)right)->function);
}

int function_totals_of_outline(const struct call_outline *outline, const function_totals *folded,
			       struct hind_error *err, function_totals *out)
{
	size_t count = 0;

	out->count = 0;
	for (size_t i = 0; folded && i < folded->count; i++)
		if (!vec_push(out, folded->items[i]))
			return fail_memory(err);
	TRY(function_totals_add_folded(out, outline, NULL, err));

	vec_for_each(total, out)
		if (total->function)
			out->items[count++] = *total;
	out->count = count;
	vec_sort(out, by_function);
	return 0;
}

int function_totals_list(const struct call_tree *tree, const function_totals *folded,
			 struct hind_error *err, function_totals *out)
{
	AUTO(call_outline_free) struct call_outline outline = { 0 };

	TRY(call_outline_make_unsorted(tree, err, &outline));
	return function_totals_of_outline(&outline, folded, err, out);
}
