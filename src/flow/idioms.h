/* Instruction sequences that bend the rules of call and return, told by their bytes. */
#ifndef FLOW_IDIOMS_H
#define FLOW_IDIOMS_H

#include "flow/block.h"

/* What the code at @ip is the second half of. */
enum thunk_exit thunk_exit_at(const struct mapping *mapping, uint64_t ip);
/* Whether the code at @ip is a call to such a second half. */
bool thunk_starts_at(const struct mapping *mapping, uint64_t ip);

/* Whether @block loads the stack pointer as longjmp, an unwinder or a coroutine switch does, and
 * not as an epilogue does. */
bool block_switches_stack(const struct block *block);

/* The address after the first `mov` to CR3 in @block, or 0. */
uint64_t block_after_cr3_write(const struct block *block);

/* False if @mapping has x86 code before @ip, and no call ends there. */
bool call_may_end_at(const struct mapping *mapping, uint64_t ip);

/* Whether the function from @start to @end notes where it was called from, as setjmp does. */
bool code_saves_context(const struct mapping *mapping, uint64_t start, uint64_t end);

#endif
