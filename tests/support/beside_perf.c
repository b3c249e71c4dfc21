#include "support/beside_perf.h"

#include "support/test.h"

void script_with_both(const char *arguments)
{
	need_perf();
	run_ok("perf script %s >theirs && test -s theirs", arguments);
	run_ok("hindtrace script %s >ours", arguments);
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
