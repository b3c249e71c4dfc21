/* Whether the @size bytes at @code start with those of a string literal, which may hold NULs. */
#ifndef ARCH_X86_STARTS_WITH_H
#define ARCH_X86_STARTS_WITH_H

#include <string.h>

#define STARTS_WITH(code, size, bytes) \
	((size) >= sizeof(bytes) - 1 && memcmp(code, bytes, sizeof(bytes) - 1) == 0)

#endif
