/* `evlist`, against fixed text and against perf. */
#include "support/live_kernel.h"
#include "support/story.h"

static void settings_are_listed(void **state)
{
	struct perf_event event = story_event();
	struct story story;

	event.name = "my\033event";
	event.attr = (struct perf_attr){ .type = EVENT_SOFTWARE,
					 .config = 2,
					 .sample_period = 99,
					 .freq = 1,
					 .sample_type =
						 SAMPLE_IP | SAMPLE_DATA_SRC | SAMPLE_IDENTIFIER };
	story_begin(&story, &event);
	story_comm(&story, "app");
	const char *evlist = format("hindtrace evlist -i %s", story_end(&story));

	assert_string_equal(run_ok("%s", evlist), "my\\x1bevent\n");
	assert_string_equal(run_ok("%s -F --trace-fields", evlist),
			    "my\\x1bevent: sample_freq=99, (not a tracepoint)\n");
	assert_string_equal(
		run_ok("%s -v", evlist),
		"my\\x1bevent: type: 1, size: 128, config: 0x2, { sample_period, sample_freq }: 99, "
		"sample_type: IP|IDENTIFIER|DATA_SRC, freq: 1\n");
	assert_contains(
		run_ok("%s -v --perf-version 7", evlist),
		": type: 1 (PERF_TYPE_SOFTWARE), size: 128, config: 0x2 (PERF_COUNT_SW_PAGE_FAULTS), {");
	assert_contains(run_expecting(2, "%s -g --trace-fields", evlist).err, "drop one");
}

static void events_are_listed_as_by_perf(void **state)
{
	static const char events[] =
		"-e 'task-clock,pair{cpu-clock,page-faults/period=7/},sched:sched_switch'";
	static const char *const options[] = {
		"", "-v", "-F", "-g", "--trace-fields", "-v --trace-fields"
	};

	need_perf();
	need_live_kernel(events);
	run_ok("perf record --no-bpf-event -N -B %s true", events);
	for (size_t i = 0; i < COUNT_OF(options); i++)
		assert_same_lines(run_ok("hindtrace evlist %s", options[i]),
				  run_ok("perf evlist %s", options[i]));
	assert_contains(run_ok("hindtrace evlist -g"), "\npair{cpu-clock,page-faults/period=7/}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_are_listed),
		cmocka_unit_test(events_are_listed_as_by_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
