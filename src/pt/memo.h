/* Remembered runs: the table in a graph that maps a block and some outcomes to a struct memo. */
#ifndef PT_MEMO_H
#define PT_MEMO_H

#include "pt/graph.h"

bool memo_table_create(struct pt_graph *graph);
size_t memo_table_size(const struct pt_graph *graph);

static inline uint32_t memo_key(uint32_t handle, unsigned outcomes)
{
	return handle + outcomes * HANDLE_FACTOR;
}

static inline uint32_t memo_home(uint32_t key, unsigned shift)
{
	return key >> shift;
}

/* Walks the graph if the key is new. The table may move. */
const struct memo *memo_find(struct pt_graph *graph, uint32_t key);

#endif
