/* A translated program does what it does natively, and its recording decodes. */
#include <sys/stat.h>

#include "support/reported.h"
#include "support/translation.h"

static void check_scenes(const char *program)
{
	need_subject(program);
	AUTO_FREE char *scenes = strdup(run_ok("./%s", program));
	size_t count = 0;
	for (char *rest = scenes, *scene; (scene = strsep(&rest, "\n")) && scene[0]; count++)
		assert_runs_as_natively(format("./%s %s", program, scene));
	assert_true(count >= 10);
}

static void signals(void **state)
{
	check_scenes("signals");
}

static void code_that_changes(void **state)
{
	need_translation();
	write_text(
		"first.c",
		"int entry(void) { int s = 0; for (volatile int i = 0; i < 9; i++) s += i; return s; }");
	write_text("second.c", "static int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
			       "int entry(void) { return f(7); }");
	run_ok("cc -O1 -shared -fPIC first.c -o first.so && cc -shared -fPIC second.c -o second.so");
	check_scenes("code");

	assert_runs_as_natively("./code reloads_libraries");
	assert_int_equal(reported_sum("--dsos first.so", "entry", "calls"), 4);
	assert_int_equal(reported_sum("--dsos second.so", "f", "calls"), 2 * 41);
	assert_runs_as_natively("./code patches_own_text");
	assert_int_equal(reported_sum("--dsos code", "patched", "calls"), 6);
}

static void threads_and_processes(void **state)
{
	check_scenes("tasks");
	assert_runs_as_natively("./tasks many_threads");
	assert_int_equal(reported_sum("", "marker", "calls"), 500);
	assert_runs_as_natively("./tasks forks_from_threads");
	assert_int_equal(reported_sum("", "marker", "calls"), 20);
	assert_runs_as_natively("./tasks names_threads");
	assert_int_equal(reported_sum("--comms by-itself", "marker", "calls"), 1);
	assert_int_equal(reported_sum("--comms by-another", "marker", "calls"), 1);
}

static void races_with_the_runtime(void **state)
{
	check_scenes("extremes");
}

static void static_programs_and_scripts(void **state)
{
	need_subject("signals");
	run_ok("cc -O1 -static -pthread -o static '" TRANSLATED_PROGRAMS "/signals.c' && "
	       "cc -O1 -static-pie -pthread -o static-pie '" TRANSLATED_PROGRAMS "/signals.c'");
	assert_runs_as_natively("./static faults");
	assert_runs_as_natively("./static-pie cancels");
	write_text("script", "#!/bin/sh -e\necho \"$0 $1\"; date -d @0 -u | tr a-z A-Z; exit 7\n");
	chmod(scratch("script"), 0700);
	assert_int_equal(assert_runs_as_natively("./script 'an argument'").status, 7);
	assert_contains(run_ok("hindtrace info"), " tr\n");
}

static void any_limit_on_the_stack(void **state)
{
	need_translation();
	write_text(
		"deep.c",
		"#include <stdio.h>\n"
		"int deep(int n) { volatile char room[1000] = { 1 }; return n ? deep(n - 1) + room[0] : 0; }\n"
		"int main(void) { printf(\"%d\\n\", deep(30000)); }");
	run_ok("cc -o deep deep.c");
	if (run("ulimit -s unlimited").status)
		skip_test("the stack has a hard limit");
	assert_string_equal(assert_runs_as_natively("sh -c 'ulimit -s unlimited; ./deep'").out,
			    "30000\n");
	assert_int_equal(reported_sum("", "deep", "calls"), 30001);
	assert_int_equal(assert_runs_as_natively("sh -c 'ulimit -s 64; exec ./deep'").status,
			 128 + 11);
}

static void addresses_are_those_of_a_native_run(void **state)
{
	need_translation();
	if (run("setarch -R true").status)
		skip_test("addresses cannot be fixed here");
	const char *maps = "setarch -R grep -E '/usr|/lib|/bin|heap|stack|vdso' /proc/self/maps";
	assert_same_lines(run_ok(TRANSLATE " -- %s", maps), run_ok("%s", maps));
}

/* As under systemd, which ignores SIGPIPE. The recorder has its own use for each of these. */
static void ignored_signals_are_inherited(void **state)
{
	static const char *const callers[] = { "env --default-signal",
					       "env --ignore-signal=PIPE,XFSZ,CHLD,USR2" };
	const char *probe = "grep -E 'Sig(Blk|Ign)' /proc/self/status";
	need_translation();
	for (size_t i = 0; i < COUNT_OF(callers); i++)
		assert_string_equal(
			run_ok("timeout -s KILL 200 %s hindtrace record --translate -q -- %s",
			       callers[i], probe),
			run_ok("timeout -s KILL 200 %s %s", callers[i], probe));
}

static void sanitizer_builds(void **state)
{
	need_translation();
	/* A stale pointer could hide one leak, and one race may be missed: so there are many. */
	write_text("leak.c",
		   "#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
		   "void *volatile kept; long shared[9]; int done;\n"
		   "void *other(void *p) {\n"
		   "  for (int i = 0; i < 9; i++) {\n"
		   "    shared[i]++; __atomic_store_n(&done, i + 1, __ATOMIC_RELAXED);\n"
		   "    kept = malloc(77); usleep(1000); }\n"
		   "  return kept = 0; }\n"
		   "int main(void) {\n"
		   "  pthread_t t; pthread_create(&t, 0, other, 0);\n"
		   "  for (int i = 0; i < 9; i++) {\n"
		   "    while (__atomic_load_n(&done, __ATOMIC_RELAXED) <= i) usleep(500);\n"
		   "    shared[i]++; }\n"
		   "  pthread_join(t, 0); }");
	static const char *const kinds[][2] = { { "address", "byte(s) leaked" },
						{ "thread", "data race" } };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const char *command = "setarch -R " OWN_SANITIZER "./leak";
		if (run("cc -pthread -fsanitize=%s -o leak leak.c", kinds[i][0]).status ||
		    !strstr(run("%s", command).err, kinds[i][1]))
			skip_test("the sanitizers do not work here");
		assert_contains(assert_runs_as_natively(command).err, kinds[i][1]);
		assert_int_equal(reported_sum("", "other", "calls"), 1);
	}
}

static void another_pid_namespace(void **state)
{
	need_subject("tasks");
	if (run("unshare -pfi --mount-proc true").status)
		skip_test("namespaces cannot be made here");
	assert_runs_as_natively(
		"unshare -pfi --mount-proc sh -c './tasks forks_from_threads; ./tasks many_threads; echo $$'");
	assert_int_equal(reported_sum("", "marker", "calls"), 520);

	/* Its first process outlives a signal that would kill any other, and is still traced. */
	assert_runs_as_natively(
		"unshare -pf sh -c 'kill -ABRT $$; kill -SEGV $$; ./tasks forks_from_threads; ./tasks many_threads; echo $$'");
	assert_int_equal(reported_sum("", "marker", "calls"), 520);
}

static void make_runs_compilers_side_by_side(void **state)
{
	need_translation();
	need_program("make");
	write_text("Makefile",
		   "all: a.s b.s c.s d.s\n\tcksum $^; rm $^\n"
		   "%.s:\n\techo 'int $*(int x) { return x * 3; }' | cc -xc -S -o $@ -\n");
	assert_runs_as_natively("env -u MAKEFLAGS make -s -j4");
	assert_string_equal(run_ok("hindtrace info | grep -c ' cc1$'"), "4\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(signals),
		cmocka_unit_test(code_that_changes),
		cmocka_unit_test(threads_and_processes),
		cmocka_unit_test(races_with_the_runtime),
		cmocka_unit_test(static_programs_and_scripts),
		cmocka_unit_test(any_limit_on_the_stack),
		cmocka_unit_test(addresses_are_those_of_a_native_run),
		cmocka_unit_test(ignored_signals_are_inherited),
		cmocka_unit_test(sanitizer_builds),
		cmocka_unit_test(another_pid_namespace),
		cmocka_unit_test(make_runs_compilers_side_by_side),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
