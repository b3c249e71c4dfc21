/* Text, and names that stay text. */
#include <inttypes.h>

#include "base/escape.h"
#include "support/test.h"

static void expect_and_empty(struct text *text, const char *expected)
{
	assert_string_equal(text_terminated(text), expected);
	text->size = 0;
}

static void numbers_print_as_with_printf(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint64_t value = round == 0 ? 1ULL << 63 : random_next(&seed) >> round % 64;
		int width = (int)random_below(&seed, 60) - 30;
		text_unsigned(&text, value, width);
		text_signed(&text, (int64_t)-value, width);
		text_hex(&text, value, width);
		text_zero_padded(&text, value, abs(width));
		expect_and_empty(&text, format("%*" PRIu64 "%*" PRId64 "%*" PRIx64 "%0*" PRIu64,
					       width, value, width, (int64_t)-value, width, value,
					       abs(width), value));
	}
}

static void a_power_of_ten_has_one_more_digit(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	uint64_t power = 1;

	for (int zeros = 0; zeros < 20; zeros++, power *= 10) {
		text_unsigned(&text, power - 1, 0);
		text_unsigned(&text, power, 40);
		expect_and_empty(&text, format("%" PRIu64 "%40" PRIu64, power - 1, power));
	}
}

static void digits_are_grouped_in_threes(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	text_grouped(&text, 0, 2);
	text_grouped(&text, 999, 4);
	text_grouped(&text, 1000, 6);
	text_grouped(&text, UINT64_MAX, 27);
	expect_and_empty(&text, " 0 999 1,000 18,446,744,073,709,551,615");
}

static void printf_of_any_length_is_appended_whole(void **state)
{
	for (int length = 0; length < 600; length++) {
		AUTO_TEXT struct text text = { 0 };
		text_char(&text, '>');
		text_printf(&text, "%*s", length, "");
		expect_and_empty(&text, format(">%*s", length, ""));
	}
}

static void padding_applies_to_the_last_part(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	text_string(&text, "a|bc");
	text_pad(&text, 2, 4);
	text_pad(&text, 2, 1);
	text_pad(&text, 0, -8);
	expect_and_empty(&text, "a|  bc  ");
}

static void a_failure_lasts(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	text_string(&text, "kept");
	assert_null(text_reserve(&text, SIZE_MAX));
	text_string(&text, "more");
	assert_true(text.failed);
	assert_string_equal(text_terminated(&text), "");
}

static void names_are_escaped_for_each_format(void **state)
{
	static const struct {
		const char *name, *plain, *json, *csv;
	} cases[] = {
		{ "", "", "\"\"", "" },
		{ "caf\xc3\xa9 \xf0\x9f\x98\x80", "caf\xc3\xa9 \xf0\x9f\x98\x80",
		  "\"caf\xc3\xa9 \xf0\x9f\x98\x80\"", "caf\xc3\xa9 \xf0\x9f\x98\x80" },
		{ "\033[m\n\x7f", "\\x1b[m\\x0a\\x7f", "\"\\u001b[m\\u000a\\u007f\"",
		  "\\x1b[m\\x0a\\x7f" },
		{ "f<\"a\",\\>", "f<\"a\",\\>", "\"f\\u003c\\\"a\\\",\\\\>\"",
		  "\"f<\"\"a\"\",\\>\"" },
		{ "=1+1", "=1+1", "\"=1+1\"", "'=1+1" },
		/* A C1 control, and a paragraph separator. */
		{ "\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"", "\\xc2\\x9b" },
		{ "\xe2\x80\xa9", "\\xe2\\x80\\xa9", "\"\\u2029\"", "\\xe2\\x80\\xa9" },
		/* Cut short, too long a form, and a surrogate. */
		{ "\xe2\x82", "\\xe2\\x82", "\"\\ufffd\\ufffd\"", "\\xe2\\x82" },
		{ "\xc0\xaf", "\\xc0\\xaf", "\"\\ufffd\\ufffd\"", "\\xc0\\xaf" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\ufffd\\ufffd\\ufffd\"",
		  "\\xed\\xa0\\x80" },
	};
	AUTO_TEXT struct text text = { 0 };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		text_name(&text, cases[i].name, 0);
		expect_and_empty(&text, cases[i].plain);
		text_json_string(&text, cases[i].name);
		expect_and_empty(&text, cases[i].json);
		text_csv_field(&text, cases[i].name);
		expect_and_empty(&text, cases[i].csv);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_print_as_with_printf),
		cmocka_unit_test(a_power_of_ten_has_one_more_digit),
		cmocka_unit_test(digits_are_grouped_in_threes),
		cmocka_unit_test(printf_of_any_length_is_appended_whole),
		cmocka_unit_test(padding_applies_to_the_last_part),
		cmocka_unit_test(a_failure_lasts),
		cmocka_unit_test(names_are_escaped_for_each_format),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
