#include "system/layout.h"

enum layout_side { BELOW, ABOVE };

/* A node of an AVL tree. */
struct layout {
	const struct layout *child[2];
	const struct mapping *mapping;
	uint32_t era;
	uint32_t height;
};

/* An AVL tree this tall has more nodes than fit in memory. */
enum { TALLEST = 96 };

/* The nodes passed on the way down from the root. */
struct layout_path {
	const struct layout *nodes[TALLEST];
	enum layout_side sides[TALLEST];
	size_t depth;
};

const struct mapping *layout_find(const struct layout *layout, uint64_t address)
{
	while (layout) {
		const struct mapping *mapping = layout->mapping;
		if (mapping_holds(mapping, address))
			return mapping;
		layout = layout->child[address > mapping->start];
	}
	return NULL;
}

const struct mapping *layout_find_in_era(const struct layout *layout, uint64_t address,
					 uint32_t era)
{
	while (layout && !mapping_holds(layout->mapping, address))
		layout = layout->child[address > layout->mapping->start];
	return layout && layout->era == era ? layout->mapping : NULL;
}

const struct mapping *layout_from(const struct layout *layout, uint64_t address)
{
	const struct mapping *lowest = NULL;
	while (layout) {
		bool is_below = layout->mapping->end <= address;
		lowest = is_below ? lowest : layout->mapping;
		layout = layout->child[is_below];
	}
	return lowest;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = layout_find(space->user, address);
	return mapping ? mapping : layout_find(space->kernel, address);
}

void layout_store_free(struct layout_store *store)
{
	arena_free(&store->arena);
	table_free(&store->by_content);
	vec_free(&store->mappings);
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->image == b->image && a->start - a->offset == b->start - b->offset &&
	       a->executable == b->executable && a->patches == b->patches && a->bytes == b->bytes &&
	       a->saved == b->saved;
}

static bool same_mapping(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && same_code(a, b);
}

static const struct mapping *intern(struct layout_store *store, const struct mapping *wanted)
{
	uint64_t place = hash_pair(hash_pair(wanted->start, wanted->end), wanted->offset);
	uint64_t source = hash_pair((uintptr_t)wanted->image | wanted->executable,
				    (uintptr_t)wanted->patches | (uintptr_t)wanted->bytes |
					    (uintptr_t)wanted->saved);

	const struct mapping *known;
	for (; (known = table_pointer(&store->by_content, place, source)); place++) {
		if (same_mapping(known, wanted))
			return known;
	}

	struct mapping *mapping = arena_alloc(&store->arena, sizeof(*mapping));
	struct table_entry *entry = NULL;
	if (mapping && vec_push(&store->mappings, mapping))
		entry = table_insert(&store->by_content, place, source);
	if (!entry) {
		store->failed = true;
		return NULL;
	}
	*mapping = *wanted;
	mapping->index = store->mappings.count - 1;
	entry->pointer = mapping;
	return mapping;
}

static uint32_t height_of(const struct layout *layout)
{
	return layout ? layout->height : 0;
}

/* A node with the mapping of @model, and @near as its child on @side. */
static const struct layout *new_node(struct layout_store *store, const struct layout *model,
				     enum layout_side side, const struct layout *near,
				     const struct layout *far)
{
	struct layout *node = arena_alloc(&store->arena, sizeof(*node));
	if (!node) {
		store->failed = true;
		return NULL;
	}
	node->child[side] = near;
	node->child[!side] = far;
	node->mapping = model->mapping;
	node->era = model->era;
	node->height = max_u64(height_of(near), height_of(far)) + 1;
	return node;
}

/* As new_node(), for children whose heights may differ by two. */
static const struct layout *balanced_node(struct layout_store *store, const struct layout *model,
					  enum layout_side side, const struct layout *near,
					  const struct layout *far)
{
	if (height_of(far) > height_of(near)) {
		const struct layout *taller = far;
		far = near;
		near = taller;
		side = !side;
	}
	if (!near || near->height <= height_of(far) + 1)
		return new_node(store, model, side, near, far);

	const struct layout *outer = near->child[side], *inner = near->child[!side];
	if (!inner || height_of(outer) >= inner->height)
		return new_node(store, near, side, outer, new_node(store, model, side, inner, far));
	return new_node(store, inner, side, new_node(store, near, side, outer, inner->child[side]),
			new_node(store, model, side, inner->child[!side], far));
}

static const struct layout *descend(struct layout_path *path, const struct layout *node,
				    enum layout_side side)
{
	path->nodes[path->depth] = node;
	path->sides[path->depth++] = side;
	return node->child[side];
}

/* The node whose mapping begins at @start, or NULL, and the way to its place. */
static const struct layout *search(const struct layout *node, uint64_t start,
				   struct layout_path *path)
{
	path->depth = 0;
	while (node && node->mapping->start != start)
		node = descend(path, node, start > node->mapping->start);
	return node;
}

/* The root of a tree that has @subtree at the end of @path. */
static const struct layout *copy_path(struct layout_store *store, const struct layout_path *path,
				      const struct layout *subtree)
{
	for (size_t at = path->depth; at--;) {
		const struct layout *node = path->nodes[at];
		enum layout_side side = path->sides[at];
		subtree = balanced_node(store, node, side, subtree, node->child[!side]);
	}
	return store->failed ? NULL : subtree;
}

/* Adds a mapping that overlaps none, except perhaps one with the same start, which goes. */
static const struct layout *put(struct layout_store *store, const struct layout *layout,
				const struct mapping *wanted, uint32_t era)
{
	struct layout model = { .mapping = intern(store, wanted), .era = era };
	if (!model.mapping)
		return NULL;

	struct layout_path path;
	const struct layout *old = search(layout, wanted->start, &path);
	return copy_path(store, &path,
			 new_node(store, &model, BELOW, old ? old->child[BELOW] : NULL,
				  old ? old->child[ABOVE] : NULL));
}

const struct layout *layout_unmap(struct layout_store *store, const struct layout *layout,
				  const struct mapping *mapping)
{
	struct layout_path path;
	const struct layout *node = search(layout, mapping->start, &path);
	if (!node)
		return layout;
	if (!node->child[ABOVE])
		return copy_path(store, &path, node->child[BELOW]);

	/* The next mapping up moves into the node's place. */
	struct layout stand_in = *node;
	const struct layout *next = descend(&path, &stand_in, ABOVE);
	while (next->child[BELOW])
		next = descend(&path, next, BELOW);
	stand_in.mapping = next->mapping;
	stand_in.era = next->era;
	return copy_path(store, &path, next->child[ABOVE]);
}

static const struct layout *any_overlap(const struct layout *node, const struct mapping *range)
{
	while (node && (node->mapping->end <= range->start || node->mapping->start >= range->end))
		node = node->child[range->start > node->mapping->start];
	return node;
}

/* Leaves only the parts of @node's mapping that lie outside @range. */
static const struct layout *cut(struct layout_store *store, const struct layout *layout,
				const struct layout *node, const struct mapping *range)
{
	struct mapping below = *node->mapping, above = *node->mapping;
	below.end = range->start;
	above.offset += range->end - above.start;
	above.start = range->end;

	layout = below.start < below.end ? put(store, layout, &below, node->era)
					 : layout_unmap(store, layout, node->mapping);
	return above.start < above.end ? put(store, layout, &above, node->era) : layout;
}

const struct layout *layout_map(struct layout_store *store, const struct layout *layout,
				const struct mapping *wanted, uint32_t era, bool *replaced_code)
{
	*replaced_code = false;
	for (const struct layout *node; (node = any_overlap(layout, wanted));) {
		const struct mapping *old = node->mapping;
		if (node->era == era && same_mapping(old, wanted))
			return layout;
		if (node->era == era && old->executable && !same_code(old, wanted))
			*replaced_code = true;
		layout = cut(store, layout, node, wanted);
	}
	return put(store, layout, wanted, era);
}
