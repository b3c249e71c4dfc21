/* The x86-64 forms of what flow/idioms.h looks for in a kernel. Each reads only the @size bytes at
 * @code. */
#ifndef ARCH_X86_KERNEL_IDIOMS_H
#define ARCH_X86_KERNEL_IDIOMS_H

#include "arch/instruction.h"

/* These three are about the first instruction. */

/* Whether it is there only to stop speculation, and is never meant to run. */
bool x86_is_trap(const uint8_t *code, size_t size);
/* Whether it is one that a call is patched to while it is switched off. */
bool x86_stands_for_call(const uint8_t *code, size_t size);
/* Whether it stops the processor until something wakes it. */
bool x86_waits(const uint8_t *code, size_t size);

/* The length of what starts a thunk or a function's padding, and has no effect on the code around
 * it: `endbr64`, and the count of the depth of calls. */
size_t x86_thunk_preamble(const uint8_t *code, size_t size);
/* Whether it is a jump through a register, with a trap after it. */
bool x86_only_jumps(const uint8_t *code, size_t size);

#endif
