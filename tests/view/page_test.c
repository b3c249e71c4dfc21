/* Makes recordings, which tools/check_viewer.py explores in a browser. */
#include "support/emulation.h"
#include "support/specimens.h"
#include "support/subjects.h"

static void need_calls(const char *browser)
{
	need_heavy_program(browser);
	need_program("python3");
	need_emulation();
	run_ok("test -e calls.data || { cc -O1 -g -o calls '" SOURCE_DIR
	       "/bench/workloads/calls.c' && " RECORD " -q -o calls.data ./calls 1; }");
}

static void a_person_can_explore_in_chromium(void **state)
{
	need_calls("chromium");
	subject_waiters();
	specimen_write(SPECIMEN_SAMPLES, 4);
	run_ok("mv perf.data branches.data");
	specimen_write(SPECIMEN_SPE, 4);
	run_ok("mv perf.data memory.data");
	run_ok("timeout 900 python3 -B '" TOOLS_DIR "/check_viewer.py' chromium");
}

static void it_works_in_firefox(void **state)
{
	need_calls("firefox-esr");
	run_ok("timeout 900 python3 -B '" TOOLS_DIR "/check_viewer.py' firefox");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_person_can_explore_in_chromium),
		cmocka_unit_test(it_works_in_firefox),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
