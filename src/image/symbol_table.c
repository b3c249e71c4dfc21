#include "image/symbol_table.h"

#include <elf.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "base/heap.h"
#include "base/prefix.h"
#include "base/sort.h"
#include "image/demangle.h"

enum { SYMBOL_PAGE = 4096, DEEPEST_NESTING = 64 };

/* Follows each cycle of the permutation, so that an entry moves once and needs no second home. */
static void put_in_order(struct symbol_entry *entries, struct keyed *order, size_t count)
{
	for (size_t first = 0; first < count; first++) {
		struct symbol_entry displaced = entries[first];
		size_t at = first;
		while (order[at].number != first) {
			size_t source = order[at].number;
			entries[at] = entries[source];
			order[at].number = at;
			at = source;
		}
		entries[at] = displaced;
		order[at].number = at;
	}
}

void symbol_table_sort(struct symbol_table *table)
{
	struct symbol_entry *entries = table->entries.items;
	size_t count = table->entries.count;
	if (!count)
		return;
	AUTO_FREE struct keyed *order = calloc(count, sizeof(*order));
	for (size_t i = 0; order && i < count; i++)
		order[i] = (struct keyed){ .key = entries[i].symbol.start, .number = i };
	if (order && sort_keyed(order, count))
		put_in_order(entries, order, count);
	else
		table->failed = true;
}

static bool has_size(const struct symbol_entry *entry)
{
	return entry->symbol.end > entry->symbol.start;
}

/* Of several such symbols at one address, only the last gains a size. */
static void stretch_sizeless(struct symbol_table *table)
{
	vec_for_each(entry, &table->entries) {
		if (has_size(entry))
			continue;
		uint64_t start = entry->symbol.start;
		if (entry < vec_last(&table->entries))
			entry->symbol.end = entry[1].symbol.start;
		else
			entry->symbol.end =
				max_u64(start, align_up(start, SYMBOL_PAGE) + SYMBOL_PAGE);
	}
}

static int standing(const struct symbol_entry *entry)
{
	uint8_t binding = entry->symbol.binding;
	return 4 * has_size(entry) + 2 * (binding != STB_WEAK) + (binding == STB_GLOBAL);
}

/* How a name reads: fewer leading underscores are better, and then more characters. */
struct spelling {
	size_t underscores, length;
};

static struct spelling spelling_of(struct symbol_table *table, const char *name,
				   struct text *scratch)
{
	scratch->size = 0;
	if (table->demangles && demangle_as_in_perf(scratch, name, table->changes))
		name = text_terminated(scratch);
	return (struct spelling){ .underscores = strspn(name, "_"), .length = strlen(name) };
}

/* A C++ constructor or destructor has two symbols, as in _ZN1aC1Ev and _ZN1aC2Ev. They are most of
 * a program's aliases, and no demangling is needed to see that they read the same. */
static bool differ_only_in_variant(const char *a, const char *b)
{
	size_t at = 0;
	while (a[at] && a[at] == b[at])
		at++;
	if (a[at] == b[at])
		return true;
	return at > 2 && a[0] == '_' && a[1] == 'Z' && a[at] && b[at] && strchr("CD", a[at - 1]) &&
	       strchr("012", a[at]) && strchr("012", b[at]) && strcmp(a + at + 1, b + at + 1) == 0;
}

/* OCaml marks the bounds of each module's code, and so its first function. */
static bool marks_ocaml_module(const char *name)
{
	const char *suffix = has_prefix(name, "caml") ? strstr(name, "code_") : NULL;
	return suffix && (!strcmp(suffix, "code_begin") || !strcmp(suffix, "code_end"));
}

static bool is_better_alias(struct symbol_table *table, const struct symbol_entry *challenger,
			    const struct symbol_entry *holder, struct text *scratch)
{
	if (marks_ocaml_module(challenger->name) != marks_ocaml_module(holder->name))
		return marks_ocaml_module(holder->name);
	if (standing(challenger) != standing(holder))
		return standing(challenger) > standing(holder);
	if (differ_only_in_variant(challenger->name, holder->name))
		return false;
	struct spelling new = spelling_of(table, challenger->name, scratch);
	struct spelling old = spelling_of(table, holder->name, scratch);
	if (new.underscores != old.underscores)
		return new.underscores < old.underscores;
	return new.length > old.length;
}

static void drop_aliases(struct symbol_table *table)
{
	AUTO_TEXT struct text scratch = { 0 };
	struct symbol_entry *kept = table->entries.items;
	size_t count = 0;
	vec_for_each(entry, &table->entries) {
		if (!count || kept[count - 1].symbol.start != entry->symbol.start) {
			kept[count++] = *entry;
			continue;
		}
		bool wins = is_better_alias(table, entry, &kept[count - 1], &scratch);
		const struct symbol_entry *dropped = wins ? &kept[count - 1] : entry;
		if (dropped->node)
			tree_shape_remove(&table->shape, dropped->node);
		if (strcmp(entry->name, kept[count - 1].name) != 0 &&
		    !vec_push(&table->aliases, *dropped))
			table->failed = true;
		if (wins)
			kept[count - 1] = *entry;
	}
	table->entries.count = count;
	if (scratch.failed)
		table->failed = true;
}

void symbol_table_settle(struct symbol_table *table)
{
	vec_for_each(entry, &table->entries)
		if (table->keeps_shape && !entry->node &&
		    !(entry->node = tree_shape_add(&table->shape, entry->symbol.start)))
			table->failed = true;
	symbol_table_sort(table);
	stretch_sizeless(table);
	drop_aliases(table);
}

static void keep_last_at_each_start(struct symbol_table *table)
{
	size_t count = 0;
	vec_for_each(entry, &table->entries)
		if (entry == vec_last(&table->entries) ||
		    entry[1].symbol.start != entry->symbol.start)
			table->entries.items[count++] = *entry;
	table->entries.count = count;
}

static bool has_overlaps(const struct symbol_table *table)
{
	for (size_t i = 1; i < table->entries.count; i++)
		if (table->entries.items[i - 1].symbol.end > table->entries.items[i].symbol.start)
			return true;
	return false;
}

/* Goes up through the addresses. @begun has the entries that have started, with the latest
 * on top. */
static bool cut_ranges(struct symbol_table *table, min_heap *begun)
{
	const struct symbol_entry *entries = table->entries.items;
	size_t count = table->entries.count;

	for (uint64_t at = 0, next = 0; next < count || begun->count;) {
		if (!begun->count || (next < count && entries[next].symbol.start == at)) {
			if (!vec_reserve(begun, 1))
				return false;
			at = entries[next].symbol.start;
			heap_add(begun, (struct heap_entry){ .key = UINT32_MAX - entries[next].rank,
							     .number = next });
			next++;
		}
		size_t latest = begun->items[0].number;
		uint64_t end = min_u64(entries[latest].symbol.end,
				       next < count ? entries[next].symbol.start : UINT64_MAX);
		if (end <= at)
			heap_take(begun);
		else if (!vec_push(&table->ranges,
				   (struct symbol){ .start = at, .end = end, .index = latest }))
			return false;
		at = max_u64(at, end);
	}
	return true;
}

void symbol_table_overlay(struct symbol_table *table)
{
	min_heap begun = { 0 };

	vec_for_each(entry, &table->entries)
		entry->rank = entry - table->entries.items;
	symbol_table_sort(table);
	keep_last_at_each_start(table);
	if (!table->failed && has_overlaps(table) && !cut_ranges(table, &begun))
		table->failed = true;
	vec_free(&begun);
}

void symbol_table_seal(struct symbol_table *table)
{
	struct symbol_entry *entries = table->entries.items;
	size_t count = table->entries.count;
	tree_shape_free(&table->shape);
	table->symbols = calloc(count + 1, sizeof(*table->symbols));
	table->names = calloc(count + 1, sizeof(*table->names));
	if (!table->symbols || !table->names || table->failed) {
		table->failed = true;
		table->entries.count = table->ranges.count = 0;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t outer = i;
		while (outer && entries[outer - 1].symbol.end <= entries[i].symbol.end)
			outer = entries[outer - 1].outer;
		entries[i].outer = outer;
		entries[i].symbol.index = i;
		table->symbols[i] = entries[i].symbol;
	}
}

void symbol_table_free(struct symbol_table *table)
{
	for (size_t i = 0; table->names && i < table->entries.count; i++)
		free(atomic_load_explicit(&table->names[i], memory_order_relaxed));
	free((void *)table->names);
	free(table->symbols);
	vec_free(&table->entries);
	vec_free(&table->aliases);
	vec_free(&table->sources);
	vec_free(&table->ranges);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
	bool has_ranges = table->ranges.count;
	size_t count = has_ranges ? table->ranges.count : table->entries.count;
	const struct symbol *symbol = has_ranges ? table->ranges.items : table->symbols;
	if (!count || offset < symbol->start)
		return NULL;
	for (; count > 1; count -= count / 2)
		symbol += symbol[count / 2].start <= offset ? count / 2 : 0;
	if (has_ranges)
		return offset < symbol->end ? &table->symbols[symbol->index] : NULL;

	for (unsigned depth = 0; offset >= symbol->end; depth++) {
		uint32_t outer = table->entries.items[symbol->index].outer;
		if (!outer || depth == DEEPEST_NESTING)
			return NULL;
		symbol = &table->symbols[outer - 1];
	}
	return symbol;
}

static NEVER_INLINE const char *make_name(struct symbol_table *table, size_t index)
{
	const struct symbol_entry *entry = &table->entries.items[index];
	AUTO_TEXT struct text text = { 0 };
	if (!table->demangles || !demangle_as_in_perf(&text, entry->name, table->changes))
		text_string(&text, entry->name);
	if (entry->is_stub && !text.size && (table->changes & CHANGE_PLT_NAMES))
		text_printf(&text, "offset_%#" PRIx64, entry->symbol.start);
	if (entry->is_stub)
		text_string(&text, "@plt");
	char *name = strdup(text_terminated(&text)), *earlier = NULL;
	if (!name || text.failed) {
		free(name);
		table->failed = true;
		return entry->name;
	}
	if (atomic_compare_exchange_strong(&table->names[index], &earlier, name))
		return name;
	free(name);
	return earlier;
}

const char *symbol_table_name(struct symbol_table *table, const struct symbol *symbol)
{
	const char *name = atomic_load_explicit(&table->names[symbol->index], memory_order_acquire);
	return LIKELY(name) ? name : make_name(table, symbol->index);
}
