#include "profile/quantiles.h"

enum { FIRST_SETTLING = 4096 };

void quantiles_free(struct quantiles *quantiles)
{
	vec_free(&quantiles->entries);
}

static int by_group_then_value(const void *left, const void *right)
{
	const struct quantile_entry *a = left, *b = right;
	return a->group != b->group ? compare_u64(a->group, b->group)
				    : compare_u64(a->value, b->value);
}

void quantiles_settle(struct quantiles *quantiles)
{
	struct quantile_entry *entries = quantiles->entries.items;
	size_t kept = 0;

	vec_sort(&quantiles->entries, by_group_then_value);
	for (size_t i = 0; i < quantiles->entries.count; i++) {
		if (kept && by_group_then_value(&entries[kept - 1], &entries[i]) == 0)
			entries[kept - 1].count += entries[i].count;
		else
			entries[kept++] = entries[i];
	}
	quantiles->settled = quantiles->entries.count = kept;
}

bool quantiles_add(struct quantiles *quantiles, uint32_t group, uint32_t value)
{
	struct quantile_entry entry = { .group = group, .value = value, .count = 1 };
	struct quantile_entry *known =
		quantiles->settled ? bsearch(&entry, quantiles->entries.items, quantiles->settled,
					     sizeof(entry), by_group_then_value)
				   : NULL;
	if (known) {
		known->count++;
		return true;
	}
	if (quantiles->entries.count >= 2 * quantiles->settled + FIRST_SETTLING)
		quantiles_settle(quantiles);
	return vec_push(&quantiles->entries, entry);
}

struct distribution quantiles_of(const struct quantiles *quantiles, uint32_t group, size_t *cursor)
{
	struct distribution distribution = { 0 };

	for (; *cursor < quantiles->settled && quantiles->entries.items[*cursor].group <= group;
	     ++*cursor) {
		const struct quantile_entry *entry = &quantiles->entries.items[*cursor];
		if (entry->group < group)
			continue;
		if (!distribution.size++)
			distribution.entries = entry;
		distribution.count += entry->count;
		distribution.sum += entry->count * entry->value;
	}
	return distribution;
}

uint32_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	uint64_t rank = (distribution->count * percent + 99) / 100, seen = 0;

	for (size_t i = 0; i < distribution->size; i++) {
		seen += distribution->entries[i].count;
		if (seen >= rank)
			return distribution->entries[i].value;
	}
	return 0;
}
