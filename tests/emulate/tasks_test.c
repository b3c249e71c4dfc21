/* Threads, child processes and exec under the emulator. */
#include "support/emulation.h"

/* The names under which instructions ran, each with its number of threads. */
static const char *threads_by_name(void)
{
	return run_ok(
		"perf script -i perf.data --itrace=i100i -F comm,tid | sort -u | "
		"awk '{ print $1 }' | sort | uniq -c | awk '{ printf \"%%s:%%s \", $2, $1 }'");
}

static void every_thread_is_traced(void **state)
{
	need_scenes();
	assert_contains(run_expecting(0, RECORD " ./scenes threads").err,
			"21 threads in 1 process\n");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 20 * 1000);
	assert_contains(threads_by_name(), "worker:20 ");
}

static void threads_that_start_at_once_have_their_own_creators(void **state)
{
	need_scenes();
	run_ok(RECORD " ./scenes parents");
	assert_decodes();
	assert_contains(threads_by_name(), "a:31 b:31 c:31 d:31 ");
}

static void a_thread_outlives_the_first(void **state)
{
	need_scenes();
	run_ok(RECORD " ./scenes leader-leaves");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 1000);
}

static void a_thread_execs_its_own_program(void **state)
{
	need_scenes();
	run_ok(RECORD " ./scenes thread-execs");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 7);
}

static void a_pipeline_gives_every_process(void **state)
{
	need_emulation();
	run_ok("mkdir -p three && touch three/a three/b three/c");
	assert_string_equal(run_ok(RECORD " sh -c 'ls three | sort | wc -l'"), "3\n");
	assert_decodes();
	assert_string_equal(threads_by_name(), "ls:1 sh:4 sort:1 wc:1 ");
}

static void scripts_run_through_their_interpreters(void **state)
{
	need_scenes();
	run_ok("printf '#! /bin/sh -e \\necho \"$0\" \"$@\"; ./scenes short\\n' >inner && "
	       "printf '#!./inner two words' >outer && chmod +x inner outer");
	const char *native = run_ok("./outer last");
	assert_string_equal(run_ok(RECORD " ./outer last"), native);
	assert_contains(threads_by_name(), "outer:");
	assert_string_equal(run_ok(RECORD " env ./outer last"), native);
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 7);
}

static void a_failed_exec_returns_to_the_program(void **state)
{
	need_scenes();
	run_ok("echo ./scenes short >bare && chmod +x bare");
	assert_string_equal(run_ok(RECORD " sh -c './absent; echo $?; /; echo $?; ./bare'"),
			    "127\n126\n");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 7);
}

static void the_environment_passes_through(void **state)
{
	need_emulation();
	const char *with = "env -i PATH=\"$PATH\" A=1,2 'B=x y' EMPTY=";
	assert_string_equal(run_ok("%s " RECORD " env env", with), run_ok("%s env", with));

	/* QEMU itself would load this library, and say so a second time. */
	run_ok("echo '#include <stdio.h>\n__attribute__((constructor)) void f(void) { "
	       "puts(\"loaded\"); fflush(stdout); }' | cc -shared -fPIC -xc -o loud.so -");
	assert_string_equal(run_ok(RECORD " env LD_PRELOAD=./loud.so true"), "loaded\n");
}

static void several_threads_come_with_a_note_on_their_order(void **state)
{
	static const char note[] = "the order between threads is not real";
	static const char *const views[] = {
		"script --itrace=i1000i",  "report --csv",
		"report --time 0%-50%",	   "export -o page.html",
		"export -o trace.pftrace", "export --format csv",
	};
	need_scenes();
	run_ok(RECORD " -o one.data ./scenes short && " RECORD " ./scenes leader-leaves");
	for (size_t i = 0; i < COUNT_OF(views); i++) {
		assert_null(
			strstr(run_expecting(0, "hindtrace %s -i one.data", views[i]).err, note));
		struct outcome outcome = run("hindtrace %s", views[i]);
		assert_int_equal(outcome.status, 0);
		assert_contains(outcome.err, note);
		assert_null(strstr(outcome.out, note));
	}
	run_ok("grep -q '%s' trace.pftrace", note);
	assert_contains(run_ok("hindtrace info"), note);
	assert_null(strstr(run_ok("hindtrace info -i one.data"), note));
	assert_string_equal(
		run_expecting(0, "hindtrace script --tid $(perf script -i perf.data --itrace=i100i "
				 "-F tid | tail -n 1)")
			.err,
		"");
}

static void a_child_is_killed_while_it_runs(void **state)
{
	need_scenes();
	run_ok("mkfifo running");
	assert_string_equal(run_ok(RECORD " -S64K sh -c './scenes endless >running & "
					  "read line <running; kill -9 $!; wait $!; echo $?'"),
			    "137\n");
	assert_decodes();
}

static void a_process_left_behind_runs_on(void **state)
{
	need_scenes();
	run_ok("mkfifo ready go done");
	struct outcome outcome =
		run_expecting(0, RECORD " sh -c '(echo >ready; read x <go; ./scenes long; "
					"echo $? >done) >/dev/null 2>&1 & read x <ready'");
	assert_contains(outcome.err, "left behind");
	assert_decodes();
	assert_string_equal(run_ok("echo >go; timeout 300 cat done"), "0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_thread_is_traced),
		cmocka_unit_test(threads_that_start_at_once_have_their_own_creators),
		cmocka_unit_test(a_thread_outlives_the_first),
		cmocka_unit_test(a_thread_execs_its_own_program),
		cmocka_unit_test(a_pipeline_gives_every_process),
		cmocka_unit_test(scripts_run_through_their_interpreters),
		cmocka_unit_test(a_failed_exec_returns_to_the_program),
		cmocka_unit_test(the_environment_passes_through),
		cmocka_unit_test(several_threads_come_with_a_note_on_their_order),
		cmocka_unit_test(a_child_is_killed_while_it_runs),
		cmocka_unit_test(a_process_left_behind_runs_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
