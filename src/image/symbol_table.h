/* The symbols of one image: gathered in any order, settled, sealed, and then read by any number of
 * threads. All zero is an empty table. A failed allocation sets `failed` for good. */
#ifndef IMAGE_SYMBOL_TABLE_H
#define IMAGE_SYMBOL_TABLE_H

#include "base/vec.h"
#include "image/image.h"
#include "image/tree_shape.h"

struct symbol_entry {
	struct symbol symbol;
	const char *name; /* as in the file, and borrowed from it */
	union {
		uint32_t node; /* until sealed, in the table's shape, or 0 */
		uint32_t rank; /* while overlaying, its place in the order of addition */
		uint32_t
			outer; /* once sealed, 1 + the index of a symbol that encloses this, or 0 */
	};
	uint32_t source : 31; /* for a static, 1 + its index in `sources`; or 0 */
	bool is_stub : 1;     /* a PLT stub that leads to `name` */
};

struct symbol_table {
	VEC(struct symbol_entry) entries;
	VEC(struct symbol_entry) aliases; /* those that settling has dropped */
	VEC(const char *) sources;	  /* the names of source files, borrowed */
	/* If not empty, what each symbol keeps where they overlap, in order. */
	VEC(struct symbol) ranges;
	bool demangles;
	perf_changes changes;
	bool keeps_shape; /* then settling brings `shape` up to date, until it is sealed */
	struct tree_shape shape;
	_Atomic bool failed;
	struct symbol *symbols; /* once sealed, a dense copy to search */
	_Atomic(char *) *names; /* once sealed, as shown, from each one's first use on */
};

static inline void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size,
				    uint8_t binding, const char *name)
{
	uint64_t end = start + min_u64(size, UINT64_MAX - start);
	struct symbol_entry entry = { .symbol = { .start = start, .end = end, .binding = binding },
				      .name = name };
	if (!vec_push(&table->entries, entry))
		table->failed = true;
}

/* The source file of a static, or else "". */
static inline const char *symbol_table_source(const struct symbol_table *table,
					      const struct symbol_entry *entry)
{
	return entry->source ? table->sources.items[entry->source - 1] : "";
}

/* Orders by address, keeping the order of addition among equals. */
void symbol_table_sort(struct symbol_table *table);
/* Sorts, stretches each symbol that has no size up to the next, and keeps one name an address. */
void symbol_table_settle(struct symbol_table *table);
/* For entries in order of age. Sorts them, and gives each address to the latest one that has it. */
void symbol_table_overlay(struct symbol_table *table);
/* The entries must be sorted and start at distinct addresses. A failed table becomes empty. */
void symbol_table_seal(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* Where symbols nest, the innermost one, unless the table was overlaid. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset);
const char *symbol_table_name(struct symbol_table *table, const struct symbol *symbol);

#endif
