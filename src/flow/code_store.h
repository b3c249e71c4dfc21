/* Owns blocks and runs, for as long as a decoder or a trail refers to them. One thread adds to it.
 */
#ifndef FLOW_CODE_STORE_H
#define FLOW_CODE_STORE_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/vec.h"
#include "flow/block.h"

struct code_store {
	VEC(struct block *) blocks; /* by index; 0 is no block */
	uint32_t run_count;
	bool packs_branches; /* set it before the first run: see flow/packed_branches.h */
	struct arena arena;
	atomic_uint references;
};

/* What gives a pointer gives NULL when out of memory. */

struct code_store *code_store_create(void);
struct code_store *code_store_hold(struct code_store *store);
/* Accepts NULL. */
void code_store_release(struct code_store *store);
/* The bytes that it has allocated. */
size_t code_store_size(const struct code_store *store);

/* All of it is zero but its index. */
struct block *code_store_add_block(struct code_store *store);
/* @taken is the set of its taken branches. */
const struct run *code_store_add_run(struct code_store *store, struct block *const *blocks,
				     unsigned count, unsigned taken);

#endif
