/* A hash table from a pair of integers to a non-zero integer or a pointer. All zero is an empty
 * table. Any number of threads may read one that nobody writes. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/core.h"

struct table_entry {
	uint64_t key, subkey;
	union {
		uint64_t number; /* 0 in an unused entry */
		void *pointer;
	};
};

struct table {
	struct table_entry *entries;
	size_t count, room;
};

static inline uint64_t hash_pair(uint64_t key, uint64_t subkey)
{
	uint64_t mixed = (key ^ (subkey * 0xd6e8feb86659fd93)) * 0x9e3779b97f4a7c15;
	return mixed ^ (mixed >> 32);
}

uint64_t hash_bytes(const void *bytes, size_t size);

/* The entry that holds the key, or the unused one where it belongs. The table has room. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t key,
					      uint64_t subkey)
{
	for (size_t at = hash_pair(key, subkey);; at++) {
		struct table_entry *entry = &table->entries[at & (table->room - 1)];
		if (!entry->number || (entry->key == key && entry->subkey == subkey))
			return entry;
	}
}

/* 0 or NULL if the key is absent. */
static inline uint64_t table_number(const struct table *table, uint64_t key, uint64_t subkey)
{
	return table->room ? table_probe(table, key, subkey)->number : 0;
}

static inline void *table_pointer(const struct table *table, uint64_t key, uint64_t subkey)
{
	return table->room ? table_probe(table, key, subkey)->pointer : NULL;
}

/* The key's entry, with a zero value if it is new, or NULL when out of memory. The caller stores
 * a non-zero value before the next call. */
struct table_entry *table_insert(struct table *table, uint64_t key, uint64_t subkey);

void table_remove(struct table *table, uint64_t key, uint64_t subkey);

/* The key's number, which counts from 1 in order of first use. 0 when out of memory. */
uint64_t table_intern(struct table *table, uint64_t key, uint64_t subkey);

/* Iterates in no useful order: pass NULL first, then the previous result. */
struct table_entry *table_next(const struct table *table, const struct table_entry *previous);

void table_clear(struct table *table);
void table_free(struct table *table);

#endif
