/* Where the runtime's parts lie in a program's addresses, and the fields of a thread's state that
 * machine code reaches through %gs. Assembly includes this file too.
 *
 * All lies around one base, which the recorder picks far from where the kernel puts mappings, so
 * that the program's own addresses are those of a native run. Only what is in use is mapped. */
#ifndef TRANSLATE_RUNTIME_LAYOUT_H
#define TRANSLATE_RUNTIME_LAYOUT_H

/* Above the base, where each part is within reach of a 32-bit displacement from all the others.
 * The runtime's own code is at the base. */
#define PROCESS_OFFSET 0x40000
#define CHANNEL_OFFSET 0x100000
#define TARGETS_OFFSET 0x200000
#define LITERALS_OFFSET 0x1000000
#define EXITS_OFFSET 0x4000000
#define STUBS_OFFSET 0x10000000
#define CODE_OFFSET 0x20000000
#define SIZE_ABOVE_BASE 0x30000000

/* Below it: the threads' stacks and states, then tables that only C reads, then the slots. */
#define THREAD_BLOCK_SIZE 0x20000
#define TABLES_BELOW_BASE 0x100000000
#define TABLE_SPACING 0x10000000
#define SIZE_BELOW_BASE 0x900000000

/* In struct runtime_thread. The registers come first, in the order of their numbers. */
#define THREAD_REGISTER(number) (8 * (number))
#define THREAD_IP 128
#define THREAD_FLAGS 136
#define THREAD_LOG 144
#define THREAD_NEXT_STAMP 152
#define THREAD_LOG_LIMIT 160
#define THREAD_EXIT 168
#define THREAD_VERSION 172
#define THREAD_SELF 176
#define THREAD_DESTINATION 184
#define THREAD_TARGET 192
#define THREAD_CALLER_STACK 200
#define THREAD_SIGNAL_FRAME 208
#define THREAD_SLOT 216
#define THREAD_POSITION_BIAS 224
#define THREAD_STAMP_FLAGS 232
#define THREAD_TABLE_BIAS 240

/* In struct cache_exit. */
#define EXIT_IP 0
#define EXIT_SITE 8
#define EXIT_SIZE_BITS 4
/* In place of an exit's number, for an indirect branch: it has found no translation of its target,
 * or it was about to take a stamp. */
#define MISSING_TARGET 0xffffffff
#define STAMP_AT_TARGET 0xfffffffe

/* The table for indirect branches has an entry for each value of a target's low 16 bits. */
#define TARGET_BUCKETS 0x10000

#endif
