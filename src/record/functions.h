/* Finds functions by name, for --trigger and --filter. */
#ifndef RECORD_FUNCTIONS_H
#define RECORD_FUNCTIONS_H

#include "base/vec.h"
#include "image/image.h"
#include "record/host.h"

/* In order of address, one for each address. */
typedef VEC(struct symbol) symbol_list;

static inline void symbol_list_free(symbol_list *list)
{
	vec_free(list);
}

#define AUTO_SYMBOL_LIST AUTO(symbol_list_free)

/* Fills the empty list @out with the functions of @image that are called @name, mangled or not.
 * With @copies, also those that a compiler specialised, such as parse.isra.0. */
int find_functions(struct image *image, const char *name, bool copies, struct hind_error *err,
		   symbol_list *out);
/* The same for code in the running kernel. Finds none if it hides its addresses. */
int find_kernel_functions(const struct host *host, const char *name, struct hind_error *err,
			  symbol_list *out);

#endif
