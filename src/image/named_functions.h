/* The functions of an image that a name means. Every option, trigger and library call that takes a
 * function's name comes here. function_name.h says how one may be spelt, and qualifiers.h what
 * may follow it. */
#ifndef IMAGE_NAMED_FUNCTIONS_H
#define IMAGE_NAMED_FUNCTIONS_H

#include "base/vec.h"
#include "image/image.h"

/* The bounds are offsets. `end` is more than `start`, but only by 1 if nothing tells the size. */
struct named_function {
	uint64_t start, end;
	uint8_t binding;  /* STB_* */
	bool is_copy;	  /* that the compiler made, as parse.isra.0 is of parse */
	bool is_resolver; /* of an IFUNC, so the name means the routine whose address it returns */
};

typedef VEC(struct named_function) named_functions;

static inline void named_functions_free(named_functions *list)
{
	vec_free(list);
}

#define AUTO_NAMED_FUNCTIONS AUTO(named_functions_free)

/* These are callable from any thread, and false when out of memory. */

/* Fills the empty list @out in order of address, with one for each address. Every alias counts,
 * also in the debug file, and a PLT stub only if @name ends in "@plt". It reads every symbol. */
MUST_USE bool image_find_functions(struct image *image, const char *name, named_functions *out);
/* Appends the PLT stubs that lead to @name. */
MUST_USE bool image_find_stubs(struct image *image, const char *name, named_functions *out);
/* Appends the routines that @resolver can choose from, by the addresses in its x86-64 code. */
MUST_USE bool image_find_routines(struct image *image, const struct named_function *resolver,
				  named_functions *out);

#endif
