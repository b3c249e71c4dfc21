/* Very many CPUs, threads, mappings, switches and frames, against what bench/crowd.c says ran. */
#include "support/test.h"

#define CROWD BUILD_DIR "/bench/crowd"
#define SUM_OF_COLUMNS "awk -F, 'NR > 1 { calls += $3; self += $4 } END { print self, calls }'"

/* Each thread's first function counts as a call too. */
static void expect_exact_totals(unsigned threads, const char *options)
{
	if (access(CROWD, X_OK))
		skip_test("the benchmark's programs are not built");
	const char *truth = run_ok("'" CROWD "' -o perf.data --threads %u %s | "
				   "awk '{ print $1, $3 + %u }'",
				   threads, options, threads);

	assert_contains(run_ok("hindtrace info"), "no gaps");
	assert_string_equal(run_ok("hindtrace report --csv -j 1 | tee one | " SUM_OF_COLUMNS),
			    truth);
	/* Workers then outgrow their shares of memory, and must start afresh. */
	run_ok("hindtrace report --csv -j 1024 | cmp - one");
}

static void a_crowded_machine_is_counted_exactly(void **state)
{
	expect_exact_totals(10000, "--cpus 256 --processes 7 --mappings 3000 --switches 30000");
}

static void so_is_one_without_rounds(void **state)
{
	expect_exact_totals(300, "--cpus 256 --mappings 20000 --switches 3000 --no-rounds");
}

static void a_stack_a_million_deep_moves_between_cpus(void **state)
{
	expect_exact_totals(2, "--cpus 2 --depth 1000000 --switches 270 --steps 10000");
	assert_contains(run_ok("cat one"), "\nf0,perf.data.so,2000002,");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crowded_machine_is_counted_exactly),
		cmocka_unit_test(so_is_one_without_rounds),
		cmocka_unit_test(a_stack_a_million_deep_moves_between_cpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
