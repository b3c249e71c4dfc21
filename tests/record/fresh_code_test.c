/* A snapshot holds the generated code of its own time, though all of it is dated to the start. */
#include "record/software/periods.h"
#include "support/translation.h"

static void check_bound(const char *recorder, const char *scene)
{
	run_ok("rm -f perf.data*; hindtrace record %s -q -S4K ./fresh_code %s", recorder, scene);
	assert_decodes();
	/* All 4,000 pages would be 16 MB. A recorder that lags cannot tell which came later. */
	assert_in_range(strtol(run_ok("cat perf.data.*.code | wc -c"), NULL, 10), 4096, 8 << 20);
}

static void translation_keeps_none_for_a_sleeper(void **state)
{
	need_subject("fresh_code");
	check_bound("--translate", "beside_sleepers");
}

static void emulation_keeps_none_that_is_unmapped(void **state)
{
	need_emulation();
	need_subject("fresh_code");
	check_bound("--emulate", "behind_another_clock");
}

static void a_child_that_shares_memory_has_its_code(void **state)
{
	need_subject("fresh_code");
	assert_int_equal(run(TRANSLATE " -S ./fresh_code in_a_vfork").status, 128 + 9);
	assert_decodes();
}

static void a_long_sleep_does_not_need_what_its_end_overlaps(void **state)
{
	struct period items[] = { { .from = 90, .until = 95, .last_serial = 4000 },
				  { .from = 10, .until = 100, .last_serial = 7 },
				  { .from = 20, .until = 30, .last_serial = 5 } };
	period_list list = { .items = items, .count = COUNT_OF(items) };

	periods_join(&list);
	assert_int_equal(periods_last_serial(&list, 9), 0);
	assert_int_equal(periods_last_serial(&list, 89), 7);
	assert_int_equal(periods_last_serial(&list, 90), 4000);
	assert_true(periods_meet(&list, (struct period){ .from = 89, .until = 89 }));
	assert_true(periods_meet(&list, (struct period){ .from = 100, .until = 200 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(translation_keeps_none_for_a_sleeper),
		cmocka_unit_test(emulation_keeps_none_that_is_unmapped),
		cmocka_unit_test(a_long_sleep_does_not_need_what_its_end_overlaps),
		cmocka_unit_test(a_child_that_shares_memory_has_its_code),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
