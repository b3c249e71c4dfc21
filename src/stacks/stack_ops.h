/* What a run means for a stack, worked out once for each run. For one worker. */
#ifndef STACKS_STACK_OPS_H
#define STACKS_STACK_OPS_H

#include "base/table.h"
#include "flow/code_store.h"
#include "stacks/functions.h"

enum stack_op_kind {
	STACK_OP_CALL,
	STACK_OP_RETURN,
	STACK_OP_JUMP, /* into another function; falling into it too */
	STACK_OP_INDIRECT_JUMP,
	STACK_OP_GENERATED_JUMP, /* an indirect one that may be a call or a return */
	STACK_OP_FRAME,		 /* the running frame changes: see `change` */
	STACK_OP_RUNTIME, /* a function with a role starts, or `change.idiom` adds or drops frames
			   */
	STACK_OP_INLINE,  /* what follows belongs to other inlined functions */
};

/* An address, and the function's range that it is in. */
struct code_addr {
	uint64_t ip;
	const struct mapping *mapping;
	struct function_range range;
};

static inline bool addr_starts_function(const struct code_addr *addr)
{
	return addr->ip == addr->range.start && !addr->range.is_part;
}

struct inline_chain {
	size_t count;
	const struct function *functions[]; /* outermost first */
};

/* In this order. */
struct frame_change {
	struct height_change height;
	uint8_t loads; /* enum stack_load */
	uint8_t idiom; /* enum runtime_idiom */
};

struct stack_op {
	uint8_t kind;	      /* enum stack_op_kind */
	uint8_t instructions; /* of the run, up to and with its own */
	uint8_t branches;     /* the same */
	union {
		struct {
			const struct code_addr *from; /* somewhere in the range that it leaves */
			uint64_t next_ip;	      /* after its instruction */
		};
		struct frame_change change;
	};
	union {
		const struct code_addr *to; /* NULL for wherever the visit leads */
		const struct inline_chain *chain;
	};
};

struct run_ops {
	const struct code_addr *entry;
	size_t count;
	struct stack_op items[];
};

/* The caller sets the first three, and leaves the rest zero. */
struct op_cache {
	struct function_set *functions;
	uint64_t kernel_start;
	bool inlined;

	struct code_store *code;
	VEC(const struct run_ops *) by_run;
	VEC(const struct block_facts *) by_block;
	VEC(struct stack_op) scratch;
	struct table addrs;
	struct arena arena;
	bool failed;
};

void op_cache_free(struct op_cache *cache);
void op_cache_forget(struct op_cache *cache);
/* The bytes that forgetting would free. */
size_t op_cache_size(const struct op_cache *cache);
/* Forgets everything if @code is another one than before. */
void op_cache_use(struct op_cache *cache, struct code_store *code);

/* These never give NULL, but set `failed` when out of memory. What they give lives until the
 * cache forgets. */
const struct code_addr *op_cache_addr(struct op_cache *cache, const struct mapping *mapping,
				      uint64_t ip);
const struct run_ops *op_cache_make(struct op_cache *cache, const struct run *run);

static inline const struct run_ops *op_cache_find(struct op_cache *cache, const struct run *run)
{
	if (LIKELY(run->index < cache->by_run.count && cache->by_run.items[run->index]))
		return cache->by_run.items[run->index];
	return op_cache_make(cache, run);
}

#endif
