/* One copy of each name, so that names can be compared by their addresses. */
#ifndef BASE_NAME_POOL_H
#define BASE_NAME_POOL_H

#include "base/arena.h"
#include "base/table.h"

/* All zero is an empty one. */
struct name_pool {
	struct table by_hash;
	struct arena bytes;
};

/* The pool's copy of @name, or NULL when out of memory. */
const char *name_pool_intern(struct name_pool *pool, const char *name);
/* Leaves it empty. */
void name_pool_free(struct name_pool *pool);

#endif
