/* Tests of how a string begins or ends. */
#ifndef BASE_PREFIX_H
#define BASE_PREFIX_H

#include "base/core.h"

static inline bool has_prefix(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool has_suffix(const char *string, const char *suffix)
{
	size_t length = strlen(string), wanted = strlen(suffix);
	return length >= wanted && strcmp(string + length - wanted, suffix) == 0;
}

/* If *@text starts with @prefix, also moves past it. */
static inline bool take_prefix(const char **text, const char *prefix)
{
	bool is_there = has_prefix(*text, prefix);
	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

/* The same, and moves past any spaces before and after it. */
static inline bool take_token(const char **text, const char *token)
{
	*text += strspn(*text, " ");
	bool is_there = take_prefix(text, token);
	*text += strspn(*text, " ");
	return is_there;
}

#endif
