/* Many small allocations that never move and are freed together. All zero is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/text.h"

struct arena {
	struct arena_page *pages;
	uint8_t *next;
	size_t left;
	size_t reserved; /* bytes taken from the system */
};

MUST_USE bool arena_grow(struct arena *arena, size_t size);
void arena_free(struct arena *arena);
/* Makes all that is in @other part of @arena, and leaves @other empty. */
void arena_absorb(struct arena *arena, struct arena *other);

/* Zeroed and aligned to 8 bytes, or NULL when out of memory. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
	if (UNLIKELY(size >= arena->left) && !arena_grow(arena, size))
		return NULL;
	void *bytes = arena->next;
	size = align_up(size, 8);
	arena->next += size;
	arena->left -= size;
	return bytes;
}

/* A copy with a NUL after it, or NULL. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *string);
/* Also NULL if @text has failed. */
char *arena_text(struct arena *arena, const struct text *text);

#endif
