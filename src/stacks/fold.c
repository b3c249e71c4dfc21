#include "stacks/fold.h"

/* The top bits of a float, which tell apart shares that differ by 1%. */
enum { RANK_SHIFT = 16, RANK_COUNT = 1 << (31 - RANK_SHIFT) };

static uint16_t rank_of(float share)
{
	return load_u32(&share) >> RANK_SHIFT;
}

/* A parent is as heavy as its child and comes earlier, so it is marked if the child is. */
bool call_tree_keep_heaviest(const struct call_tree *tree, const uint64_t *costs, uint64_t budget,
			     uint32_t *kept)
{
	const struct call_node *nodes = tree->nodes.items;
	size_t count = tree->nodes.count;
	AUTO_FREE struct weight *totals = calloc(count, sizeof(*totals));
	AUTO_FREE uint16_t *ranks = calloc(count, sizeof(*ranks));
	AUTO_FREE uint64_t *cost_of_rank = calloc(RANK_COUNT, sizeof(*cost_of_rank));
	if (!totals || !ranks || !cost_of_rank)
		return false;

	for (size_t i = count; i-- > 1;) {
		weight_add(&totals[i], nodes[i].self);
		weight_add(&totals[nodes[i].parent], totals[i]);
	}
	for (size_t i = 1; i < count; i++) {
		ranks[i] = rank_of((float)call_tree_share(tree, totals[i], totals[CALL_TREE_ROOT]));
		cost_of_rank[ranks[i]] += costs ? costs[i] : 1;
	}

	unsigned least = RANK_COUNT - 1;
	for (; least && cost_of_rank[least] <= budget; least--)
		budget -= cost_of_rank[least];
	for (size_t i = 1; i < count; i++) {
		uint64_t cost = costs ? costs[i] : 1;
		kept[i] |= ranks[i] > least || (ranks[i] == least && cost <= budget);
		if (ranks[i] == least)
			budget -= min_u64(cost, budget);
	}
	return true;
}

void call_tree_keep_parents(const struct call_tree *tree, uint32_t *kept)
{
	for (size_t i = tree->nodes.count; i-- > 1;) {
		uint32_t parent = tree->nodes.items[i].parent;
		kept[i] |= parent == CALL_TREE_ROOT;
		kept[parent] |= kept[i];
	}
}

void call_tree_fold(struct call_tree *tree, uint32_t *kept)
{
	struct call_node *nodes = tree->nodes.items;
	struct call_tree old = { .pause_numbers = tree->pause_numbers, .pauses = tree->pauses };
	size_t count = 1;

	memset(&tree->pause_numbers, 0, sizeof(tree->pause_numbers));
	memset(&tree->pauses, 0, sizeof(tree->pauses));
	kept[CALL_TREE_ROOT] = CALL_TREE_ROOT;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		struct call_node node = nodes[i];
		struct pause_times paused = call_tree_paused(&old, i);
		node.parent = kept[node.parent];

		if (kept[i]) {
			kept[i] = count;
			nodes[count++] = node;
		} else {
			kept[i] = node.parent;
			weight_add(&nodes[node.parent].self, node.self);
			tree->folded_calls += node.calls;
			tree->folded_paths += node.calls || node.self.count || node.self.amount ||
					      pause_times_sum(paused);
		}
		if (pause_times_sum(paused))
			call_tree_add_pause(tree, kept[i], paused);
	}
	tree->nodes.count = count;
	call_tree_free(&old);
	tree->callees.count = 0;
	call_tree_drop_index(tree);
}
