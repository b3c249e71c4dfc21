/* The ranking behind --slower-than and --keep. */
#include "record/slow_calls.h"

#include "support/test.h"

static int compare_calls(const void *a, const void *b)
{
	const struct slow_call *one = a, *other = b;
	int order = compare_u64(slow_call_length(other), slow_call_length(one));
	return order ? order : compare_u64(one->start_ns, other->start_ns);
}

static void the_kept_calls_are_the_head_of_the_sorted_list(void **state)
{
	uint64_t seed = 1;
	for (uint64_t keep = 1; keep < 400; keep *= 3) {
		struct slow_call all[300], dropped;
		struct slow_calls calls = { .slower_than_ns = 50, .keep = keep };
		uint64_t slow = 0, snapshots = 0;
		for (size_t i = 0; i < COUNT_OF(all); i++) {
			uint64_t length = random_below(&seed, 100);
			all[i] = (struct slow_call){ .pid = 1,
						     .tid = 2,
						     .start_ns = i,
						     .end_ns = i + length,
						     .snapshot = i + 1 };
			slow += length > 50;
			if (!slow_calls_count(&calls, length))
				continue;
			assert_true(slow_calls_keep(&calls, &all[i], &dropped));
			assert_int_not_equal(dropped.snapshot, all[i].snapshot);
			snapshots += !dropped.snapshot;
		}
		qsort(all, COUNT_OF(all), sizeof(*all), compare_calls);
		assert_true(calls.returned == COUNT_OF(all) && calls.slow == slow);
		assert_true(calls.kept.count == min_u64(keep, slow) &&
			    snapshots == calls.kept.count);
		assert_memory_equal(calls.kept.items, all, snapshots * sizeof(*all));
		slow_calls_free(&calls);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kept_calls_are_the_head_of_the_sorted_list),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
