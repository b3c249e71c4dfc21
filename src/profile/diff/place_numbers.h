/* Numbers for places in the code, which are equal in two runs wherever the code was loaded; and
 * which of that code is compared. */
#ifndef PROFILE_DIFF_PLACE_NUMBERS_H
#define PROFILE_DIFF_PLACE_NUMBERS_H

#include "base/arena.h"
#include "flow/block.h"
#include "profile/diff/file_pairs.h"
#include "profile/diff/library_code.h"
#include "stacks/functions.h"

/* Code that no file has, and code that is not traced. */
enum { PLACE_UNKNOWN = 1 };

struct numbered_place {
	uint64_t number;
	bool is_compared;
	bool is_stub;
	/* Its function has other instructions in the other build, and one number for all
	 * of them. */
	bool is_changed;
};

struct block_places {
	struct numbered_place first, last; /* of its instructions */
};

/* With none of these, the programs' own code is compared. */
struct compared_code {
	bool libraries;			 /* and all other files of user mode */
	const char *dsos;		 /* only these files */
	const struct function *function; /* and the file that has this */
};

/* The caller sets the first, and leaves the rest zero. */
struct place_numbers {
	struct compared_code choice;

	struct file_pairs files;
	struct table of_blocks;
	struct table verdicts; /* by image */
	struct library_code library_code;
	struct arena arena;
	bool failed;		/* for good, once an allocation has failed */
	bool skips_static_libc; /* some program's code without lines was taken for its libraries' */
};

/* The images are those that a pass over each trace has needed. */
int place_numbers_init(struct place_numbers *places, const struct image_set *const images[SIDES],
		       struct hind_error *err);
void place_numbers_free(struct place_numbers *places);

/* @mapping holds @ip, or is NULL. */
struct numbered_place place_number_at(struct place_numbers *places, int side,
				      const struct mapping *mapping, uint64_t ip);
/* The same for a block, and much faster. NULL when out of memory. */
const struct block_places *place_numbers_of_block(struct place_numbers *places, int side,
						  const struct block *block);

#endif
