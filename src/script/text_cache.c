#include "script/text_cache.h"

enum { BUDGET = 64 << 20, FIRST_SLOTS = 1 << 10, SLOTS_PER_TEXT = 4 };

struct text_cache *text_cache_create(void)
{
	struct text_cache *cache = calloc(1, sizeof(*cache));
	if (cache)
		pthread_mutex_init(&cache->lock, NULL);
	return cache;
}

void text_cache_destroy(struct text_cache *cache)
{
	if (!cache)
		return;
	arena_free(&cache->arena);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

void text_cache_clear(struct text_cache *cache)
{
	arena_free(&cache->arena);
	cache->index = NULL;
	cache->count = 0;
	cache->is_full = false;
}

static void put_in_slot(struct text_slots *index, const struct cached_text *text)
{
	size_t at = text_hash(text->view, text->key, text->subkey) >> index->shift;

	while (index->slots[at & index->mask])
		at++;
	atomic_store_explicit(&index->slots[at & index->mask], text, memory_order_release);
}

static bool reserve_slot(struct text_cache *cache)
{
	const struct text_slots *old = cache->index;
	size_t old_count = old ? old->mask + 1 : 0;
	if (cache->count * SLOTS_PER_TEXT < old_count)
		return true;

	size_t count = max_u64(2 * old_count, FIRST_SLOTS);
	struct text_slots *index =
		arena_alloc(&cache->arena, sizeof(*index) + count * sizeof(*index->slots));
	if (!index)
		return false;
	index->mask = count - 1;
	index->shift = __builtin_clzll(index->mask);
	for (size_t at = 0; at < old_count; at++)
		if (old->slots[at])
			put_in_slot(index, old->slots[at]);
	cache->index = index;
	return true;
}

static const struct cached_text *insert(struct text_cache *cache, const struct cached_text *head,
					const char *bytes)
{
	struct cached_text *text = NULL;

	if (cache->arena.reserved < BUDGET && reserve_slot(cache))
		text = arena_alloc(&cache->arena,
				   sizeof(*text) + max_u64(head->size, USUAL_CACHED_TEXT));
	if (!text) {
		cache->is_full = true;
		return NULL;
	}
	*text = *head;
	memcpy(text->bytes, bytes, head->size);
	put_in_slot(cache->index, text);
	cache->count++;
	return text;
}

/* Gives the one that another thread added meanwhile, if there is one. NULL without room. */
static const struct cached_text *add(struct text_cache *cache, const struct cached_text *head,
				     const char *bytes)
{
	if (text_cache_is_full(cache))
		return NULL;
	pthread_mutex_lock(&cache->lock);
	const struct cached_text *text =
		text_cache_find(cache, head->view, head->key, head->subkey);
	if (!text)
		text = insert(cache, head, bytes);
	pthread_mutex_unlock(&cache->lock);
	return text;
}

/* A view is the address of an empty text. That text's own view is odd, and so is no address. */
uint64_t text_cache_view(struct text_cache *cache, enum text_kind kind, uint64_t fields,
			 struct space space, unsigned mode)
{
	struct cached_text head = { .key = (uintptr_t)space.user,
				    .subkey = (uintptr_t)space.kernel,
				    .view = fields << 8 | kind << 4 | mode << 1 | 1 };
	const struct cached_text *found = text_cache_find(cache, head.view, head.key, head.subkey);

	return (uintptr_t)(found ? found : add(cache, &head, ""));
}

static bool was_offered(struct text_cache *cache, uint64_t hash)
{
	_Atomic uint16_t *last = &cache->offered[hash >> (64 - OFFERED_BITS)];
	uint16_t mark = hash >> (48 - OFFERED_BITS);

	if (atomic_load_explicit(last, memory_order_relaxed) == mark)
		return true;
	atomic_store_explicit(last, mark, memory_order_relaxed);
	return false;
}

void text_cache_offer(struct text_cache *cache, uint64_t view, uint64_t key, uint64_t subkey,
		      const struct text *text, size_t start)
{
	struct cached_text head = {
		.key = key, .subkey = subkey, .view = view, .size = text->size - start
	};
	if (view && !text->failed && was_offered(cache, text_hash(view, key, subkey)))
		add(cache, &head, head.size ? text->bytes + start : "");
}
