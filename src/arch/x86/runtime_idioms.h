/* How the runtimes of OCaml, HotSpot and V8 handle frames, told one instruction at a time, since an
 * interrupt can split any block. Each reads only the @size bytes at @code, which may go on past the
 * instruction. */
#ifndef ARCH_X86_RUNTIME_IDIOMS_H
#define ARCH_X86_RUNTIME_IDIOMS_H

#include "arch/instruction.h"

/* A quick test for a block of a file's code: false if x86_runtime_idiom() would find nothing. */
bool x86_may_have_runtime_idiom(const uint8_t *code, size_t size);
enum runtime_idiom x86_runtime_idiom(const uint8_t *code, size_t size, bool is_generated);

/* For an instruction that is no call and no return. */
struct height_change x86_height_change(const uint8_t *code, size_t size);
/* Whether it is a jump through a table, as a switch statement or an interpreter makes. */
bool x86_jumps_through_table(const uint8_t *code, size_t size);
/* Whether it is a call over the jump that follows it, which only leaves its address on
 * the stack. */
bool x86_calls_over_jump(const uint8_t *code, size_t size);

#endif
