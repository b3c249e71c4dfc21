/* Remembered runs: the table in a graph that maps a block and some outcomes to a struct memo.
 *
 * A memo never changes once its key is there. A table that is too full is replaced by a larger
 * copy. Each worker helps to make that when it next misses, and moves on to it. What it adds to the
 * old one meanwhile is lost, and only has to be worked out again. */
#ifndef PT_MEMO_H
#define PT_MEMO_H

#include "pt/graph.h"

struct memo_table {
	struct memo *memos;
	/* The bits of a key that are the offset of its first place. The next is in the same cache
	 * line. */
	uint32_t mask;
	atomic_uint references, count;
	atomic_bool is_replaced;
	uint32_t parts_begun, parts_copied; /* to the larger table; under the graph's lock */
};

bool memo_table_create(struct pt_shared_graph *shared);
/* Accepts NULL. */
void memo_table_release(struct memo_table *table);
void memo_table_take_newest(struct pt_graph *graph);
void memo_table_leave(struct pt_graph *graph);

static inline uint32_t memo_key(uint32_t handle, unsigned outcomes)
{
	return handle + outcomes * HANDLE_FACTOR;
}

static inline struct memo *memo_at(const struct memo *memos, uint32_t offset)
{
	return (struct memo *)((uint8_t *)memos + offset);
}

/* Walks the graph if the key is new. The graph may have another table afterwards, and the memo
 * holds until the next call. */
const struct memo *memo_find(struct pt_graph *graph, uint32_t key);

#endif
