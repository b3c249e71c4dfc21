#include "base/search.h"
#include "base/sort.h"
#include "support/test.h"

enum { MOST_ITEMS = 700 };

static void sorting_is_stable_whichever_bits_vary(void **state)
{
	uint64_t seed = 1, keys[MOST_ITEMS];
	struct keyed items[MOST_ITEMS];

	for (int round = 0; round < 300; round++) {
		size_t count = random_below(&seed, round % 2 ? MOST_ITEMS : 60);
		uint64_t fixed = random_next(&seed), varying = UINT64_MAX;
		for (int thinnings = round % 6; thinnings; thinnings--)
			varying &= random_next(&seed);
		for (size_t i = 0; i < count; i++) {
			keys[i] = fixed ^ (random_next(&seed) & varying);
			items[i] = (struct keyed){ .key = keys[i], .number = i };
		}

		assert_true(sort_keyed(items, count));
		for (size_t i = 0; i < count; i++) {
			assert_int_equal(items[i].key, keys[items[i].number]);
			assert_true(!i || items[i - 1].key < items[i].key ||
				    (items[i - 1].key == items[i].key &&
				     items[i - 1].number < items[i].number));
		}
	}
}

static void a_search_finds_every_partition_point(void **state)
{
	for (size_t count = 0; count < 20; count++)
		for (size_t point = 0; point <= count + 1; point++)
			assert_int_equal(PARTITION_POINT(at, count, at < point),
					 min_u64(point, count));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorting_is_stable_whichever_bits_vary),
		cmocka_unit_test(a_search_finds_every_partition_point),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
