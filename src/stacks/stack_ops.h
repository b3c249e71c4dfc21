/* What a run means for a stack, worked out once for each run. For one worker. */
#ifndef STACKS_STACK_OPS_H
#define STACKS_STACK_OPS_H

#include "pt/graph.h"
#include "stacks/functions.h"

enum move_kind {
	MOVE_CALL,
	MOVE_RETURN,
	MOVE_JUMP, /* into another function; falling into it too */
	MOVE_INDIRECT_JUMP,
	MOVE_STACK,  /* the stack pointer is loaded from elsewhere, so another stack may follow */
	MOVE_INLINE, /* what follows belongs to other inlined functions */
};

/* An address, and the place that it is in. */
struct spot {
	uint64_t ip;
	const struct mapping *mapping;
	struct place place;
};

static inline bool spot_starts_function(const struct spot *spot)
{
	return spot->ip == spot->place.start && !spot->place.is_part;
}

struct inline_chain {
	size_t count;
	const struct function *functions[]; /* outermost first */
};

struct move {
	uint8_t kind;		 /* enum move_kind */
	uint8_t instructions;	 /* of the run, up to and with its own */
	uint8_t branches;	 /* the same */
	const struct spot *from; /* somewhere in the place that it leaves */
	uint64_t next_ip;	 /* after its instruction */
	union {
		const struct spot *to; /* NULL for wherever the visit leads */
		const struct inline_chain *chain;
	};
};

struct moves {
	const struct spot *entry;
	size_t count;
	struct move items[];
};

/* The caller sets the first three, and leaves the rest zero. */
struct move_cache {
	struct function_set *functions;
	uint64_t kernel_start;
	bool inlined;

	struct pt_graph *graph;
	VEC(const struct moves *) by_run;
	VEC(const struct block_facts *) by_block;
	VEC(struct move) scratch;
	struct table spots;
	struct arena arena;
	bool failed;
};

void move_cache_free(struct move_cache *cache);
void move_cache_forget(struct move_cache *cache);
/* The bytes that forgetting would free. */
size_t move_cache_size(const struct move_cache *cache);
/* Forgets everything if @graph is another one than before. */
void move_cache_use(struct move_cache *cache, struct pt_graph *graph);

/* These never give NULL, but set `failed` when out of memory. What they give lives until the
 * cache forgets. */
const struct spot *move_cache_spot(struct move_cache *cache, const struct mapping *mapping,
				   uint64_t ip);
const struct moves *move_cache_make(struct move_cache *cache, const struct run *run);

static inline const struct moves *move_cache_find(struct move_cache *cache, const struct run *run)
{
	if (LIKELY(run->index < cache->by_run.count && cache->by_run.items[run->index]))
		return cache->by_run.items[run->index];
	return move_cache_make(cache, run);
}

#endif
