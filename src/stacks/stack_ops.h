/* What a run means for a stack, worked out once for each run, and kept in front of it. */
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
	/* A function with a role starts, or `change.idiom` adds or drops frames. */
	STACK_OP_RUNTIME,
	STACK_OP_INLINE, /* what follows belongs to other inlined functions */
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
	bool is_usual_return; /* it has no `to`, or else a `return_offset` */
	/* What the usual calls and returns need of `to`, which saves a cache miss; or 0. */
	union {
		uint32_t callee;       /* the index of its function, if that is an ordinary one */
		int32_t return_offset; /* its address, less `next_ip` */
	};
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

/* The ops lie just before it. */
struct run_ops {
	uint32_t count;
	uint32_t callee; /* as in an op, for a call that leads to the run */
	const struct code_addr *entry;
	uint64_t entry_ip;
};

static inline const struct run_ops *run_ops_of(const struct run *run)
{
	return (const struct run_ops *)run - 1;
}

static inline const struct stack_op *run_ops_end(const struct run_ops *ops)
{
	return (const struct stack_op *)ops;
}

/* For one worker. The caller sets the first three, and leaves the rest zero. */
struct op_cache {
	struct function_set *functions;
	uint64_t kernel_start;
	bool inlined;

	struct code_writer writer;
	VEC(struct stack_op) scratch;
	struct table addrs;
	bool failed;
};

void op_cache_free(struct op_cache *cache);
/* What it gives from now on lives as long as @code. */
void op_cache_use(struct op_cache *cache, struct code_store *code);

/* It never gives NULL, but sets `failed` when out of memory. */
const struct code_addr *op_cache_addr(struct op_cache *cache, const struct mapping *mapping,
				      uint64_t ip);
/* As in struct run_annotator. All who use one store must have the same functions. */
void op_cache_annotate(struct op_cache *cache, const struct run *run, struct text *out);

#endif
