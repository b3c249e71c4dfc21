#include "base/table.h"

#include "base/pages.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *at = bytes;
	uint64_t hash = size, tail = 0;

	for (; size >= 8; size -= 8, at += 8)
		hash = hash_pair(load_u64(at), hash);
	if (size)
		memcpy(&tail, at, size);
	return hash_pair(tail, hash);
}

static bool grow(struct table *table)
{
	struct table larger = { .room = table->room ? table->room * 2 : 16 };
	larger.entries = pages_alloc(larger.room * sizeof(*larger.entries));
	if (!larger.entries)
		return false;

	pages_touch(larger.entries, larger.room * sizeof(*larger.entries));
	for (struct table_entry *entry = NULL; (entry = table_next(table, entry)); larger.count++)
		*table_probe(&larger, entry->key, entry->subkey) = *entry;
	table_free(table);
	*table = larger;
	return true;
}

struct table_entry *table_insert(struct table *table, uint64_t key, uint64_t subkey)
{
	if (table->count * 3 >= table->room * 2 && !grow(table))
		return NULL;

	struct table_entry *entry = table_probe(table, key, subkey);
	if (!entry->number) {
		entry->key = key;
		entry->subkey = subkey;
		table->count++;
	}
	return entry;
}

void table_remove(struct table *table, uint64_t key, uint64_t subkey)
{
	if (!table_number(table, key, subkey))
		return;
	size_t at = table_probe(table, key, subkey) - table->entries;
	table->entries[at].number = 0;
	table->count--;
	/* The gap would hide the entries that were pushed past it. */
	for (struct table_entry *entry;
	     (entry = &table->entries[++at & (table->room - 1)])->number;) {
		struct table_entry moved = *entry;
		entry->number = 0;
		*table_probe(table, moved.key, moved.subkey) = moved;
	}
}

uint64_t table_intern(struct table *table, uint64_t key, uint64_t subkey)
{
	struct table_entry *entry = table_insert(table, key, subkey);
	if (entry && !entry->number)
		entry->number = table->count;
	return entry ? entry->number : 0;
}

struct table_entry *table_next(const struct table *table, const struct table_entry *previous)
{
	for (size_t at = previous ? previous - table->entries + 1 : 0; at < table->room; at++)
		if (table->entries[at].number)
			return &table->entries[at];
	return NULL;
}

void table_clear(struct table *table)
{
	if (table->count)
		memset(table->entries, 0, table->room * sizeof(*table->entries));
	table->count = 0;
}

void table_free(struct table *table)
{
	pages_free(table->entries, table->room * sizeof(*table->entries));
	*table = (struct table){ 0 };
}
