/* A binary heap, least first. Which of two equal entries comes first depends on how a heap moves
 * them. This is the bottom-up kind, which gives the order of perf's queues of trace. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include "base/vec.h"

struct heap_entry {
	uint64_t key, subkey; /* the second decides between equal keys */
	union {
		void *pointer;
		size_t number;
	};
};

/* All zero is an empty one. The least is `items[0]`. */
typedef VEC(struct heap_entry) min_heap;

static inline bool heap_is_less(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->key != b->key ? a->key < b->key : a->subkey < b->subkey;
}

static inline void heap_sift_up(struct heap_entry *entries, size_t hole, struct heap_entry entry)
{
	for (; hole && heap_is_less(&entry, &entries[(hole - 1) / 2]); hole = (hole - 1) / 2)
		entries[hole] = entries[(hole - 1) / 2];
	entries[hole] = entry;
}

/* The caller has reserved room for it. */
static inline void heap_add(min_heap *heap, struct heap_entry entry)
{
	heap_sift_up(heap->items, heap->count++, entry);
}

/* Removes the least. There must be one. */
static inline struct heap_entry heap_take(min_heap *heap)
{
	struct heap_entry *items = heap->items, least = items[0];
	size_t hole = 0, count = heap->count--;

	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && !heap_is_less(&items[child], &items[child + 1]);
		items[hole] = items[child];
	}
	if (hole < heap->count)
		heap_sift_up(items, hole, items[heap->count]);
	return least;
}

/* Gives the least a new @key. That costs little if it stays the least. */
static inline void heap_rekey_least(min_heap *heap, uint64_t key)
{
	struct heap_entry *items = heap->items;

	items[0].key = key;
	for (size_t child = 1; child <= 2 && child < heap->count; child++) {
		if (heap_is_less(&items[child], &items[0])) {
			heap_add(heap, heap_take(heap));
			return;
		}
	}
}

#endif
