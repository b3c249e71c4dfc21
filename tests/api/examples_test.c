#include "support/cursors.h"
#include "support/machine.h"
#include "support/spe.h"

#define EXAMPLE(name) "'" BUILD_DIR "/examples/" name "' "

static void slowest_calls_ranks_a_function(void **state)
{
	record_subject();
	assert_contains(run_ok(EXAMPLE("slowest_calls") "subject.data work | tee calls"),
			"10 calls\n");
	run_ok("tail -n +3 calls | sort -c -s -n -r -k 1,1");
	/* Each thread makes one call of each length. */
	assert_string_equal(
		run_ok("awk 'NR > 2 { print $2 }' calls | sort | uniq -c | awk '{ print $1 }' | xargs"),
		"2 2 2 2 2\n");
}

static void edge_counts_are_those_that_ran_with_either_library(void **state)
{
	AUTO_MACHINE struct machine machine;
	const struct walker *walker =
		machine_begin_walk(&machine, (struct machine_options){ 0 }, 20000);
	machine_save_and_end(&machine);
	write_file(scratch("path"), walker->path.bytes, walker->path.size);

	const char *counts = run_ok(EXAMPLE("edge_counts") "perf.data | tee counts");
	run_ok("sort -c -s -n -r -k 1,1 counts");
	assert_same_lines(run_ok("awk '{ print $1, $2, $5 }' counts | sort"),
			  run_ok("sort path | uniq -c | awk '{ print $1, $2, $3 }' | sort"));
	assert_same_lines(run_ok("'%s/tests/static_edge_counts' perf.data", BUILD_DIR), counts);
}

static void spe_loads_are_sorted_by_latency(void **state)
{
	static const uint16_t latencies[] = { 4, 300, 7, 5, 400, 8 };
	struct text trace = { 0 };

	for (size_t i = 0; i < COUNT_OF(latencies); i++)
		put_load(&trace, SPE_STORY_TEXT + 4 * i, 0x7000, latencies[i], 10 + i);
	assert_same_lines(run_ok(EXAMPLE("spe_loads") "'%s' | tr -s ' '", spe_recording_of(&trace)),
			  " cycles loads L1 misses slowest\n"
			  " 256-511 2 0 400 at 400010 [unknown]\n"
			  " 8-15 1 0 8 at 400014 [unknown]\n"
			  " 4-7 3 0 7 at 400008 [unknown]\n");
}

static void an_example_reports_a_failure(void **state)
{
	struct outcome outcome = run(EXAMPLE("edge_counts") "absent.data");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "absent.data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slowest_calls_ranks_a_function),
		cmocka_unit_test(edge_counts_are_those_that_ran_with_either_library),
		cmocka_unit_test(spe_loads_are_sorted_by_latency),
		cmocka_unit_test(an_example_reports_a_failure),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
