/* How often the lines of one optimised function ran. An optimiser moves instructions out of loops
 * and conditions, and copies them, so their counts are not those of their lines. */
#ifndef PROFILE_STATEMENTS_H
#define PROFILE_STATEMENTS_H

#include "profile/coverage.h"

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

/* Appends the lines of @symbol whose statements the compiler has marked, with the offset @function.
 * False when out of memory. */
MUST_USE bool statements_count(struct image *image, const struct symbol *symbol, uint64_t function,
			       const counted_code *code, coverage *items);

#endif
