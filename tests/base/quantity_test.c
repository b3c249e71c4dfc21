#include "support/test.h"

#include "base/quantity.h"

typedef int parser(const char *text, struct hind_error *err, uint64_t *out);

static void quantities_are_read_exactly(void **state)
{
	static const struct {
		parser *parse;
		const char *text;
		uint64_t value;
	} cases[] = {
		{ parse_number, "010", 10 },
		{ parse_number, "0xFf", 255 },
		{ parse_number, "18446744073709551615", UINT64_MAX },
		{ parse_size, "4096", 4096 },
		{ parse_size, "0x1b", 27 },
		{ parse_size, "64k", 65536 },
		{ parse_size, "1.5M", 1572864 },
		{ parse_size, "5GiB", 5368709120 },
		{ parse_duration, "0", 0 },
		{ parse_duration, "250ns", 250 },
		{ parse_duration, ".5us", 500 },
		{ parse_duration, "1.5ms", 1500000 },
		{ parse_duration, "18446744073.70955161599999999999s", UINT64_MAX },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct hind_error err;
		uint64_t value = 1;
		assert_ok(cases[i].parse(cases[i].text, &err, &value), &err);
		assert_int_equal(value, cases[i].value);
	}
}

static void anything_else_is_refused_with_an_example(void **state)
{
	static const struct {
		parser *parse;
		const char *text, *message;
	} cases[] = {
		{ parse_number, "", "'' is not a number such as 16" },
		{ parse_number, "-1", "not a number" },
		{ parse_number, " 1", "not a number" },
		{ parse_number, "0x", "not a number" },
		{ parse_number, "12k", "not a number" },
		{ parse_number, "18446744073709551616", "too large" },
		{ parse_size, "K", "'K' is not a size such as 4096" },
		{ parse_size, "4Q", "not a size" },
		{ parse_size, "16777216T", "too large" },
		{ parse_duration, "10", "'10' is not a duration such as 250ns" },
		{ parse_duration, ".s", "not a duration" },
		{ parse_duration, "18446744073.709551616s", "too large" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct hind_error err;
		uint64_t value;
		assert_int_equal(cases[i].parse(cases[i].text, &err, &value), HIND_ERR_ARGUMENT);
		assert_contains(err.message, cases[i].message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_read_exactly),
		cmocka_unit_test(anything_else_is_refused_with_an_example),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
