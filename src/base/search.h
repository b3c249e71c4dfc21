/* Binary search. */
#ifndef BASE_SEARCH_H
#define BASE_SEARCH_H

#include <stddef.h>

/* The first index below @count at which @is_before is false, or @count. That is an expression of
 * the variable @index, and must be true up to some point and false from there on. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @index is a declarator */
#define PARTITION_POINT(index, count, is_before)                  \
	({                                                        \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
