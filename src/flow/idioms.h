/* Instruction sequences that bend the rules of call and return, told by their bytes. */
#ifndef FLOW_IDIOMS_H
#define FLOW_IDIOMS_H

#include "flow/block.h"

/* What the code at @ip is the second half of. Its return may be in a return thunk. */
enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip);
/* The same for a call at @ip to such a second half. */
enum thunk_exit thunk_starts_at(const struct mapping *mapping, uint64_t ip);

/* These six are for a kernel's code. */

/* Whether @ip is at the `lea` by which a return thunk drops its own call, or at the return after
 * it. */
bool code_ends_return_thunk(const struct mapping *mapping, uint64_t ip);
/* Whether the code at @ip is a thunk that consists of one indirect jump. */
bool code_only_jumps(const struct mapping *mapping, uint64_t ip);
/* Whether the code from @ip on only counts a call, before it falls into the function at @end. */
bool code_is_padding(const struct mapping *mapping, uint64_t ip, uint64_t end);
/* Whether no call that ends at @ip is meant to return. */
bool code_is_trap(const struct mapping *mapping, uint64_t ip);
/* Where a call at @ip would return to, or 0 if the code there is not patched to or from one. */
uint64_t end_of_patched_call(const struct mapping *mapping, uint64_t ip);
/* Which instruction of @block stops the processor until it is woken, or -1. */
int block_wait_index(const struct block *block);

/* Gives enum stack_load. A switch is what longjmp, an unwinder or a coroutine does, and no
 * epilogue. */
unsigned block_stack_loads(const struct block *block, bool is_generated);

/* What the instructions of a block mean to the frame that they run in. */
struct frame_effects {
	struct height_change height; /* only in generated code */
	uint8_t count;
	struct {
		uint8_t idiom;		     /* enum runtime_idiom */
		struct height_change height; /* since the last; `height` above is the rest */
	} idioms[8];
};

void block_frame_effects(const struct block *block, bool is_generated, struct frame_effects *out);
/* These two are about the last instruction of a block of generated code. */
bool block_jumps_through_table(const struct block *block);
bool block_calls_over_jump(const struct block *block);

/* Whether the code at @ip is what a signal handler returns to. */
bool code_ends_signal(const struct mapping *mapping, uint64_t ip);

/* Whether @ip follows a system call that makes a thread or a process. */
bool code_follows_clone(const struct mapping *mapping, uint64_t ip);

/* The address after the first `mov` to CR3 in @block, or 0. */
uint64_t block_after_cr3_write(const struct block *block);

/* False if @mapping has x86 code before @ip, and no call ends there. */
bool call_may_end_at(const struct mapping *mapping, uint64_t ip);

/* Whether the function from @start to @end notes where it was called from, as setjmp does. */
bool code_saves_context(const struct mapping *mapping, uint64_t start, uint64_t end);

#endif
