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
	size_t room;
};

void child_index_free(struct child_index *index);

/* All zero is an empty tree, which lacks even its root. */
struct call_tree {
	VEC(struct call_node) nodes;
	/* By node, and may be short: beside the nodes, since most trees have none. A node's weight
	 * includes its time off the processor, and not the recorder's. */
	VEC(struct pause_times) paused;
	struct child_index children;
	bool periods_vary; /* it has samples whose number says nothing of their share */
	bool failed;	   /* for good, once an allocation has failed */
};

void call_tree_free(struct call_tree *tree);
/* Leaves no node, and keeps the memory. */
void call_tree_clear(struct call_tree *tree);
/* Adds a node with no parent. The first is CALL_TREE_ROOT. False when out of memory. */
MUST_USE bool call_tree_add_root(struct call_tree *tree);

/* The path that goes on from @parent to @function. It is @parent itself after a failure. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct function *function);

/* Leaves the node's weight as it is. It may set `failed`. */
void call_tree_add_pause(struct call_tree *tree, uint32_t node, struct pause_times times);

static inline struct pause_times call_tree_paused(const struct call_tree *tree, size_t node)
{
	return node < tree->paused.count ? tree->paused.items[node] : (struct pause_times){ 0 };
}

/* For formats that have only paths and weights. Moves each node's time off the processor to a new
 * child, and all the recorder's time to a new child of the root. It may set `failed`. */
void call_tree_make_pause_nodes(struct call_tree *tree);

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
};

int call_outline_make(const struct call_tree *tree, struct hind_error *err,
		      struct call_outline *out);
void call_outline_free(struct call_outline *outline);
/* The node after @node, parents before children; 0 at the end. Start from CALL_TREE_ROOT. */
uint32_t call_outline_next(const struct call_outline *outline, uint32_t node, bool skip_children);

/* The larger of @weight's two shares of the whole, or that of its periods; from 0 to 1. */
double call_outline_share(const struct call_outline *outline, struct weight weight);

struct function_total {
	const struct function *function;
	uint64_t calls;
	struct weight self;
	struct weight total;	   /* with its callees; recursion is counted once */
	struct pause_times paused; /* in its own code, as in struct call_tree */
};

typedef VEC(struct function_total) function_totals;

/* In the order in which a walk first meets them. */
int call_outline_functions(const struct call_outline *outline, struct hind_error *err,
			   function_totals *out);

#endif
