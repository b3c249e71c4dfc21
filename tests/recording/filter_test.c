#include "recording/filter.h"

#include "support/test.h"

static const struct perf_header header = { .first_sample_time = 1000, .last_sample_time = 2000 };

static void expect_times(const char *option, const char *expected)
{
	struct hind_error err;
	struct filter filter;
	assert_ok(filter_init(&(struct filter_spec){ .time = option }, &header, &err, &filter),
		  &err);

	const char *actual = "";
	vec_for_each(range, &filter.times.ranges) {
		actual = format("%s[%lld %lld]", actual, (long long)range->first,
				(long long)range->last);
		assert_true(filter_accepts_time(&filter, range->first));
		assert_true(filter_accepts_time(&filter, range->last));
	}
	assert_string_equal(actual, expected);
	filter_free(&filter);
}

static void times_in_seconds_are_exact(void **state)
{
	(void)state;
	expect_times("1.5,2.000000001", "[1500000000 2000000001]");
	expect_times("1730404.111246123,", "[1730404111246123 -1]");
	expect_times(",.25", "[0 250000000]");
	expect_times("3,4 1,2", "[1000000000 2000000000][3000000000 4000000000]");
	expect_times("1,5 2,3", "[1000000000 5000000000]");
}

static void shares_split_the_recording_without_overlap(void **state)
{
	(void)state;
	expect_times("10%", "[1000 1099]");
	expect_times("10%/2", "[1100 1199]");
	expect_times("10%/10", "[1900 2000]");
	expect_times("0%-12.5%,50%-100%", "[1000 1124][1500 2000]");
}

static void malformed_options_are_named(void **state)
{
	(void)state;
	static const char *const times[] = {
		"",	 "x",	   "2,1",     "1,2,3", "1.0000000001,2", "99999999999,",
		"10%/0", "10%/11", "20%-10%", "101%",  "10%-20"
	};
	struct hind_error err;
	struct filter filter;
	for (size_t at = 0; at < COUNT_OF(times); at++) {
		struct filter_spec spec = { .time = times[at] };
		assert_int_equal(filter_init(&spec, &header, &err, &filter), HIND_ERR_ARGUMENT);
		assert_contains(err.message, format("--time: '%s'", times[at]));
	}
	assert_int_equal(filter_init(&(struct filter_spec){ .cpus = "0,3-1" }, NULL, &err, &filter),
			 HIND_ERR_ARGUMENT);
	assert_int_equal(filter_init(&(struct filter_spec){ .time = "10%" }, NULL, &err, &filter),
			 HIND_ERR_UNSUPPORTED);
}

static void a_sample_must_pass_every_list(void **state)
{
	(void)state;
	struct filter_spec spec = { .time = "1,2",
				    .cpus = "0,2-5",
				    .pids = "10,20",
				    .tids = "11",
				    .comms = "gzip,Web Content" };
	struct hind_error err;
	struct filter filter;
	assert_ok(filter_init(&spec, NULL, &err, &filter), &err);

	assert_true(filter_accepts_time(&filter, 0));
	assert_false(filter_accepts_time(&filter, 2000000001));
	assert_true(filter_accepts_cpu(&filter, 5));
	assert_true(filter_accepts_cpu(&filter, -1));
	assert_false(filter_accepts_cpu(&filter, 1));
	assert_true(filter_accepts_thread(&filter, 20, 11, "Web Content"));
	assert_false(filter_accepts_thread(&filter, 11, 11, "gzip"));
	assert_false(filter_accepts_thread(&filter, 10, 10, "gzip"));
	assert_false(filter_accepts_thread(&filter, 10, 11, "gz"));
	filter_free(&filter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_in_seconds_are_exact),
		cmocka_unit_test(shares_split_the_recording_without_overlap),
		cmocka_unit_test(malformed_options_are_named),
		cmocka_unit_test(a_sample_must_pass_every_list),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
