/* Decoded code: blocks, and runs of blocks that were executed one after the other. Neither changes
 * once it is in a trail, so any thread may read them. */
#ifndef FLOW_BLOCK_H
#define FLOW_BLOCK_H

#include <stdatomic.h>

#include "arch/instruction.h"
#include "system/system.h"

/* The bits of perf's sample flags. */
enum branch_flag {
	BRANCH_TAKEN = 1 << 0,
	BRANCH_CALL = 1 << 1,
	BRANCH_RETURN = 1 << 2,
	BRANCH_CONDITIONAL = 1 << 3,
	BRANCH_SYSCALL = 1 << 4,
	BRANCH_ASYNC = 1 << 5,
	BRANCH_INTERRUPT = 1 << 6,
	BRANCH_TX_ABORT = 1 << 7,
	BRANCH_TRACE_BEGIN = 1 << 8,
	BRANCH_TRACE_END = 1 << 9,
	BRANCH_IN_TX = 1 << 10,
	BRANCH_VM_ENTRY = 1 << 11,
	BRANCH_VM_EXIT = 1 << 12,
	BRANCH_INTERRUPTS_OFF = 1 << 13,
	BRANCH_INTERRUPTS_TOGGLED = 1 << 14,
};

/* The flags of an instruction of this enum insn_class; 0 if it is no branch. */
uint16_t branch_flags_of(uint8_t class);

/* Straight-line code, of which only the last instruction may be a branch. */
struct block {
	uint64_t ip;
	const struct mapping *mapping;
	_Atomic(struct block *) successors[2]; /* the decoder's own: after it, and its target */
	_Atomic(const void *) annotation;      /* the annotator's own: see flow/code_store.h */
	uint32_t index;			       /* small, and unique in its store */
	int32_t displacement;
	uint16_t size;
	uint8_t instructions;
	uint8_t last_length;
	uint8_t class; /* enum insn_class of the last instruction */
	uint8_t mode;  /* enum code_mode */
	atomic_bool decoded;
	bool emulates_ptwrite; /* the 64 conditional branches after its jump spell a value */
};

static inline uint64_t block_end(const struct block *block)
{
	return block->ip + block->size;
}

static inline uint64_t block_last_ip(const struct block *block)
{
	return block_end(block) - block->last_length;
}

/* The block's `size` bytes of code. */
const uint8_t *block_code(const struct block *block);
/* Fills @lengths with the length of each of its instructions. */
void block_lengths(const struct block *block, uint8_t lengths[UINT8_MAX]);

static inline uint64_t block_target(const struct block *block)
{
	uint64_t target = block_end(block) + (int64_t)block->displacement;
	return block->mode == CODE_MODE_64 ? target : (uint32_t)target;
}

/* A call to the very next instruction only fetches the IP. The processor keeps no return address
 * for it, so pushing one would skew every later return. */
static inline bool block_pushes_return(const struct block *block)
{
	return block->class == INSN_INDIRECT_CALL ||
	       (block->class == INSN_CALL && block->displacement);
}

enum { RUN_MOST_BLOCKS = 16 };

struct run {
	uint16_t taken; /* bit N: blocks[N] ends in a branch that was taken */
	uint8_t count;
	uint8_t timed_block;	    /* see struct run_visit */
	uint8_t timed_instructions; /* up to the end of that block */
	uint8_t instructions;
	uint8_t branches; /* bits in `taken` */
	const struct block *blocks[];
};

static inline const struct block *run_first_block(const struct run *run)
{
	return run->blocks[0];
}

static inline const struct block *run_last_block(const struct run *run)
{
	return run->blocks[run->count - 1];
}

/* A set of a run's taken branches has a bit for each block that ends in one. */

static inline unsigned run_branches(const struct run *run)
{
	return run->taken;
}

/* Those of blocks [@from, @to). */
static inline unsigned run_branches_in(const struct run *run, unsigned from, unsigned to)
{
	return run->taken & ((1U << to) - (1U << from));
}

/* That of block @index, or none. */
static inline unsigned run_branch_at(const struct run *run, unsigned index)
{
	return run->taken & 1U << index;
}

static inline unsigned run_branches_before_timing(const struct run *run)
{
	return run_branches_in(run, 0, run->timed_block);
}

/* The block that follows block @index, or NULL if that ends the run. */
static inline const struct block *run_block_after(const struct run *run, unsigned index)
{
	return index + 1 < run->count ? run->blocks[index + 1] : NULL;
}

struct run_branch {
	const struct block *block; /* that ends in it */
	unsigned index;		   /* of that block */
	unsigned left;		   /* the set of those that follow */
};

static ALWAYS_INLINE bool run_next_branch(const struct run *run, struct run_branch *branch)
{
	if (!branch->left)
		return false;
	branch->index = __builtin_ctz(branch->left);
	branch->block = run->blocks[branch->index];
	branch->left &= branch->left - 1;
	return true;
}

/* Sets @branch, a struct run_branch, to each of the @set in order. */
#define for_each_branch(branch, run, set)                                      \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */ \
	for (struct run_branch branch = { .left = (set) }; run_next_branch(run, &(branch));)

#endif
