#include "base/pages.h"

#include <sys/mman.h>

#include "base/core.h"

void *pages_alloc(size_t size)
{
	if (size < HUGE_PAGE_SIZE)
		return calloc(1, size);

	size = align_up(size, HUGE_PAGE_SIZE);
	uint8_t *mapped = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapped == MAP_FAILED)
		return NULL;

	size_t before = -(uintptr_t)mapped % HUGE_PAGE_SIZE;
	if (before)
		munmap(mapped, before);
	munmap(mapped + before + size, HUGE_PAGE_SIZE - before);
	madvise(mapped + before, size, MADV_HUGEPAGE);
	return mapped + before;
}

void pages_touch(void *pages, size_t size)
{
	enum { SMALLEST_PAGE_SIZE = 4096 };

	for (size_t at = 0; at < size; at += SMALLEST_PAGE_SIZE)
		((volatile uint8_t *)pages)[at] = 0;
}

void pages_free(void *pages, size_t size)
{
	if (size < HUGE_PAGE_SIZE)
		free(pages);
	else if (pages)
		munmap(pages, align_up(size, HUGE_PAGE_SIZE));
}
