/* Recordings that are long enough for many checkpoints, and quick to read. Each is the scratch file
 * perf.data. */
#ifndef TESTS_SUPPORT_LONG_TRACES_H
#define TESTS_SUPPORT_LONG_TRACES_H

#include "support/test.h"

/* Five threads of three processes take turns on three CPUs. */
void write_long_walk(uint64_t seed, bool clock_goes_back);
/* These three record programs/api_windows.c. Under ptgen, it makes no processes. */
void write_long_ptgen(const char *options);
void write_long_emulated(void);
void write_long_translated(void);

#endif
