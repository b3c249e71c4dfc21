#include "base/name_pool.h"

const char *name_pool_intern(struct name_pool *pool, const char *name)
{
	uint64_t hash = hash_bytes(name, strlen(name)), attempt = 0;

	for (const char *known; (known = table_pointer(&pool->by_hash, hash, attempt)); attempt++)
		if (strcmp(known, name) == 0)
			return known;

	char *copy = arena_string(&pool->bytes, name);
	struct table_entry *entry = copy ? table_insert(&pool->by_hash, hash, attempt) : NULL;
	if (entry)
		entry->pointer = copy;
	return entry ? copy : NULL;
}

void name_pool_free(struct name_pool *pool)
{
	table_free(&pool->by_hash);
	arena_free(&pool->bytes);
}
