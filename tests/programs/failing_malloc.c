/* For LD_PRELOAD: makes allocation number $FAIL_ALLOCATION fail, counting from 1. If that is 0,
 * it writes a line for each to the file "allocations": a hash of the calls that led there.
 * That is 0 within libtraceevent, libarchive and the loader, which do not check them all;
 * see docs/limits.md. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FRAMES = 7, PAGE = 4096 };

static long count, doomed = -1; /* until the libraries have started */
static int list = -1;

__attribute__((constructor)) static void begin(void)
{
	const char *number = getenv("FAIL_ALLOCATION");
	void *frame;

	/* The first one allocates. */
	backtrace(&frame, 1);
	doomed = number ? atol(number) : -1;
	if (!doomed)
		list = open("allocations", O_WRONLY | O_CREAT | O_TRUNC, 0666);
}

static bool is_in_exempt_library(const void *address)
{
	Dl_info place;
	return dladdr(address, &place) &&
	       (strstr(place.dli_fname, "libtraceevent") || strstr(place.dli_fname, "libarchive") ||
		strstr(place.dli_fname, "ld-linux"));
}

static void list_allocation(void)
{
	void *frames[FRAMES];
	unsigned long hash = 0;
	bool is_exempt = false;
	char line[32];

	/* Only the place within a page is the same in every run. */
	for (int left = backtrace(frames, FRAMES); left--;) {
		hash = hash * 4099 + (uintptr_t)frames[left] % PAGE;
		is_exempt |= is_in_exempt_library(frames[left]);
	}
	if (write(list, line, snprintf(line, sizeof(line), "%lu\n", is_exempt ? 0 : hash)) < 0)
		abort();
}

static bool fails(void)
{
	if (list >= 0)
		list_allocation();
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
