/* perf's --itrace letters: which samples to make from a trace. */
#ifndef STREAM_ITRACE_H
#define STREAM_ITRACE_H

#include "base/error.h"

/* All zero asks for nothing, so that the trace is not decoded. */
struct itrace {
	bool decodes;
	bool instructions; /* each one */
	bool branches;
	uint16_t branch_filter; /* if not 0, only branches with one of these flags */
	bool errors;
	bool hides_overflows, hides_losses;
};

/* @letters is NULL or "" for the default of perf script. */
int itrace_parse(const char *letters, struct hind_error *err, struct itrace *out);

static inline bool itrace_wants_branch(const struct itrace *itrace, uint16_t flags)
{
	return itrace->branches && (!itrace->branch_filter || (flags & itrace->branch_filter));
}

#endif
