/* The files and functions of a sum, which outlive the recordings that they came from. Two files are
 * one if they have the same build id, or without one the same bytes. All generated code is one
 * file, in which functions are known by their names. */
#ifndef PROFILE_SUM_BUILDS_H
#define PROFILE_SUM_BUILDS_H

#include "base/arena.h"
#include "lbr/edges.h"
#include "recording/recording.h"
#include "stacks/functions.h"

struct kept_build;

/* The caller sets the first, and leaves the rest zero. */
struct kept_builds {
	struct image_set *images;	/* owned */
	struct function_set *functions; /* the result's */

	struct arena arena;
	VEC(struct kept_build *) list;
	struct table by_identity, by_kept_image, functions_by_key;
	struct image *generated;
	bool failed; /* for good, once an allocation has failed */

	/* Of the recording that is open. */
	struct table by_part_image, by_part_function;
	VEC(struct image *) wanted;
};

void kept_builds_free(struct kept_builds *builds);
/* Fails if an answer below was wrong for want of memory. */
int kept_builds_check(const struct kept_builds *builds, struct hind_error *err);
/* Makes the set for kept_function(). The caller owns it, and finishes it after the last part. */
int kept_builds_begin_functions(struct kept_builds *builds, bool inlined, struct hind_error *err,
				struct function_set **out);
/* Takes the images of @recording that are still needed, and destroys the others and its system.
 * False when out of memory. */
MUST_USE bool kept_builds_end_part(struct kept_builds *builds, struct recording *recording);
/* Appends a line for each file whose rows a reader might expect to be one. */
void kept_builds_describe(const struct kept_builds *builds, struct text *lines);

/* The name of its file, but that all generated code has one. */
const char *dso_in_sum(const struct function *function);

/* These two take what is of the open recording. Its functions must all be of one set. */

const struct function *kept_function(struct kept_builds *builds, const struct function *function);
/* It is in the copy that has the most symbols so far, so pass it again once all have been read.
 * Generated and unmapped code has no place outside its process, and gets the offset 0. */
struct image_offset kept_site(struct kept_builds *builds, struct image_offset site);

/* Moves @site to @copy, which is kept. False if it is in another build. */
bool kept_site_in(struct kept_builds *builds, struct image *copy, struct image_offset *site);

#endif
