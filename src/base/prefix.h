/* The test of how a string begins. */
#ifndef BASE_PREFIX_H
#define BASE_PREFIX_H

#include "base/core.h"

static inline bool has_prefix(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

#endif
