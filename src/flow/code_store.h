/* Owns blocks and runs, for as long as a decoder or a trail refers to them. Any number of threads
 * add to it at once, and nothing in it ever moves. */
#ifndef FLOW_CODE_STORE_H
#define FLOW_CODE_STORE_H

#include <pthread.h>

#include "base/arena.h"
#include "flow/block.h"

enum { BLOCK_INDEX_BITS = 25, BLOCK_SEGMENT_BITS = 11 };

struct code_store {
	atomic_uint references;
	atomic_uint block_count; /* index 0 is no block */
	atomic_size_t size;	 /* the bytes that have been allocated for it */
	pthread_mutex_t lock;
	struct arena arena;
	_Atomic(struct block *) segments[1 << (BLOCK_INDEX_BITS - BLOCK_SEGMENT_BITS)];
};

/* What gives a pointer gives NULL when out of memory. */

struct code_store *code_store_create(void);
struct code_store *code_store_hold(struct code_store *store);
/* Accepts NULL. */
void code_store_release(struct code_store *store);

/* All of it is zero but its index. */
struct block *code_store_add_block(struct code_store *store);

static inline struct block *code_store_block(const struct code_store *store, uint32_t index)
{
	return store->segments[index >> BLOCK_SEGMENT_BITS] + index % (1 << BLOCK_SEGMENT_BITS);
}

/* One thread's memory in a store, which needs no lock. All zero is one that has no store. */
struct code_writer {
	struct code_store *store;
	struct arena arena;
};

/* Leaves what it has written to its store, and holds @store instead, which may be NULL. */
void code_writer_switch(struct code_writer *writer, struct code_store *store);
/* As arena_alloc(). It lives as long as the store. */
void *code_writer_alloc(struct code_writer *writer, size_t size);

/* Works out once what the reader of trails needs of each run. That then lies just in front of the
 * run, so that one cache miss fetches both. */
struct run_annotator {
	/* Called on @worker's thread. It appends a multiple of 8 bytes to @out, or
	 * sets `failed`. */
	void (*annotate)(void *context, unsigned worker, struct code_store *store,
			 const struct run *run, struct text *out);
	void *context;
	bool replaces_blocks; /* a run of several blocks then has none: its `count` is 0 */
};

/* Room for a run that is being made. */
union run_draft {
	struct run run;
	uint8_t bytes[sizeof(struct run) + RUN_MOST_BLOCKS * sizeof(struct block *)];
};

/* @taken is the set of its taken branches. */
void run_draft_fill(union run_draft *draft, struct block *const *blocks, unsigned count,
		    unsigned taken);
const struct run *code_writer_add_run(struct code_writer *writer, const struct run *draft,
				      const struct text *annotation);

#endif
