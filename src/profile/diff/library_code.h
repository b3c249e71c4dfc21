/* The libraries within a program: the standard libraries of Rust and Go, templates from the
 * system's headers, and packages that a build has fetched. Only their source files tell them. */
#ifndef PROFILE_DIFF_LIBRARY_CODE_H
#define PROFILE_DIFF_LIBRARY_CODE_H

#include "base/table.h"
#include "image/image.h"

/* All zero is an empty one. */
struct library_code {
	struct table verdicts; /* by image and symbol */
	struct table go_roots; /* by image: the file of runtime.main */
	bool failed;	       /* for good, once an allocation has failed */
};

void library_code_free(struct library_code *code);
/* Whether all of @symbol's lines are a library's. Into a template such as std::sort, the program's
 * own may have been inlined. */
bool is_library_code(struct library_code *code, struct image *image, const struct symbol *symbol);

#endif
