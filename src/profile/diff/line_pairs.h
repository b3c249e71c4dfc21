/* Which source line of a function in one build is which in another. The older source is mostly
 * gone, so lines are told by their order and by the code that they gave. */
#ifndef PROFILE_DIFF_LINE_PAIRS_H
#define PROFILE_DIFF_LINE_PAIRS_H

#include "base/vec.h"
#include "profile/diff/sides.h"
#include "stacks/tree.h"

enum { OPCODE_CLASSES = 32 };

struct compared_line {
	const char *file;
	uint32_t line;
	uint64_t owner; /* a hash of the name of the inlined function that it is in, or 0 */
	uint64_t shape; /* the sum of its instructions' */
	uint32_t instructions;
	uint8_t opcodes[OPCODE_CLASSES]; /* how many of those are of each */

	struct weight self;
	uint64_t off_cpu;
	bool ran;
	const struct compared_line *partner;
};

typedef VEC(struct compared_line) compared_lines;

/* Sorts both, and sets their partners. False when out of memory. */
MUST_USE bool compared_lines_pair(compared_lines lines[SIDES], bool is_rebuilt);

#endif
