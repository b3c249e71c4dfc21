/* The software recorders' list of mappings, against an array that has an entry for each address. */
#include "record/software/mappings.h"
#include "support/test.h"

enum { ADDRESSES = 40, ORIGINS = 3 };

/* An origin of 0 is nothing. */
static void expect_origins(const mapping_list *list, const uint64_t *origins)
{
	size_t runs = 0;

	for (uint64_t at = 0; at < ADDRESSES; at++) {
		const struct guest_mapping *found = mappings_find(list, at, at + 1);
		assert_int_equal(found ? found->origin : 0, origins[at]);
		runs += origins[at] && (!at || origins[at] != origins[at - 1]);
	}
	assert_int_equal(list->count, runs);
}

static void mappings_are_cut_and_joined(void **state)
{
	uint64_t seed = 1, origins[ADDRESSES] = { 0 };
	mapping_list list = { 0 };

	for (uint64_t round = rounds_or(5000); round; round--) {
		uint64_t start = random_below(&seed, ADDRESSES);
		uint64_t end = min_u64(start + random_below(&seed, 9), ADDRESSES);
		uint64_t origin = random_below(&seed, ORIGINS + 1);
		bool overlaps = false;
		for (uint64_t at = start; at < end; at++) {
			overlaps |= origins[at] != 0;
			origins[at] = origin;
		}
		assert_int_equal(mappings_find(&list, start, end) != NULL, overlaps);
		assert_true(origin ? mappings_put(&list, (struct guest_mapping){ .start = start,
										 .end = end,
										 .origin = origin })
				   : mappings_remove(&list, start, end));
		expect_origins(&list, origins);
	}
	vec_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(mappings_are_cut_and_joined) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
