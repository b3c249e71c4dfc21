/* The x86-64 forms of what flow/idioms.h looks for. Each reads only the @size bytes at @code. */
#ifndef ARCH_X86_IDIOMS_H
#define ARCH_X86_IDIOMS_H

#include "arch/instruction.h"

/* What the first instruction, of *@length bytes, would make of a return that follows it. */
enum thunk_exit x86_thunk_exit(const uint8_t *code, size_t size, size_t *length);
/* If it starts with a call to a few bytes ahead, how far from @code that is. Else 0. */
unsigned x86_short_call_distance(const uint8_t *code, size_t size);

/* Gives enum stack_load, for a block whose @last instruction is of that class. */
unsigned x86_stack_loads(const uint8_t *code, size_t size, enum insn_class last, bool is_generated);
/* Whether it asks the kernel to end a signal handler. */
bool x86_ends_signal(const uint8_t *code, size_t size);

/* Whether it works out its caller's stack pointer and reads its own return address. */
bool x86_reads_context(const uint8_t *code, size_t size);
bool x86_ends_in_jump(const uint8_t *code, size_t size, int32_t *displacement);

/* Whether the instruction of @length bytes at @code is a `mov` to CR3. */
bool x86_writes_cr3(const uint8_t *code, size_t length);

#endif
