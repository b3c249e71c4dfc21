/* The code that the workers have met, decoded once: blocks linked to their successors, and runs of
 * them remembered by the branch outcomes that select them.
 *
 * All workers add to one shared graph, each through a struct pt_graph of its own. Finding what is
 * there already takes no lock, but for a block that is looked up by its address. */
#ifndef PT_GRAPH_H
#define PT_GRAPH_H

#include "base/table.h"
#include "flow/trail.h"

/* Up to 6 branch outcomes, the oldest highest, under a stop bit: a short TNT, shifted. */
enum { NO_OUTCOMES = 1, OUTCOME_BITS = 7, MOST_OUTCOMES = 6 };

/* The tuned path names a block by a handle: its index, already multiplied for hashing. A memo's key
 * is then one addition away, which takes a multiplication out of the chain from memo to memo. */
#define HANDLE_FACTOR 0x9e3779b1U
#define HANDLE_FACTOR_INVERSE 0x0e8b2f51U
_Static_assert(BLOCK_INDEX_BITS + OUTCOME_BITS == 32, "a key holds both");
_Static_assert((uint32_t)(HANDLE_FACTOR *HANDLE_FACTOR_INVERSE) == 1, "handles convert back");

/* 0 for NULL. */
static inline uint32_t block_handle(const struct block *block)
{
	return block ? (block->index << OUTCOME_BITS) * HANDLE_FACTOR : 0;
}

/* How a run ends that used no outcomes. */
enum memo_exit {
	/* It leads to `next`. */
	MEMO_PRELUDE = 1 << OUTCOME_BITS,
	/* It ends in a branch that needs a TIP. */
	MEMO_INDIRECT,
	MEMO_RETURN,
	/* There is no run: the code is in another mapping, and must be looked up at `ip`. */
	MEMO_ELSEWHERE,
	/* There is no run: the plain decoder must go on from here. */
	MEMO_UNUSUAL,
};

enum { MEMO_MOST_CALLS = 3 };

/* What follows from a block and some outcomes. It repeats what decoding needs of its run, so that
 * a step touches one cache line. */
struct memo {
	atomic_uint key; /* 0 in an unused entry; written last */
	uint32_t next;	 /* a handle, as are the return sites */
	union {
		const struct run *run; /* NULL if the graph keeps none */
		uint64_t ip;
	};
	uint32_t return_sites[MEMO_MOST_CALLS]; /* of the calls that it leaves open */
	uint8_t instructions, branches;
	/* An enum memo_exit; or if the run used outcomes, those that are left. It then leads to
	 * `next`, or returns to a caller if that is 0. */
	uint8_t exit;
	int8_t depth_change; /* of the return stack */
};
_Static_assert(sizeof(struct memo) == 32, "two memos a cache line");

/* A recent answer of pt_graph_block(). */
struct target {
	uint64_t ip;
	uint32_t view, handle;
};

/* A recent answer of space_find(), for the page that was asked about. */
struct page_mapping {
	const struct mapping *mapping;
	uint32_t view;
};

enum { TARGET_BITS = 14, PAGE_MAPPING_BITS = 12 };

enum { BLOCK_SHARDS = 64 };

struct pt_shared_graph {
	atomic_uint references;
	struct code_store *code;
	struct trail_wants wants; /* that it was made for */
	uint64_t switch_ip;	  /* no run goes into the block there */

	size_t budget; /* its owner's, in bytes */

	pthread_mutex_t memo_lock;
	pthread_cond_t memos_replaced;
	struct memo_table *memos;
	struct memo_table *larger_memos; /* while they are copied to it */
	atomic_size_t memo_size;	 /* of that table, or of the next if that is near */
	/* Blocks by address. They are split up so that few workers wait. */
	struct block_shard {
		pthread_mutex_t lock;
		struct block_slot {
			uint32_t hash, index; /* 0 for no block */
		} * slots;
		uint32_t count, room;
		struct table others; /* parts of blocks, and runs of one block */
	} shards[BLOCK_SHARDS];
};

/* NULL when out of memory. */
struct pt_shared_graph *pt_shared_graph_create(const struct trail_wants *wants, uint64_t switch_ip);
struct pt_shared_graph *pt_shared_graph_hold(struct pt_shared_graph *shared);
/* Trails keep its blocks and runs alive. Accepts NULL. */
void pt_shared_graph_release(struct pt_shared_graph *shared);
/* Whether its runs are those that @wants needs. */
bool pt_shared_graph_suits(const struct pt_shared_graph *shared, const struct trail_wants *wants);
/* The bytes that it has allocated, or soon will. */
size_t pt_shared_graph_size(const struct pt_shared_graph *shared);

/* What gives an address its meaning. */
struct pt_view {
	uint32_t number; /* in its graph */
	struct space space;
	enum code_mode mode;
	const struct system *common; /* whose common mappings are used; or NULL */
};

struct pt_graph {
	struct pt_shared_graph *shared;
	struct memo_table *memos; /* the shared one, or one that it has replaced */
	uint32_t new_memos;	  /* that it has not counted in that table yet */
	struct memo spare_memo;	  /* for one that finds no place there */

	unsigned worker;
	struct run_annotator annotator;
	struct text annotation;
	struct code_writer writer;
	struct table views;
	bool out_of_memory;
	struct target targets[1 << TARGET_BITS];
	/* Generated code changes the view all the time, and most targets stay as they were. */
	uint32_t target_variants[1 << TARGET_BITS];
	struct page_mapping pages[1 << PAGE_MAPPING_BITS];
};

/* NULL when out of memory. */
struct pt_graph *pt_graph_create(struct pt_shared_graph *shared, unsigned worker,
				 struct run_annotator annotator);
/* Accepts NULL. */
void pt_graph_destroy(struct pt_graph *graph);

/* Whether its memos are too many for the cache. */
bool pt_graph_is_large(const struct pt_graph *graph);

/* What follows sets `out_of_memory` and gives NULL, 0 or an unusual memo if an allocation fails. */

/* Numbers @view, after a change. All of a graph's views have the same `common`. */
void pt_graph_number_view(struct pt_graph *graph, struct pt_view *view);
/* What holds *@ip, which it moves to a common mapping if it can; or NULL. */
const struct mapping *pt_graph_mapping(struct pt_graph *graph, const struct pt_view *view,
				       uint64_t *ip);

/* The block at @ip, or at its place in a common mapping. It may not be decoded yet. */
struct block *pt_graph_block(struct pt_graph *graph, const struct pt_view *view, uint64_t ip);
/* Afterwards, a block with no instructions means that there is no code at its address. */
void pt_graph_decode(struct pt_graph *graph, struct block *block);
/* The instructions of @block that start before @stop, which is inside it. */
struct block *pt_graph_prefix(struct pt_graph *graph, const struct block *block, uint64_t stop);
/* The block after @block, or at its target. One in another mapping has no code: what is mapped
 * there depends on the view, so it has to be looked up by its address. */
struct block *pt_graph_successor(struct pt_graph *graph, struct block *block, bool taken);

/* The run that is only @block. */
const struct run *pt_graph_single_run(struct pt_graph *graph, struct block *block, bool taken);
/* A run of @count blocks. */
const struct run *pt_graph_add_run(struct pt_graph *graph, struct block *const *blocks,
				   unsigned count, unsigned taken);

static inline struct target *pt_graph_target_slot(struct pt_graph *graph, uint64_t ip)
{
	return &graph->targets[(uint32_t)ip * 0x9e3779b1U >> (32 - TARGET_BITS)];
}

/* NULL for 0. */
static inline struct block *pt_graph_block_of(const struct pt_graph *graph, uint32_t handle)
{
	uint32_t index = handle * HANDLE_FACTOR_INVERSE >> OUTCOME_BITS;
	return index ? code_store_block(graph->writer.store, index) : NULL;
}

uint32_t pt_graph_find_handle(struct pt_graph *graph, const struct pt_view *view, uint64_t ip);

/* The handle of pt_graph_block(). */
static inline uint32_t pt_graph_handle(struct pt_graph *graph, const struct pt_view *view,
				       uint64_t ip)
{
	const struct target *target = pt_graph_target_slot(graph, ip);
	if (LIKELY(target->ip == ip && target->view == view->number))
		return target->handle;
	return pt_graph_find_handle(graph, view, ip);
}

#endif
