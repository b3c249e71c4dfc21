/* Which functions, lines and branches of a binary ran, and how often. */
#ifndef PROFILE_COVERAGE_H
#define PROFILE_COVERAGE_H

#include "lbr/edges.h"

enum covered_kind { COVERED_FUNCTION, COVERED_BRANCH, COVERED_LINE };

struct covered {
	enum covered_kind kind;
	struct source_frame source; /* only a function has a name */
	uint64_t offset;	    /* of a branch, or else of the function that has the code */
	uint64_t inlined_call;	    /* of a line: which of its copies in that function, or 0 */
	uint64_t count;
	uint64_t taken;	    /* of a conditional branch */
	bool by_statements; /* a line's count is not from its instructions; see statements.h */
};

/* By file, kind and line. There is one item for each line and each function's name, and one for
 * each conditional branch instruction. */
typedef VEC(struct covered) coverage;

struct counted_instruction {
	uint64_t offset;
	uint64_t count, taken;
	uint64_t target;  /* of a direct jump, or 0 */
	uint8_t class;	  /* enum insn_class */
	const char *file; /* NULL if it has no line */
	uint32_t line;
	uint64_t inlined_call; /* see struct inlined_range; 0 for none, or if it was not needed */
};

/* A whole function, in order. */
typedef VEC(struct counted_instruction) counted_code;

/* @counts is exact and sorted. Gives nothing if @image has no line table. */
int coverage_build(const struct edge_counts *counts, struct image *image, struct hind_error *err,
		   coverage *out);
void coverage_free(coverage *items);

/* The same in two steps, for a caller that has counted the @code of each piece of a function. The
 * first appends no branches, and is false when out of memory. */
MUST_USE bool coverage_add_symbol(struct image *image, const struct symbol *symbol,
				  counted_code *code, coverage *items);
void coverage_merge(coverage *items);

#endif
