#include "support/beside_perf.h"

#include <stdlib.h>

#include "support/test.h"

void script_with_both(const char *arguments)
{
	need_perf();
	run_ok("perf script %s >theirs && test -s theirs", arguments);
	run_ok("hindtrace script %s >ours", arguments);
}

const char *need_new_perf(void)
{
	const char *path = getenv("HINDTRACE_NEW_PERF");
	if (!path || !*path)
		skip_test("HINDTRACE_NEW_PERF names no perf 7.2");
	assert_contains(run_ok("'%s' --version", path), "perf version 7.2");
	return path;
}

void expect_ours_is_theirs(const char *what)
{
	if (run("cmp ours theirs").status)
		fail_test("%s differs:\n%s", what, run("diff ours theirs | head").out);
}

void expect_script_as_perf(const char *arguments)
{
	script_with_both(arguments);
	expect_ours_is_theirs(arguments);
}
