#include "support/translation.h"

void need_translation(void)
{
	static bool is_there;
	if (is_there)
		return;
#ifndef __x86_64__
	skip_test("translation is for x86-64");
#endif
	need_program("cc");
	need_program("perf");
	if (strstr(run(TRANSLATE " -o probe.data true").err, "ptrace is forbidden"))
		skip_test("ptrace is forbidden");
	is_there = true;
}

void need_subject(const char *name)
{
	need_translation();
	run_ok("test -e %s || cc -O1 -g -pthread -o %s '" TRANSLATED_PROGRAMS "/%s.c' -ldl", name,
	       name, name);
}

void need_attaching(void)
{
	need_subject("server");
	if (geteuid() &&
	    run("grep -qx 0 /proc/sys/kernel/yama/ptrace_scope || ! test -e /proc/sys/kernel/yama")
		    .status)
		skip_test("only root may attach here");
}

struct outcome assert_runs_as_natively(const char *command)
{
	struct outcome native = run("ulimit -c 0; timeout -s KILL 300 %s 2>native.err", command);
	struct outcome recorded = run("ulimit -c 0; " TRANSLATE " -- %s", command);
	if (strstr(recorded.err, "hindtrace:"))
		fail_test("%s: %s", command, recorded.err);
	assert_same_lines(recorded.out, native.out);
	assert_int_equal(recorded.status, native.status);
	assert_decodes();
	return recorded;
}
