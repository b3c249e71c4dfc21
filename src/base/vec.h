/* Growable arrays of any type. All zero is an empty one. The macros evaluate @vec more
 * than once. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/core.h"

#define VEC(type)                        \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, room;      \
	}

MUST_USE bool vec_grow(void *items_pointer, size_t *room, size_t count, size_t extra,
		       size_t item_size);

/* Makes room for @extra more items. False when out of memory. */
#define vec_reserve(vec, extra)                           \
	((vec)->room - (vec)->count >= (size_t)(extra) || \
	 vec_grow(&(vec)->items, &(vec)->room, (vec)->count, extra, sizeof(*(vec)->items)))

/* Appends a value. False when out of memory. */
#define vec_push(vec, ...) \
	(vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Appends zeroed items until there are at least @wanted. False when out of memory. */
#define vec_extend_to(vec, wanted)                                    \
	((vec)->count >= (size_t)(wanted) ||                          \
	 (vec_reserve(vec, (wanted) - (vec)->count) &&                \
	  (memset((vec)->items + (vec)->count, 0,                     \
		  ((wanted) - (vec)->count) * sizeof(*(vec)->items)), \
	   (vec)->count = (wanted), true)))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* NOLINTBEGIN(bugprone-macro-parentheses): @item is a declarator */
#define vec_for_each(item, vec)                              \
	for (__typeof__(&*(vec)->items) item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

#endif
