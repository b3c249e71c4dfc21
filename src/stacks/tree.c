#include "stacks/tree.h"

#include "base/pages.h"
#include "base/sort.h"

void call_tree_drop_index(struct call_tree *tree)
{
	pages_free(tree->children.slots, tree->children.room * sizeof(struct child_slot));
	tree->children = (struct child_index){ 0 };
}

static void put_in_index(struct child_index *index, struct child_slot slot)
{
	size_t at = slot.hash;

	while (index->slots[at & (index->room - 1)].node)
		at++;
	index->slots[at & (index->room - 1)] = slot;
	index->count++;
}

/* A cache line has eight slots, so a long search costs little. */
static bool is_crowded(size_t count, size_t room)
{
	return 8 * count >= 7 * room;
}

/* A dropped one is made from the nodes. */
static bool grow_index(struct call_tree *tree)
{
	const struct child_index *index = &tree->children;
	struct child_index larger = { .room = 64 };

	while (is_crowded(index->room ? index->count : tree->nodes.count, larger.room))
		larger.room *= 2;
	if (!(larger.slots = pages_alloc(larger.room * sizeof(*larger.slots))))
		return false;
	pages_touch(larger.slots, larger.room * sizeof(*larger.slots));
	for (size_t i = 0; i < index->room; i++)
		if (index->slots[i].node)
			put_in_index(&larger, index->slots[i]);
	for (size_t i = 1; !index->room && i < tree->nodes.count; i++)
		put_in_index(&larger,
			     (struct child_slot){ .hash = tree->nodes.items[i].hash, .node = i });
	call_tree_drop_index(tree);
	tree->children = larger;
	return true;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->pause_numbers);
	vec_free(&tree->pauses);
	vec_free(&tree->callees);
	call_tree_drop_index(tree);
	tree->folded_paths = tree->folded_calls = 0;
	tree->failed = tree->folded_early = false;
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

static bool has_room_for_node(struct call_tree *tree)
{
	tree->failed |=
		tree->nodes.count == UINT32_MAX || !vec_reserve(&tree->nodes, 1) ||
		(is_crowded(tree->children.count, tree->children.room) && !grow_index(tree));
	return !tree->failed;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct function *function)
{
	if (UNLIKELY(!has_room_for_node(tree)))
		return parent;

	uint32_t hash = call_path_hash(tree->nodes.items[parent].hash, function);
	struct child_slot *slot = probe(tree, parent, function, hash);
	if (!slot->node) {
		*slot = (struct child_slot){ .hash = hash, .node = tree->nodes.count };
		tree->children.count++;
		tree->nodes.items[tree->nodes.count++] =
			(struct call_node){ .function = function, .parent = parent, .hash = hash };
	}
	return slot->node;
}

uint32_t call_tree_add_function(struct call_tree *tree, struct call_node node, struct weight total)
{
	struct weight callees = { .count = total.count - node.self.count,
				  .amount = total.amount - node.self.amount };

	/* The index is there before the first such node, and so never has it. */
	tree->failed |= !has_room_for_node(tree) ||
			!vec_extend_to(&tree->callees, tree->nodes.count) ||
			!vec_push(&tree->callees, callees);
	if (tree->failed)
		return node.parent;
	tree->nodes.items[tree->nodes.count] = node;
	return tree->nodes.count++;
}

void call_tree_add_pause(struct call_tree *tree, uint32_t node, struct pause_times times)
{
	uint32_t *number = vec_extend_to(&tree->pause_numbers, node + 1ULL)
				   ? &tree->pause_numbers.items[node]
				   : NULL;

	if (number && *number)
		pause_times_add(&tree->pauses.items[*number - 1], times);
	else if (number && vec_push(&tree->pauses, times))
		*number = tree->pauses.count;
	else
		tree->failed = true;
}

/* No such node is there yet, so the index is not needed. */
static void add_time_under(struct call_tree *tree, uint32_t parent, const struct function *function,
			   uint64_t time)
{
	struct call_node node = { .function = function,
				  .parent = parent,
				  .hash = call_path_hash(tree->nodes.items[parent].hash, function),
				  .self = { .amount = time } };

	tree->failed |= time && !vec_push(&tree->nodes, node);
}

const struct function off_cpu_function = { .name = "[off CPU]",
					   .dso = "[hindtrace]",
					   .index = FUNCTION_OFF_CPU };
const struct function recorder_function = { .name = "[recorder]",
					    .dso = "[hindtrace]",
					    .index = FUNCTION_RECORDER };

void call_tree_make_pause_nodes(struct call_tree *tree)
{
	uint64_t recorder_time = 0;

	call_tree_drop_index(tree);
	for (size_t node = 0; node < tree->pause_numbers.count; node++) {
		struct pause_times times = call_tree_paused(tree, node);
		tree->nodes.items[node].self.amount -= times.off_cpu;
		add_time_under(tree, node, &off_cpu_function, times.off_cpu);
		recorder_time += times.recorder;
	}
	add_time_under(tree, CALL_TREE_ROOT, &recorder_function, recorder_time);
	vec_free(&tree->pause_numbers);
	vec_free(&tree->pauses);
}

static void link_to_parent(struct call_outline *outline, uint32_t node)
{
	struct outline_node *parent = &outline->nodes[outline->tree->nodes.items[node].parent];

	outline->nodes[node].next_sibling = parent->first_child;
	parent->first_child = node;
}

int call_outline_make_unsorted(const struct call_tree *tree, struct hind_error *err,
			       struct call_outline *out)
{
	const struct call_node *paths = tree->nodes.items;
	size_t count = tree->nodes.count;
	struct outline_node *nodes = pages_alloc((count + 1) * sizeof(*nodes));

	*out = (struct call_outline){ .tree = tree, .nodes = nodes, .count = count };
	if (!nodes || tree->failed)
		return fail_memory(err);

	pages_touch(nodes, count * sizeof(*nodes));
	for (size_t i = count; i-- > 1;) {
		struct outline_node *node = &nodes[i];
		weight_add(&node->total, paths[i].self);
		weight_add(&nodes[paths[i].parent].total, node->total);
		if (node->total.count || node->total.amount || paths[i].calls ||
		    node->first_child || call_tree_paused(tree, i).recorder) {
			link_to_parent(out, i);
			out->shown++;
		}
	}
	for (size_t i = 1; i < count; i++)
		nodes[i].depth = nodes[paths[i].parent].depth + 1;
	return 0;
}

/* Of equal ones, the earlier comes first. */
static bool sort_children(struct call_outline *outline, uint32_t parent, double least_share,
			  struct keyed *ranks)
{
	struct outline_node *nodes = outline->nodes;
	size_t count = 0;

	for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
		struct weight total = nodes[child].total;
		if (least_share > 0 && call_outline_share(outline, total) < least_share)
			outline->leaves_out = true;
		else
			ranks[count++] = (struct keyed){
				.key = ~(outline->tree->periods_vary ? total.amount : total.count),
				.number = child
			};
	}
	if (!sort_keyed(ranks, count))
		return false;
	nodes[parent].first_child = 0;
	while (count--)
		link_to_parent(outline, ranks[count].number);
	return true;
}

int call_outline_make_above(const struct call_tree *tree, double least_share,
			    struct hind_error *err, struct call_outline *out)
{
	TRY(call_outline_make_unsorted(tree, err, out));
	AUTO_FREE struct keyed *ranks = malloc((tree->nodes.count + 1) * sizeof(*ranks));
	uint32_t node = CALL_TREE_ROOT;

	do {
		if (!ranks || !sort_children(out, node, least_share, ranks))
			return fail_memory(err);
	} while ((node = call_outline_next(out, node, false)));
	return 0;
}

int call_outline_make(const struct call_tree *tree, struct hind_error *err,
		      struct call_outline *out)
{
	return call_outline_make_above(tree, 0, err, out);
}

void call_outline_free(struct call_outline *outline)
{
	pages_free(outline->nodes, (outline->count + 1) * sizeof(*outline->nodes));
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
