#include "base/arena.h"

#include "base/pages.h"

struct arena_page {
	struct arena_page *older;
	size_t size;
};

enum { FIRST_PAGE = 4096, LARGEST_PAGE = HUGE_PAGE_SIZE };

bool arena_grow(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return false;
	size_t usual = min_u64(max_u64(arena->reserved, FIRST_PAGE), LARGEST_PAGE);
	size_t page_size = align_up(max_u64(usual, size + sizeof(struct arena_page)), FIRST_PAGE);
	struct arena_page *page = pages_alloc(page_size);
	if (!page)
		return false;

	*page = (struct arena_page){ .older = arena->pages, .size = page_size };
	arena->pages = page;
	arena->next = (uint8_t *)(page + 1);
	arena->left = page_size - sizeof(*page);
	arena->reserved += page_size;
	return true;
}

void arena_free(struct arena *arena)
{
	while (arena->pages) {
		struct arena_page *page = arena->pages;
		arena->pages = page->older;
		pages_free(page, page->size);
	}
	*arena = (struct arena){ 0 };
}

void arena_absorb(struct arena *arena, struct arena *other)
{
	struct arena_page **oldest = &other->pages;

	while (*oldest)
		oldest = &(*oldest)->older;
	*oldest = arena->pages;
	arena->pages = other->pages;
	arena->reserved += other->reserved;
	*other = (struct arena){ 0 };
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = size < SIZE_MAX ? arena_alloc(arena, size + 1) : NULL;
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *arena_string(struct arena *arena, const char *string)
{
	return arena_copy(arena, string, strlen(string));
}

char *arena_text(struct arena *arena, const struct text *text)
{
	return text->failed ? NULL : arena_copy(arena, text->bytes, text->size);
}
