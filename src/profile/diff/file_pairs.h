/* Which file of one recording is which of another, though it may be renamed, rebuilt or both. */
#ifndef PROFILE_DIFF_FILE_PAIRS_H
#define PROFILE_DIFF_FILE_PAIRS_H

#include "base/table.h"
#include "profile/diff/code_pairs.h"

struct file_pair {
	struct image *images[SIDES]; /* one is NULL if only the other recording has the file */
	uint32_t number;	     /* from 1 */
	bool is_generated;	     /* it stands for all the code of JIT compilers */
	bool is_rebuilt;	     /* both have it, and it is not known to be the same build */
	bool has_code_pairs;
	struct code_pairs code;
};

/* All zero is an empty one. */
struct file_pairs {
	VEC(struct file_pair *) list;
	struct table by_image; /* and by side */
	bool failed;	       /* for good, once an allocation has failed */
};

/* Add all the images that matter, any number of times, and then finish. */
void file_pairs_add(struct file_pairs *pairs, int side, struct image *image);
int file_pairs_finish(struct file_pairs *pairs, struct hind_error *err);
void file_pairs_free(struct file_pairs *pairs);
/* Whether each side has programs, and none of them is on both. */
bool file_pairs_are_of_other_programs(const struct file_pairs *pairs);

/* NULL if @image was not added. */
static inline struct file_pair *file_pair_of(const struct file_pairs *pairs, int side,
					     const struct image *image)
{
	return table_pointer(&pairs->by_image, (uintptr_t)image, side);
}

/* For one that is rebuilt. They are made on first use, which may set `failed`. */
const struct code_pairs *file_pair_code(struct file_pairs *pairs, struct file_pair *pair);

/* Whether it is a program and no library; libc can be run too. */
bool is_main_program(struct image *image);

#endif
