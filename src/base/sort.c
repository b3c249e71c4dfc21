#include "base/sort.h"

#include "base/pages.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW_ITEMS = 48 };

static void sort_by_insertion(struct keyed *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct keyed item = items[i];
		size_t hole = i;
		for (; hole && items[hole - 1].key > item.key; hole--)
			items[hole] = items[hole - 1];
		items[hole] = item;
	}
}

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
	size_t places[DIGITS] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS]++;
	for (size_t digit = 0, before = 0; digit < DIGITS; digit++) {
		size_t these = places[digit];
		places[digit] = before;
		before += these;
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

bool sort_keyed(struct keyed *items, size_t count)
{
	uint64_t varying_bits = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying_bits |= items[i].key ^ items[0].key;
		sorted &= items[i - 1].key <= items[i].key;
	}
	if (sorted)
		return true;
	if (count <= FEW_ITEMS) {
		sort_by_insertion(items, count);
		return true;
	}

	struct keyed *sides[2] = { items, pages_alloc(count * sizeof(*items)) };
	bool side = false;
	if (!sides[1])
		return false;
	for (; varying_bits; side = !side) {
		unsigned shift = __builtin_ctzll(varying_bits);
		sort_by_digit(sides[side], sides[!side], count, shift);
		varying_bits &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	if (side)
		memcpy(items, sides[1], count * sizeof(*items));
	pages_free(sides[1], count * sizeof(*items));
	return true;
}
