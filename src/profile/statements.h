/* How often the lines of one optimised function ran. An optimiser moves instructions out of loops
 * and conditions, and copies them, so their counts are not those of their lines. */
#ifndef PROFILE_STATEMENTS_H
#define PROFILE_STATEMENTS_H

#include "profile/coverage.h"

/* Appends the lines of @symbol whose statements the compiler has marked, with the offset @function.
 * False when out of memory. */
MUST_USE bool statements_count(struct image *image, const struct symbol *symbol, uint64_t function,
			       const counted_code *code, coverage *items);

#endif
