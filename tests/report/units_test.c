#include "report/units.h"

#include "support/test.h"

static void a_duration_has_three_digits(void **state)
{
	static const struct {
		uint64_t nanoseconds;
		const char *text;
	} cases[] = {
		{ 0, "0 ns" },	       { 999, "999 ns" },	 { 1000, "1.00 us" },
		{ 12345, "12.3 us" },  { 99950, "100 us" },	 { 999499, "999 us" },
		{ 999500, "1.00 ms" }, { 1505000000, "1.51 s" }, { 86400000000000, "86400 s" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_TEXT struct text text = { 0 };
		text_duration(&text, cases[i].nanoseconds, 0);
		assert_string_equal(text_terminated(&text), cases[i].text);
	}
}

static void a_percentage_is_rounded_and_cannot_overflow(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	text_percent(&text, 2, 3, 7);
	text_percent(&text, 0, 0, 7);
	text_percent(&text, UINT64_MAX, UINT64_MAX, 8);
	assert_string_equal(text_terminated(&text), " 66.67%  0.00% 100.00%");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_duration_has_three_digits),
		cmocka_unit_test(a_percentage_is_rounded_and_cannot_overflow),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
