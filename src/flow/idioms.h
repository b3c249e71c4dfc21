/* Instruction sequences that bend the rules of call and return, told by their bytes. */
#ifndef FLOW_IDIOMS_H
#define FLOW_IDIOMS_H

#include "flow/block.h"

/* What the code at @ip is the second half of. */
enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip);
/* Whether the code at @ip is a call to such a second half. */
bool thunk_starts_at(const struct mapping *mapping, uint64_t ip);

/* Gives enum stack_load. A switch is what longjmp, an unwinder or a coroutine does, and no
 * epilogue.
 */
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

/* The address after the first `mov` to CR3 in @block, or 0. */
uint64_t block_after_cr3_write(const struct block *block);

/* False if @mapping has x86 code before @ip, and no call ends there. */
bool call_may_end_at(const struct mapping *mapping, uint64_t ip);

/* Whether the function from @start to @end notes where it was called from, as setjmp does. */
bool code_saves_context(const struct mapping *mapping, uint64_t start, uint64_t end);

#endif
