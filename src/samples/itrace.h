/* perf's --itrace letters: which samples to make from a trace. */
#ifndef SAMPLES_ITRACE_H
#define SAMPLES_ITRACE_H

#include "base/error.h"

enum { ITRACE_MOST_ENTRIES = 1024 }; /* of a call chain or a branch stack */

enum period_unit { PERIOD_INSTRUCTIONS, PERIOD_TICKS, PERIOD_NANOSECONDS };

/* All zero asks for nothing, so that the trace is not decoded. */
struct itrace {
	bool decodes;
	bool instructions, cycles; /* i, y: a sample every period */
	enum period_unit period_unit;
	uint64_t period; /* 0: every instruction */

	bool branches;		/* b, c, r */
	uint16_t branch_filter; /* if not 0, only branches with one of these flags */
	bool transactions;	/* x */
	bool ptwrites;		/* w */
	bool power;		/* p, with CBR and PSB */
	bool pebs;		/* o */
	bool event_trace;	/* I */

	/* Of Arm SPE. */
	bool first_level_cache; /* f */
	bool last_level_cache;	/* m */
	bool tlb;		/* t */
	bool remote_access;	/* a */
	bool memory;		/* M */

	bool call_chains, adds_call_chains;	/* g, G: on synthesized and on recorded samples */
	bool branch_stacks, adds_branch_stacks; /* l, L */
	uint32_t call_chain_size, branch_stack_size;

	bool errors; /* e */
	bool hides_overflows, hides_losses;
	struct {
		bool enabled; /* d */
		bool all_records, no_records, only_errors, to_output;
	} log;

	uint64_t skip;	      /* sN: the first samples to leave out */
	unsigned quick;	      /* how many q */
	bool approximate_ipc; /* A */
	bool timeless;	      /* Z */
};

/* What no letters mean: calls for perf script, periodic samples and branches elsewhere. */
#define ITRACE_FOR_SCRIPT "cxwpoIefmtaM"
#define ITRACE_FOR_SAMPLING "ibxwpoIefmtaM"

/* @letters is NULL or "" for ITRACE_FOR_SCRIPT. */
int itrace_parse(const char *letters, struct hind_error *err, struct itrace *out);

static inline bool itrace_wants_branch(const struct itrace *itrace, uint16_t flags)
{
	return itrace->branches && (!itrace->branch_filter || (flags & itrace->branch_filter));
}

static inline bool itrace_every_instruction(const struct itrace *itrace)
{
	return itrace->instructions &&
	       itrace->period <= (itrace->period_unit == PERIOD_INSTRUCTIONS ? 1U : 0U);
}

#endif
