/* Numbers that stand for a function outside its recording. They depend only on the function and its
 * file, and not on what else ran. */
#ifndef STACKS_FUNCTION_KEY_H
#define STACKS_FUNCTION_KEY_H

#include "stacks/functions.h"

struct function_keys {
	/* From its file's build id, or else its path, and its place there. */
	uint64_t in_build;
	/* From its file's name without a version, and its own with parameters and source file. The
	 * copies that a compiler has made of a function share it. */
	uint64_t across_builds;
};

/* False when out of memory. */
MUST_USE bool function_keys_of(const struct function *function, struct function_keys *out);
/* What `across_builds` has besides the file's name. False when out of memory. */
MUST_USE bool function_key_in_file(const struct function_origin *origin, uint64_t *out);

/* Of a linkage name without its version, or a suffix such as .isra.0. */
size_t source_length(const char *name);

#endif
