/* Rewrites an emulated recording as `record --translate` would have written it: the same flow and
 * records, with sparse stamps and with pauses whose places and lengths are known. */
#ifndef TESTS_SUPPORT_RETRACE_H
#define TESTS_SUPPORT_RETRACE_H

#include "base/vec.h"
#include "flow/pause_times.h"
#include "pt/pause.h"
#include "support/test.h"

/* By the new clock, each system call takes the first, of which the second is off the processor. */
enum { SYSTEM_CALL_NS = 30000, SYSTEM_CALL_OFF_CPU_NS = 20000, TRANSLATION_NS = 50000 };

struct retrace_options {
	uint64_t seed;
	/* Else there is a new and slower clock, which only suits one thread that unmaps nothing. */
	bool keeps_clock;
	bool stamps_at_calls;
	bool translates;       /* a pause of TRANSLATION_NS before each block's first run */
	unsigned pause_one_in; /* a short pause before one block in so many; 0 for none */
	bool pauses_in_blocks; /* and as many before a later instruction of a block */
	unsigned idle_threads; /* with nothing in their trace; the more, the shorter each trail */
};

/* What happened in one function's own code by the new clock, in nanoseconds. */
struct retraced_function {
	const char *name;
	uint64_t self;
	struct pause_times paused;
};

struct retraced {
	VEC(struct retraced_function) functions;
	struct retraced_function all;
	uint64_t pauses; /* in place */
};

/* From one scratch file to another. */
struct retraced retrace(const char *from, const char *to, struct retrace_options options);
void retraced_free(struct retraced *retraced);

#define AUTO_RETRACED AUTO(retraced_free) struct retraced

#endif
