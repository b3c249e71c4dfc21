/* For LD_PRELOAD: makes allocation number $FAIL_ALLOCATION fail, counting from 1. If that is 0,
 * it writes how many there were to the file "allocations". */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_long count;
static long doomed = -1; /* until the libraries have started */

__attribute__((constructor)) static void begin(void)
{
	const char *number = getenv("FAIL_ALLOCATION");
	doomed = number ? atol(number) : -1;
}

__attribute__((destructor)) static void end(void)
{
	long total = count;
	FILE *file = doomed ? NULL : fopen("allocations", "w");
	if (file) {
		fprintf(file, "%ld\n", total);
		fclose(file);
	}
}

static bool fails(void)
{
	if (doomed < 0 || ++count != doomed)
		return false;
	errno = ENOMEM;
	return true;
}

#define INTERPOSE(name, failure, parameters, arguments)      \
	void *name parameters                                \
	{                                                    \
		static __typeof__(name) *real;               \
		if (!real)                                   \
			real = dlsym(RTLD_NEXT, #name);      \
		return fails() ? (failure) : real arguments; \
	}

INTERPOSE(malloc, NULL, (size_t size), (size))
INTERPOSE(calloc, NULL, (size_t items, size_t size), (items, size))
INTERPOSE(realloc, NULL, (void *old, size_t size), (old, size))
INTERPOSE(aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
INTERPOSE(mmap, MAP_FAILED,
	  (void *at, size_t size, int protection, int flags, int fd, off_t offset),
	  (at, size, protection, flags, fd, offset))
