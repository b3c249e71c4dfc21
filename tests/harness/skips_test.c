/* In a strict run, a skip fails unless its reason is listed. */
#include "support/test.h"

#define CHECK "awk -f '" SOURCE_DIR "/scripts/skips.awk' "

static void only_a_listed_reason_is_allowed(void **state)
{
	write_text("allowed", "# no such tool\n\nno such file\n");
	write_text("listed", "1/2 Test: a.b\n[ RUN      ] first\nskipped: no such file\n");
	write_text("other", "2/2 Test: c.d\n[ RUN      ] second\nskipped: no such tool\n");
	run_ok("cat listed other >both");

	assert_string_equal(run_ok(CHECK "-v strict=1 allowed listed"),
			    "1 skipped cases\n    1  no such file: a.b\n");
	assert_contains(run_ok(CHECK "-v strict=0 allowed both"), "2 skipped cases\n");
	assert_contains(run_expecting(1, CHECK "-v strict=1 allowed both").out,
			"see allowed\n  c.d second: no such tool\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_a_listed_reason_is_allowed) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
