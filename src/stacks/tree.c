#include "stacks/tree.h"

#include "base/pages.h"
#include "base/sort.h"
#include "base/table.h"

void child_index_free(struct child_index *index)
{
	pages_free(index->slots, index->room * sizeof(*index->slots));
	*index = (struct child_index){ 0 };
}

static bool child_index_grow(struct child_index *index, size_t nodes)
{
	struct child_index larger = { .room = max_u64(index->room, 64) };

	while (larger.room <= 2 * nodes)
		larger.room *= 2;
	if (!(larger.slots = pages_alloc(larger.room * sizeof(*larger.slots))))
		return false;
	for (size_t i = 0; i < index->room; i++) {
		size_t at = index->slots[i].hash;
		if (!index->slots[i].node)
			continue;
		while (larger.slots[at & (larger.room - 1)].node)
			at++;
		larger.slots[at & (larger.room - 1)] = index->slots[i];
	}
	child_index_free(index);
	*index = larger;
	return true;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->paused);
	child_index_free(&tree->children);
	tree->failed = false;
}

void call_tree_clear(struct call_tree *tree)
{
	tree->nodes.count = tree->paused.count = 0;
	if (tree->children.room)
		memset(tree->children.slots, 0, tree->children.room * sizeof(struct child_slot));
}

bool call_tree_add_root(struct call_tree *tree)
{
	return vec_push(&tree->nodes, (struct call_node){ 0 });
}

/* The child's slot, or the empty one where it belongs. The index has room. */
static ALWAYS_INLINE struct child_slot *probe(const struct call_tree *tree, uint32_t parent,
					      const struct function *function, uint32_t hash)
{
	const struct call_node *nodes = tree->nodes.items;

	for (size_t at = hash;; at++) {
		struct child_slot *slot = &tree->children.slots[at & (tree->children.room - 1)];
		if (!slot->node || (slot->hash == hash && nodes[slot->node].function == function &&
				    nodes[slot->node].parent == parent))
			return slot;
	}
}

static NEVER_INLINE uint32_t add_child(struct call_tree *tree, uint32_t parent,
				       const struct function *function, uint32_t hash)
{
	size_t count = tree->nodes.count;
	if (count == UINT32_MAX || !vec_reserve(&tree->nodes, 1) ||
	    (2 * count >= tree->children.room && !child_index_grow(&tree->children, count))) {
		tree->failed = true;
		return parent;
	}
	*probe(tree, parent, function, hash) = (struct child_slot){ .hash = hash, .node = count };
	tree->nodes.items[tree->nodes.count++] =
		(struct call_node){ .function = function, .parent = parent };
	return count;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct function *function)
{
	uint32_t hash = hash_pair((uintptr_t)function, parent);
	uint32_t node = tree->children.room ? probe(tree, parent, function, hash)->node : 0;

	return node ? node : add_child(tree, parent, function, hash);
}

void call_tree_add_pause(struct call_tree *tree, uint32_t node, struct pause_times times)
{
	if (vec_extend_to(&tree->paused, node + 1ULL))
		pause_times_add(&tree->paused.items[node], times);
	else
		tree->failed = true;
}

static void add_time_under(struct call_tree *tree, uint32_t parent, const struct function *function,
			   uint64_t time)
{
	if (!time)
		return;
	uint32_t child = call_tree_child(tree, parent, function);
	tree->nodes.items[child].self.amount += time;
}

void call_tree_make_pause_nodes(struct call_tree *tree)
{
	static const struct function off_cpu = { .name = "[off CPU]", .dso = "[hindtrace]" };
	static const struct function recorder = { .name = "[recorder]", .dso = "[hindtrace]" };

	for (size_t node = 0; node < tree->paused.count; node++) {
		struct pause_times times = tree->paused.items[node];
		tree->nodes.items[node].self.amount -= times.off_cpu;
		add_time_under(tree, node, &off_cpu, times.off_cpu);
		add_time_under(tree, CALL_TREE_ROOT, &recorder, times.recorder);
	}
	vec_free(&tree->paused);
}

int call_outline_make(const struct call_tree *tree, struct hind_error *err,
		      struct call_outline *out)
{
	const struct call_node *paths = tree->nodes.items;
	size_t count = tree->nodes.count, shown = 0;
	AUTO_FREE struct keyed *ranks = calloc(count + 1, sizeof(*ranks));
	struct outline_node *nodes = calloc(count + 1, sizeof(*nodes));

	*out = (struct call_outline){ .tree = tree, .nodes = nodes };
	if (!nodes || !ranks || tree->failed)
		return fail_memory(err);

	for (size_t i = count; i-- > 1;) {
		struct outline_node *node = &nodes[i], *parent = &nodes[paths[i].parent];
		weight_add(&node->total, paths[i].self);
		weight_add(&parent->total, node->total);
		/* For now, `depth` says that a child is shown. */
		if (node->total.count || node->total.amount || paths[i].calls || node->depth ||
		    call_tree_paused(tree, i).recorder) {
			uint64_t key = tree->periods_vary ? node->total.amount : node->total.count;
			ranks[shown++] = (struct keyed){ .key = key, .number = i };
			parent->depth = 1;
		}
	}
	nodes[CALL_TREE_ROOT].depth = 0;
	for (size_t i = 1; i < count; i++)
		nodes[i].depth = nodes[paths[i].parent].depth + 1;

	if (!sort_keyed(ranks, shown))
		return fail_memory(err);
	for (size_t i = 0; i < shown; i++) {
		struct outline_node *parent = &nodes[paths[ranks[i].number].parent];
		nodes[ranks[i].number].next_sibling = parent->first_child;
		parent->first_child = ranks[i].number;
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

	return count > amount && !outline->tree->periods_vary ? count : amount;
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
		if (!vec_push(totals, (struct function_total){ .function = node->function }) ||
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
	pause_times_add(&total->paused, call_tree_paused(outline->tree, index));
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
