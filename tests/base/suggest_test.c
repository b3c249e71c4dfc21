#include "support/test.h"

#include "base/suggest.h"

static const char *meant_by(const char *typed)
{
	static const char *const names[] = { "record", "report", "script", "sym", "symoff" };
	struct suggestion suggestion = suggestion_for(typed, strcspn(typed, ","));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		suggestion_consider(&suggestion, names[i]);
	return suggestion.best;
}

static void the_closest_name_is_suggested(void **state)
{
	assert_string_equal(meant_by("reprot"), "report");
	assert_string_equal(meant_by("recrd"), "record");
	assert_string_equal(meant_by("SCRIPT"), "script");
	assert_string_equal(meant_by("smy,ip"), "sym");
	assert_string_equal(meant_by("symof"), "symoff");
}

static void nothing_is_suggested_for_an_unrelated_word(void **state)
{
	assert_null(meant_by(""));
	assert_null(meant_by("annotate"));
	assert_null(meant_by(format("%0500d", 0)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_closest_name_is_suggested),
		cmocka_unit_test(nothing_is_suggested_for_an_unrelated_word),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
