/* Pieces of text that are formatted once and then copied. All workers share one, so that none
 * formats what another has. Looking up takes no lock. */
#ifndef SCRIPT_TEXT_CACHE_H
#define SCRIPT_TEXT_CACHE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "system/system.h"

/* Copying this much whatever the size is faster than a copy that ends unpredictably. */
enum { USUAL_CACHED_TEXT = 96 };

/* Immutable. At least USUAL_CACHED_TEXT bytes can be read. */
struct cached_text {
	uint64_t key, subkey;
	uint64_t view; /* numbers all else that the text depends on */
	size_t size;
	char bytes[];
};

struct text_slots {
	size_t mask;
	unsigned shift; /* of a hash, to leave the bits of `mask` */
	const struct cached_text *_Atomic slots[];
};

enum { OFFERED_BITS = 16 };

struct text_cache {
	struct text_slots *_Atomic index;
	atomic_bool is_full;

	/* By part of a hash: another part of that of the text that was last offered. */
	_Atomic uint16_t offered[1 << OFFERED_BITS];

	pthread_mutex_t lock; /* for the rest, and for writing the first two */
	struct arena arena;   /* also keeps each earlier index, for its readers */
	size_t count;
};

enum text_kind { TEXT_OF_BRANCH, TEXT_OF_FRAME, TEXT_OF_UNWOUND_FRAME, TEXT_OF_SPE_TAIL };

/* NULL when out of memory. */
struct text_cache *text_cache_create(void);
/* Accepts NULL. */
void text_cache_destroy(struct text_cache *cache);

/* A full cache keeps nothing new until it is cleared. */
static inline bool text_cache_is_full(const struct text_cache *cache)
{
	return atomic_load_explicit(&cache->is_full, memory_order_relaxed);
}

/* Ends all texts and views, so no other thread may be using it. */
void text_cache_clear(struct text_cache *cache);

/* The view of texts of this @kind, with these @fields, for addresses in @space and in @mode. It is
 * 0, in which nothing is found or kept, if there is no room. */
uint64_t text_cache_view(struct text_cache *cache, enum text_kind kind, uint64_t fields,
			 struct space space, unsigned mode);

/* Its upper bits are the best. */
static ALWAYS_INLINE uint64_t text_hash(uint64_t view, uint64_t key, uint64_t subkey)
{
	return (key + view) * 0x9e3779b97f4a7c15 + subkey * 0xd6e8feb86659fd93;
}

/* NULL if it is not there. */
static ALWAYS_INLINE const struct cached_text *
text_cache_find(const struct text_cache *cache, uint64_t view, uint64_t key, uint64_t subkey)
{
	const struct text_slots *index = atomic_load_explicit(&cache->index, memory_order_acquire);
	if (UNLIKELY(!index))
		return NULL;

	for (size_t at = text_hash(view, key, subkey) >> index->shift;;
	     at = (at + 1) & index->mask) {
		const struct cached_text *text =
			atomic_load_explicit(&index->slots[at], memory_order_acquire);
		if (UNLIKELY(!text) ||
		    LIKELY(text->key == key && text->subkey == subkey && text->view == view))
			return text;
	}
}

/* Keeps what @text has from @start on, if there is room and it was offered lately too: what comes
 * only once would crowd out the rest. */
void text_cache_offer(struct text_cache *cache, uint64_t view, uint64_t key, uint64_t subkey,
		      const struct text *text, size_t start);

/* Gives the end of the copy. Needs room for USUAL_CACHED_TEXT bytes more than that. */
static ALWAYS_INLINE char *cached_text_copy(char *to, const struct cached_text *cached)
{
	size_t size = cached->size;

	memcpy(to, cached->bytes, USUAL_CACHED_TEXT);
	if (UNLIKELY(size > USUAL_CACHED_TEXT))
		memcpy(to, cached->bytes, size);
	return to + size;
}

static ALWAYS_INLINE void cached_text_append(struct text *text, const struct cached_text *cached)
{
	char *end = text_reserve(text, cached->size + USUAL_CACHED_TEXT);
	if (LIKELY(end)) {
		text->size += cached->size;
		cached_text_copy(end, cached);
	}
}

#endif
