/* Call paths, each stored once, with what was spent on them. A node's index names its path. */
#ifndef STACKS_TREE_H
#define STACKS_TREE_H

#include "base/vec.h"
#include "flow/pause_times.h"
#include "stacks/functions.h"

/* What is added up. A trace gives instructions and nanoseconds; samples give their number and
 * their periods. */
struct weight {
	uint64_t count, amount;
};

struct call_node {
	const struct function *function; /* NULL for the root */
	uint32_t parent;		 /* always an earlier node */
	uint32_t hash;			 /* of the whole path */
	uint64_t calls;
	struct weight self;
};

enum { CALL_TREE_ROOT = 0 };

/* Finds a node by its parent and function. Its slots are a third of the size of a struct table's,
 * which matters since it is the largest table of all. All zero is an empty one. */
struct child_index {
	struct child_slot {
		uint32_t hash, node; /* 0 for no node */
	} * slots;
	size_t count, room;
};

/* All zero is an empty tree, which lacks even its root. */
struct call_tree {
	VEC(struct call_node) nodes;
	/* Few nodes have pauses, so these lie beside them. The first is by node, may be short, and
	 * counts from 1. A node's weight includes its time off the processor, and not the
	 * recorder's. */
	VEC(uint32_t) pause_numbers;
	VEC(struct pause_times) pauses;
	/* By node, may be short, and only for the nodes of call_tree_add_function(). */
	VEC(struct weight) callees;
	struct child_index children;
	/* Once lighter paths are folded into their parents: how many, and their calls. */
	uint64_t folded_paths, folded_calls;
	bool folded_early; /* those that stay may lack what was folded before they came again */
	bool periods_vary; /* it has samples whose number says nothing of their share */
	bool failed;	   /* for good, once an allocation has failed */
};

void call_tree_free(struct call_tree *tree);
/* Frees what only adding needs. Adding to it makes that again. */
void call_tree_drop_index(struct call_tree *tree);
/* Adds a node with no parent. The first is CALL_TREE_ROOT. False when out of memory. */
MUST_USE bool call_tree_add_root(struct call_tree *tree);

/* The path that goes on from @parent to @function. It is @parent itself after a failure. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct function *function);

/* A path's hash does not depend on the numbers of nodes, so many can be prefetched at once: first
 * the slot, and a little later the node. */
static inline uint32_t call_path_hash(uint32_t parent_hash, const struct function *function)
{
	uint32_t mixed =
		(parent_hash + (uint32_t)((uintptr_t)function * 0x9e3779b97f4a7c15 >> 32)) *
		0x9e3779b1U;
	return mixed ^ mixed >> 15;
}

static ALWAYS_INLINE void call_tree_prefetch(const struct call_tree *tree, uint32_t slot_hash,
					     uint32_t node_hash)
{
	const struct child_index *index = &tree->children;
	if (!index->room)
		return;
	__builtin_prefetch(&index->slots[slot_hash & (index->room - 1)]);
	__builtin_prefetch(&tree->nodes.items[index->slots[node_hash & (index->room - 1)].node]);
}

/* Where only functions matter: a new node for all that @node's function did somewhere under
 * @node's parent, which is not the root. With its callees, which have such nodes of their own, that
 * was @total. It is that parent after a failure. */
uint32_t call_tree_add_function(struct call_tree *tree, struct call_node node, struct weight total);

/* Leaves the node's weight as it is. It may set `failed`. */
void call_tree_add_pause(struct call_tree *tree, uint32_t node, struct pause_times times);

static inline struct pause_times call_tree_paused(const struct call_tree *tree, size_t node)
{
	uint32_t number = node < tree->pause_numbers.count ? tree->pause_numbers.items[node] : 0;
	return number ? tree->pauses.items[number - 1] : (struct pause_times){ 0 };
}

/* For formats that have only paths and weights. Moves each node's time off the processor to a new
 * child, and all the recorder's time to a new child of the root. It may set `failed`. */
void call_tree_make_pause_nodes(struct call_tree *tree);
/* The functions of those nodes. */
extern const struct function off_cpu_function, recorder_function;

static inline void weight_add(struct weight *sum, struct weight part)
{
	sum->count += part.count;
	sum->amount += part.amount;
}

/* A finished tree, arranged for walking from the top. Nodes on which nothing was spent are left
 * out. A path can be millions deep, so walk it with call_outline_next() and not by recursion. */
struct call_outline {
	const struct call_tree *tree;
	struct outline_node {
		struct weight total;
		uint32_t first_child, next_sibling; /* 0 for none; by falling count, or period */
		uint32_t depth;			    /* 1 for a child of the root */
	} * nodes;
	size_t count;
	size_t shown;	 /* of those, how many had something spent on them */
	bool leaves_out; /* some were under the least share */
};

int call_outline_make(const struct call_tree *tree, struct hind_error *err,
		      struct call_outline *out);
/* The same, without the nodes whose call_outline_share() is under @least_share. */
int call_outline_make_above(const struct call_tree *tree, double least_share,
			    struct hind_error *err, struct call_outline *out);
/* The same as the first, with children in no order. */
int call_outline_make_unsorted(const struct call_tree *tree, struct hind_error *err,
			       struct call_outline *out);
void call_outline_free(struct call_outline *outline);
/* The node after @node, parents before children; 0 at the end. Start from CALL_TREE_ROOT. */
uint32_t call_outline_next(const struct call_outline *outline, uint32_t node, bool skip_children);

/* The larger of @weight's two shares of the @whole, or that of its periods; from 0 to 1. */
static inline double call_tree_share(const struct call_tree *tree, struct weight weight,
				     struct weight whole)
{
	double count = (double)weight.count / (double)max_u64(whole.count, 1);
	double amount = (double)weight.amount / (double)max_u64(whole.amount, 1);

	return count > amount && !tree->periods_vary ? count : amount;
}

static inline double call_outline_share(const struct call_outline *outline, struct weight weight)
{
	return call_tree_share(outline->tree, weight, outline->nodes[CALL_TREE_ROOT].total);
}

#endif
