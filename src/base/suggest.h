/* Finds the name that a mistyped word was meant to be. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "base/core.h"

struct suggestion {
	const char *typed; /* borrowed; need not end in a NUL */
	size_t length;
	const char *best; /* NULL while no name is close enough */
	size_t distance;
};

static inline struct suggestion suggestion_for(const char *typed, size_t length)
{
	return (struct suggestion){ .typed = typed, .length = length };
}

/* Offers one valid name. The closest becomes `best`, the first among equals. */
void suggestion_consider(struct suggestion *suggestion, const char *name);

#endif
