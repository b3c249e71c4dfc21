/* The program of crowd.c: functions that are all alike.
 *
 *     start:  nop
 *             jne  done
 *             call *%rax
 *             jmp  start
 *     done:   ret */
#ifndef BENCH_CROWD_PROGRAM_H
#define BENCH_CROWD_PROGRAM_H

#include "base/error.h"

enum {
	CROWD_FUNCTIONS = 64,
	CROWD_CODE_OFFSET = 0x100,
	CROWD_FUNCTION_SIZE = 16,
	CROWD_AFTER_CALL = 5, /* from a function's start */
	CROWD_MAPPING_SIZE = 0x1000,
};

static inline uint64_t crowd_function_offset(unsigned function)
{
	return CROWD_CODE_OFFSET + (uint64_t)CROWD_FUNCTION_SIZE * function;
}

/* As a shared library, with the symbols f0 to f63. */
int crowd_program_write(const char *path, struct hind_error *err);

#endif
