/* What an instruction cost, or any sum of instructions, whatever kind of recording says so. */
#ifndef PROFILE_CODE_COST_H
#define PROFILE_CODE_COST_H

#include "base/row.h"
#include "profile/accesses.h"
#include "profile/code/place.h"
#include "stacks/tree.h"

struct owner;

struct code_cost {
	/* Who spent it. NULL unless owners were asked for; code_cost_add() leaves it as it is. */
	const struct owner *owner;
	/* In a trace: instructions executed, and nanoseconds without those that are `paused`. Of
	 * samples: their number, and their periods. Of Arm SPE: operations, and their latency. */
	struct weight self;
	struct pause_times paused;
	/* Executions of which it is known how they went on: all in a trace, and else those that
	 * lie within a branch stack, or the branches that SPE sampled. */
	uint64_t passes;
	uint64_t not_taken; /* of those, at a conditional branch */
	/* Branch stacks also have the branch before their first pass. */
	uint64_t taken, mispredicted;
	uint64_t cycles, timed; /* as in struct link */
	uint64_t latency, traits[ACCESS_TRAITS];
};

void code_cost_add(struct code_cost *sum, const struct code_cost *part);

/* What a recording knows of those. */
enum cost_measure {
	MEASURES_TRACE = 1 << 0,
	MEASURES_TIME = 1 << 1,
	MEASURES_PAUSES = 1 << 2,
	MEASURES_SAMPLES = 1 << 3,
	MEASURES_PERIODS = 1 << 4, /* all samples have them but SPE's */
	MEASURES_BRANCH_STACKS = 1 << 5,
	MEASURES_PREDICTIONS = 1 << 6,
	MEASURES_ACCESSES = 1 << 7,
};

static inline unsigned measures_of_trace(const struct trace_traits *trace)
{
	return MEASURES_TRACE | (trace->timeless ? 0 : MEASURES_TIME) |
	       (trace_times_pauses(trace) ? MEASURES_PAUSES : 0);
}

/* What rows are ranked by, and shares are of: instructions, periods or latency. */
static inline uint64_t code_cost_weight(const struct code_cost *cost, unsigned measures)
{
	return measures & MEASURES_TRACE ? cost->self.count : cost->self.amount;
}

enum { MOST_COST_COLUMNS = 16 };

/* The figures that outputs give for a set of @measures. Both give their number. */
size_t code_cost_columns(unsigned measures, struct column out[MOST_COST_COLUMNS]);
size_t code_cost_values(const struct code_cost *cost, unsigned measures,
			struct datum out[MOST_COST_COLUMNS]);

/* An instruction may come several times, each with a part of its cost. */
struct cost_visitor {
	/* These are false when out of memory. */
	bool (*instruction)(void *context, struct code_place place, enum instruction_set isa,
			    const struct code_cost *cost);
	/* Where a branch at @from went. It may be NULL, and may be told of direct branches too. */
	bool (*target)(void *context, struct code_place from, struct code_place to, uint64_t count);
	void *context;
};

#endif
