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

/* @counts is exact and sorted. Gives nothing if @image has no line table. */
int coverage_build(const struct edge_counts *counts, struct image *image, struct hind_error *err,
		   coverage *out);
void coverage_free(coverage *items);

#endif
