/* The files whose code or names a recording needed, and could not have. */
#ifndef PROFILE_MISSING_FILES_H
#define PROFILE_MISSING_FILES_H

#include "decode/tally.h"

struct missing_file {
	const struct image_description *description;
	const char *problem; /* NULL if it was read, but has no instruction where the trace goes */
	uint64_t gaps;
};

/* Finds the next one from *@index on, which starts at 0. @tally may be NULL. */
bool missing_file_next(const struct image_set *images, const struct tally *tally, size_t *index,
		       struct missing_file *out);

/* NULL if all names are certain. */
const struct image_description *first_with_guessed_names(const struct image_set *images);

#endif
