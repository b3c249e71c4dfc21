/* Records tests/programs by emulation, and asks perf what the recording holds. The recording is
 * always perf.data in the scratch folder. */
#ifndef TESTS_SUPPORT_EMULATION_H
#define TESTS_SUPPORT_EMULATION_H

#include "support/test.h"

#define RECORD "timeout -s KILL 300 hindtrace record --emulate"

/* Skips the test without an x86-64 host, QEMU, a compiler and perf. */
void need_emulation(void);
/* Builds emulate_scenes.c as ./scenes, once. */
void need_scenes(void);

/* Fails unless both perf and hindtrace decode the recording with no error. */
void assert_decodes(void);
uint64_t perf_instruction_count(void);
uint64_t perf_call_count(const char *function);

#endif
