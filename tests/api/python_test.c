/* Makes recordings for python/test_hindtrace.py, and runs its groups of tests. An argument names
 * another folder to take the module and the tests from. */
#include "support/cursors.h"
#include "support/spe.h"

/* The system's packages are for the system's Python, which may not be the first on the PATH. */
#define PYTHON "PATH=/usr/bin:$PATH python3"

static const char *module_folder = SOURCE_DIR "/python";

static void run_group(const char *name)
{
	need_program("python3");
	/* Python cannot load a library that has sanitizers. */
	need_plain_build();
	run_ok("PYTHONPATH='%s' HINDTRACE_LIBRARY='%s/libhindtrace.so' " PYTHON
	       " -B -X dev -m unittest test_hindtrace.%s",
	       module_folder, BUILD_DIR, name);
}

static void traces(void **state)
{
	write_busy_recording(1, true, 200);
	run_group("Traces");
	/* Another folder has an earlier version, with fewer groups. */
	if (!strcmp(module_folder, SOURCE_DIR "/python"))
		run_group("Tables");
}

static void layouts(void **state)
{
	need_program("cc");
	run_group("Layouts");
}

static void symbols(void **state)
{
	record_subject();
	run_group("Symbols");
}

static void samples(void **state)
{
	struct text trace = { 0 };
	put_load(&trace, SPE_STORY_TEXT, 0x7000, 123, 50);
	run_ok("mv '%s' load.data", spe_recording_of(&trace));

	struct perf_event event = story_tracepoint();
	struct story story;
	story_begin(&story, &event);
	write_sched_switch_format(story.writer);
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story,
		     (struct perf_sample){ .raw = (const uint8_t *)(int32_t[]){ 300, 0, -5 },
					   .raw_size = 12 });
	run_ok("mv '%s' tracepoint.data", story_end(&story));

	event = story_event();
	event.attr.sample_type |= SAMPLE_REGS_USER;
	event.attr.sample_regs_user = 1 << 7 | UINT64_C(3) << 32;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story,
		     (struct perf_sample){ .user_registers = { 2, event.attr.sample_regs_user,
							       (uint64_t[]){ 5, 1, 2 } } });
	run_ok("mv '%s' registers.data", story_end(&story));
	run_group("Samples");
}

static void numpy(void **state)
{
	need_full_run();
	if (run(PYTHON " -c 'import numpy'").status)
		skip_test("NumPy is not installed");
	write_busy_recording(1, true, 200);
	run_group("NumPy");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traces),  cmocka_unit_test(layouts), cmocka_unit_test(symbols),
		cmocka_unit_test(samples), cmocka_unit_test(numpy),
	};
	if (argc > 1)
		module_folder = argv[1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}
