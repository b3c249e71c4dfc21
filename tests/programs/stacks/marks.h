/* A mark is a function of one instruction, so the count on a folded line is its number of calls.
 * Each program lists the paths to its marks in "expect" comments, from main or from a root. */
#ifndef MARKS_H
#define MARKS_H

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE
#endif

#define MARK(name)                                                                 \
	__asm__(".text\n.globl " #name "\n.type " #name ",@function\n" #name ":\n" \
		".cfi_startproc\nret\n.cfi_endproc\n.size " #name ",1");           \
	C_LINKAGE void name(void)

#define FRAME __attribute__((noinline))
/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

#endif
