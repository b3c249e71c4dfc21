#include "image/tree_shape.h"

enum { LEFT, RIGHT };

struct shape_node {
	uint64_t key;
	uint32_t parent, children[2];
	bool red;
};

void tree_shape_free(struct tree_shape *shape)
{
	vec_free(&shape->nodes);
	shape->root = 0;
}

static bool side_of(const struct shape_node *nodes, uint32_t node)
{
	return nodes[nodes[node].parent].children[RIGHT] == node;
}

static void attach(struct shape_node *nodes, uint32_t parent, bool side, uint32_t child)
{
	nodes[parent].children[side] = child;
	nodes[child].parent = parent;
}

static void replace(struct tree_shape *shape, uint32_t old, uint32_t new)
{
	struct shape_node *nodes = shape->nodes.items;

	if (old == shape->root) {
		shape->root = new;
		nodes[new].parent = 0;
	} else {
		attach(nodes, nodes[old].parent, side_of(nodes, old), new);
	}
}

/* Rotates @node into its parent's place, and exchanges their colours. */
static void lift(struct tree_shape *shape, uint32_t node)
{
	struct shape_node *nodes = shape->nodes.items;
	uint32_t parent = nodes[node].parent;
	bool side = side_of(nodes, node), red = nodes[node].red;

	replace(shape, parent, node);
	attach(nodes, parent, side, nodes[node].children[!side]);
	attach(nodes, node, !side, parent);
	nodes[node].red = nodes[parent].red;
	nodes[parent].red = red;
}

static void mend_red_pair(struct tree_shape *shape, uint32_t node)
{
	struct shape_node *nodes = shape->nodes.items;

	for (uint32_t parent; nodes[parent = nodes[node].parent].red;) {
		uint32_t above = nodes[parent].parent;
		uint32_t uncle = nodes[above].children[!side_of(nodes, parent)];
		if (!nodes[uncle].red) {
			bool is_inner = side_of(nodes, node) != side_of(nodes, parent);
			if (is_inner)
				lift(shape, node);
			lift(shape, is_inner ? node : parent);
			break;
		}
		nodes[parent].red = nodes[uncle].red = false;
		nodes[above].red = true;
		node = above;
	}
	nodes[shape->root].red = false;
}

uint32_t tree_shape_add(struct tree_shape *shape, uint64_t key)
{
	if (shape->nodes.count >= UINT32_MAX || !vec_extend_to(&shape->nodes, 1) ||
	    !vec_push(&shape->nodes, (struct shape_node){ .key = key, .red = true }))
		return 0;

	struct shape_node *nodes = shape->nodes.items;
	uint32_t node = shape->nodes.count - 1, parent = 0;
	for (uint32_t at = shape->root; at; at = nodes[at].children[key >= nodes[at].key])
		parent = at;
	if (parent)
		attach(nodes, parent, key >= nodes[parent].key, node);
	else
		shape->root = node;
	mend_red_pair(shape, node);
	return node;
}

/* The paths through @node, which may be none, have one black node too few. */
static void mend_short_path(struct tree_shape *shape, uint32_t node, uint32_t parent)
{
	struct shape_node *nodes = shape->nodes.items;

	while (parent && !nodes[node].red) {
		bool far = nodes[parent].children[LEFT] == node;
		if (nodes[nodes[parent].children[far]].red)
			lift(shape, nodes[parent].children[far]);

		uint32_t sibling = nodes[parent].children[far];
		const uint32_t *nephews = nodes[sibling].children;
		if (!nodes[nephews[LEFT]].red && !nodes[nephews[RIGHT]].red) {
			nodes[sibling].red = true;
			node = parent;
			parent = nodes[node].parent;
			continue;
		}
		if (!nodes[nephews[far]].red) {
			sibling = nephews[!far];
			lift(shape, sibling);
		}
		lift(shape, sibling);
		node = nodes[sibling].children[far];
		break;
	}
	nodes[node].red = false;
}

void tree_shape_remove(struct tree_shape *shape, uint32_t node)
{
	struct shape_node *nodes = shape->nodes.items;
	uint32_t leaving = node;

	/* With two children, it is its successor that leaves a place, to take the node's. */
	if (nodes[node].children[LEFT] && nodes[node].children[RIGHT])
		for (leaving = nodes[node].children[RIGHT]; nodes[leaving].children[LEFT];)
			leaving = nodes[leaving].children[LEFT];

	uint32_t child = nodes[leaving].children[!nodes[leaving].children[LEFT]];
	uint32_t parent = nodes[leaving].parent;
	bool was_red = nodes[leaving].red;
	replace(shape, leaving, child);
	if (leaving != node) {
		replace(shape, node, leaving);
		attach(nodes, leaving, LEFT, nodes[node].children[LEFT]);
		attach(nodes, leaving, RIGHT, nodes[node].children[RIGHT]);
		nodes[leaving].red = nodes[node].red;
		parent = parent == node ? leaving : parent;
	}
	if (!was_red)
		mend_short_path(shape, child, parent);
}

bool tree_shape_meets(const struct tree_shape *shape, uint64_t key, uint32_t node)
{
	const struct shape_node *nodes = shape->nodes.items;
	uint32_t at = shape->root;

	while (at && at != node && nodes[at].key != key)
		at = nodes[at].children[key > nodes[at].key];
	return at && at == node;
}
