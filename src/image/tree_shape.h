/* The shape that a red-black tree of symbols takes. perf keeps its symbols in one, and where two
 * overlap, it gives the one that its search meets first. All zero is an empty tree. */
#ifndef IMAGE_TREE_SHAPE_H
#define IMAGE_TREE_SHAPE_H

#include "base/vec.h"

struct tree_shape {
	VEC(struct shape_node) nodes; /* node 0 stands for none */
	uint32_t root;
};

void tree_shape_free(struct tree_shape *shape);
/* Gives the new node, which comes after those with an equal key, or 0 when out of memory. */
uint32_t tree_shape_add(struct tree_shape *shape, uint64_t key);
void tree_shape_remove(struct tree_shape *shape, uint32_t node);
/* Whether a search for @key meets @node. */
bool tree_shape_meets(const struct tree_shape *shape, uint64_t key, uint32_t node);

#endif
