/* The histograms of the lengths of calls. */
#include "stacks/latency.h"

#include "support/test.h"

static void percentiles_are_close_and_the_maximum_exact(void **state)
{
	static const struct function function = { .name = "f", .dso = "", .index = 7 },
				     absent = { .name = "g", .dso = "" };
	AUTO(latencies_free) struct latencies latencies = { 0 };

	for (uint64_t i = 1; i <= 10000; i++)
		latencies_add(&latencies, function.index, i * 1001);
	latencies_finish(&latencies);

	struct histogram histogram;
	latencies_of(&latencies, &function, &histogram);
	assert_int_equal(histogram.calls, 10000);
	for (unsigned percent = 1; percent < 100; percent++)
		assert_in_range(histogram_percentile(&histogram, percent), percent * 98098,
				percent * 102102);
	assert_int_equal(histogram_percentile(&histogram, 100), 10010000);
	latencies_of(&latencies, &absent, &histogram);
	assert_int_equal(histogram.calls, 0);
}

/* Short lengths and long ones are kept in different ways, and so are counts past 32 bits. */
static void latencies_of_any_length_add_up(void **state)
{
	static const struct function function = { .name = "f", .dso = "", .index = 3 },
				     other = { .name = "g", .dso = "", .index = 4 };
	AUTO(latencies_free) struct latencies latencies = { 0 }, part = { 0 };
	struct histogram histogram;
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		uint64_t length = random_next(&seed) >> random_below(&seed, 64);
		struct call_length lengths[] = { { length, 3 }, { length, 3 }, { 5, 4 } };
		latencies_add_all(&part, lengths, COUNT_OF(lengths));
		if (part.by_function.count > 3 && length < 1 << 22)
			part.rows.items[0]
				.cells[latency_bucket_number(length) % BUCKETS_IN_ROW]
				.calls = UINT32_MAX;
		latencies_absorb(&latencies, &part);
		latencies_add(&part, 3, length);
		latencies_absorb(&latencies, &part);
		latencies_finish(&latencies);

		latencies_of(&latencies, &function, &histogram);
		assert_int_equal(histogram.count, 1);
		assert_int_equal(histogram.calls, length < 1 << 22 ? UINT32_MAX + 1ULL : 3);
		assert_int_equal(histogram_percentile(&histogram, 0), length);
		assert_int_equal(histogram_percentile(&histogram, 100), length);
		latencies_of(&latencies, &other, &histogram);
		assert_int_equal(histogram.calls, 1);
		latencies_free(&latencies);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_close_and_the_maximum_exact),
		cmocka_unit_test(latencies_of_any_length_add_up),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
