/* Time is real, and one for all. Only orders and lower bounds are asserted, which no
 * load changes. */
#include <inttypes.h>

#include "pt/pause.h"
#include "support/reported.h"
#include "support/translation.h"

enum { MS = 1000000 };

static void a_cause_comes_before_its_effect(void **state)
{
	need_subject("timing");
	assert_runs_as_natively("./timing takes_turns");
	static const char *const readers[] = { "hindtrace", "perf" };
	for (size_t i = 0; i < COUNT_OF(readers); i++)
		assert_string_equal(
			run_ok("%s script --ns --itrace=b -F time,flags,ip,sym | awk '/return/ && / p[io]ng$/ { print $1, $NF }' | "
			       "sort -n | cut -d' ' -f2 | uniq | wc -l",
			       readers[i]),
			"400\n");
}

static void the_clock_is_clock_monotonic(void **state)
{
	enum {
		TOLERANCE_NS = 200000
	}; /* for the error in its rate, over a run that may be held up */
	need_subject("timing");
	char *rest;
	uint64_t before =
		strtoull(run_ok(TRANSLATE " -e syscalls:sys_enter_getppid ./timing tells_the_time"),
			 &rest, 10);
	uint64_t sample = strtoull(
		run_ok("hindtrace script --no-itrace --ns -F time | tr -d ' .:'"), NULL, 10);
	assert_in_range(sample, before - TOLERANCE_NS, strtoull(rest, NULL, 10) + TOLERANCE_NS);
}

static void a_busy_thread_is_not_taken_for_asleep(void **state)
{
	need_subject("timing");
	uint64_t after = strtoull(run_ok(TRANSLATE " ./timing works_without_branching"), NULL, 10);
	const char *returned = run_ok("hindtrace script --ns --itrace=r -F time,ip,sym | "
				      "awk '/getppid$/ { print $1 }' | tr -d .:");
	assert_in_range(strtoull(returned, NULL, 10), 1, after + 50ULL * MS);
}

static void a_wait_shows_who_held_the_lock(void **state)
{
	need_subject("timing");
	uint64_t lock = strtoull(
		run_ok(TRANSLATE " -e syscalls:sys_enter_futex ./timing waits_for_lock"), NULL, 16);
	const char *range = run_ok(
		"hindtrace report -e intel_pt --function request | grep -m1 -oE '[0-9.]+,[0-9]+\\.[0-9]+' | tr -d '\\n'");
	assert_contains(run_ok("hindtrace report -e intel_pt --csv --time %s", range),
			"\nrebuild_index,");
	assert_true(reported_sum("-e intel_pt", "rebuild_index", "total_ns") >= 199 * MS);

	assert_contains(run_ok("hindtrace script --itrace=e"), format("uaddr: 0x%08" PRIx64, lock));
	run_ok(TRANSLATE " ./timing waits_for_lock >lock");
	lock = strtoull(read_file(scratch("lock"), NULL), NULL, 16);
	assert_contains(run_ok("hindtrace dump | grep MNT"),
			format("%" PRIx64, pause_payload(PAUSE_FUTEX_ADDRESS, lock)));
}

static void sleeping_and_translating_are_shown_apart(void **state)
{
	need_subject("timing");
	struct outcome outcome =
		run_expecting(0, "hindtrace record --translate ./timing waits_for_lock");
	assert_true(reported_sum("", "main", "recorder_ns") > 0);
	if (strstr(outcome.err, "does not report context switches"))
		skip_test("the kernel does not report context switches");
	const char *times = run_ok(
		"hindtrace report --csv | awk -F, '/nanosleep/ { self += $6; off += $12 } END { printf \"%%.0f %%.0f\", off, self }'");
	char *rest;
	uint64_t off_cpu = strtoull(times, &rest, 10);
	assert_true(off_cpu >= 150 * MS && strtoull(rest, NULL, 10) < off_cpu);
	assert_contains(run_ok("perf script --itrace=e --show-switch-events"),
			"PERF_RECORD_SWITCH OUT");
}

static void tracepoints_get_exact_stacks(void **state)
{
	need_subject("timing");
	need_perf();
	run_ok(TRANSLATE " -e 'syscalls:*getppid' ./timing takes_turns");
	const char *samples = run_ok("hindtrace script --no-itrace");
	assert_same_lines(samples, run_ok("perf script --no-itrace"));
	assert_string_equal(run_ok("hindtrace script --itrace=e -F ip,sym | grep -c ' pong$'"),
			    "400\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cause_comes_before_its_effect),
		cmocka_unit_test(the_clock_is_clock_monotonic),
		cmocka_unit_test(a_busy_thread_is_not_taken_for_asleep),
		cmocka_unit_test(a_wait_shows_who_held_the_lock),
		cmocka_unit_test(sleeping_and_translating_are_shown_apart),
		cmocka_unit_test(tracepoints_get_exact_stacks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
