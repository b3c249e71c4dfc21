/* Which function of one build of a file is which of another, for code that may have no symbols.
 * Functions are the entries of .eh_frame and the symbols between those, whether or not they ran. */
#ifndef PROFILE_DIFF_CODE_PAIRS_H
#define PROFILE_DIFF_CODE_PAIRS_H

#include "image/image.h"
#include "profile/diff/sides.h"

/* What stays of an x86 instruction when its code moves. Other bytes give something too. */
struct instruction_shape {
	size_t length;
	uint64_t bits;
	uint16_t opcode; /* this stays with other registers too */
};

/* @size is not 0. */
struct instruction_shape instruction_shape_of(const uint8_t *code, size_t size);

struct paired_range {
	uint64_t start, end; /* offsets */
	uint64_t address;    /* of `start`, as linked */
	uint64_t name;	     /* a hash of its symbol's, or 0 */
	uint64_t shape;	     /* a hash of its instructions, without the addresses in them */
	struct paired_range *partner;
};

typedef VEC(struct paired_range) paired_ranges;

/* All zero is an empty one. */
struct code_pairs {
	paired_ranges ranges[SIDES]; /* in order */
};

/* False when out of memory. */
MUST_USE bool code_pairs_make(struct image *const images[SIDES], struct code_pairs *out);
void code_pairs_free(struct code_pairs *pairs);

/* These give NULL if there is none. */
const struct paired_range *paired_range_at(const struct code_pairs *pairs, int side,
					   uint64_t offset);
const struct paired_range *paired_range_linked_at(const struct code_pairs *pairs, int side,
						  uint64_t address);

#endif
