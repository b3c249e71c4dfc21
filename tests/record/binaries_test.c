/* A recording outlives the files that its program mapped. */
#include "support/live_kernel.h"
#include "support/translation.h"

#define SAMPLE "timeout -s KILL 300 hindtrace record -e cpu-clock:u"
#define NO_ID "-Wl,--build-id=none"
/* In a recorded shell. */
#define STOP_RECORDER \
	"kill -STOP $PPID; until grep -q \"^State:.T\" /proc/$PPID/status; do sleep 0.01; done"
#define CONTINUE_RECORDER "kill -CONT $PPID"

static const char *const id_options[] = { "", NO_ID };

/* Builds ./alpha and ./beta, and starts ./app as a copy of the first. */
static void build(const char *options)
{
	run_ok("rm -rf .debug cache app spin perf.data*; p='%s'; cc -O1 %s -DNAME=alpha -o alpha $p && "
	       "cc -O0 %s -DNAME=beta -o beta $p && cp alpha app",
	       SOURCE_DIR "/tests/programs/one_build.c", options, options);
}

static const char *calls(const char *options)
{
	assert_string_equal(run_ok("hindtrace script --itrace=e %s", options), "");
	return run_ok("hindtrace report --csv -S alpha,beta %s | grep ,app, | cut -d, -f1,3 | sort",
		      options);
}

/* By whole names, since the shell is sampled too, and may be in isalpha(). */
static const char *sampled_functions(void)
{
	return run_ok("hindtrace script -F ip,sym | sed -nE 's/.* (alpha|beta)$/\\1/p' | uniq");
}

static void expect_each_build(const char *recorder)
{
	static const char *const changes[] = { "cp beta app", "cp beta new; mv new app",
					       "rm app; cp beta app" };
	for (size_t id = 0; id < COUNT_OF(id_options); id++) {
		for (size_t i = 0; i < COUNT_OF(changes); i++) {
			build(id_options[id]);
			run_ok("%s sh -c './app; %s; ./app'; cp /bin/true app", recorder,
			       changes[i]);
			assert_string_equal(calls(""), "alpha,100\nbeta,100\n");
		}
		run_ok("hindtrace archive -o all.tar.zst && rm -r .debug");
		assert_string_equal(calls("-i all.tar.zst"), "alpha,100\nbeta,100\n");
	}
}

static void emulation_keeps_each_build_of_a_path(void **state)
{
	need_emulation();
	expect_each_build(RECORD);
}

static void translation_keeps_each_build_of_a_path(void **state)
{
	need_translation();
	expect_each_build(TRANSLATE);
}

static void a_program_can_delete_itself(void **state)
{
	need_emulation();
	build("-static");
	run_ok(RECORD " ./app app; test ! -e app");
	assert_decodes();
	assert_int_equal(perf_call_count("alpha"), 100);
}

static void perf_reads_a_file_that_has_no_id(void **state)
{
	need_emulation();
	build(NO_ID);
	run_ok(RECORD " ./app");
	assert_decodes();
	assert_int_equal(perf_call_count("alpha"), 100);
}

static void a_stripped_copy_does_not_hide_symbols(void **state)
{
	need_emulation();
	build("");
	run_ok("strip -o bare app && " RECORD " ./bare && " RECORD " ./app && rm app");
	assert_string_equal(calls(""), "alpha,100\n");
}

static void a_writer_waits_for_a_large_copy(void **state)
{
	need_emulation();
	build("");
	run_ok("head -c 200M /dev/zero >>app");
	struct outcome outcome = run_expecting(0, RECORD " -q sh -c './app; : >app'");
	assert_string_equal(outcome.err, "");
	assert_string_equal(calls(""), "alpha,100\n");
	run_ok("rm -r .debug");
}

static void the_options_are_obeyed(void **state)
{
	need_emulation();
	build("");
	run_ok(RECORD " -N ./app && test ! -e .debug");
	assert_contains(run_ok("hindtrace buildid-list"), "/app\n");
	run_ok(RECORD " -B ./app && test ! -e .debug");
	assert_string_equal(run_ok("hindtrace buildid-list"), "");
	assert_string_equal(calls(""), "alpha,100\n");

	struct outcome outcome = run(RECORD " --buildid-dir alpha/cache ./app");
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.err, "without this copy");

	const char *list = "find cache -type f -printf '%i %T@ %m %p\\n' | sort";
	const char *copies = run_ok(RECORD " --buildid-dir cache ./app && %s", list);
	assert_contains(copies, " 600 cache/");
	assert_string_equal(run_ok(RECORD " --buildid-dir cache ./app && %s", list), copies);
	run_ok("rm app; test ! -e .debug");
	assert_string_equal(calls("--buildid-dir cache"), "alpha,100\n");
}

static void the_kernels_records_lead_to_each_build(void **state)
{
	need_live_kernel("-e cpu-clock:u");
	for (size_t id = 0; id < COUNT_OF(id_options); id++) {
		build(id_options[id]);
		write_text("copied",
			   "until find .debug -type f -exec cmp -s $1 {} \\; -print | grep -q .\n"
			   "do sleep 0.01; done\n");
		run_ok("touch spin; " SAMPLE " sh -c './app; sh copied alpha; cp beta app; ./app; "
		       "sh copied beta; rm app'");
		assert_string_equal(sampled_functions(), "alpha\nbeta\n");
	}
}

static void a_file_that_is_gone_is_not_taken_for_its_successor(void **state)
{
	need_live_kernel("-e cpu-clock:u");
	if (run("stat -f -c %%T . | grep -q 'ext\\|xfs\\|tmpfs'").status)
		skip_test("this file system may not tell files apart as the kernel's records do");
	build("");
	run_ok("touch spin; cp beta new; " SAMPLE " sh -c '" STOP_RECORDER
	       "; ./app; mv new app; " CONTINUE_RECORDER "'");
	assert_string_equal(sampled_functions(), "");
	assert_contains(run_ok("hindtrace script -F ip,dso"), "/app (deleted)");
}

static void a_deleted_file_is_reached_through_its_process(void **state)
{
	need_live_kernel("-e cpu-clock:u");
	build("");
	run_ok("touch spin; " SAMPLE " sh -c '" STOP_RECORDER "; ./app app \"" CONTINUE_RECORDER
	       "; until test -f .debug$PWD/app/*/elf; do sleep 0.01; done\"'");
	assert_string_equal(sampled_functions(), "alpha\n");
}

static void closed_descriptors_stay_closed(void **state)
{
	static const char *const recorders[] = { RECORD, SAMPLE };
	static const char probe[] =
		"sh -c 'o=; for fd in 0 1 2; do test -L /proc/$$/fd/$fd && o=$o$fd; done; "
		"echo $o >open'";
	need_emulation();
	need_live_kernel("-e cpu-clock:u");
	for (size_t i = 0; i < COUNT_OF(recorders); i++) {
		assert_string_equal(run_ok("%s %s <&- >&- 2>&- && cat open", recorders[i], probe),
				    "\n");
		run_ok("hindtrace info");
		assert_string_equal(run_ok("%s -o - %s </dev/null >piped 2>&- && cat open",
					   recorders[i], probe),
				    "0\n");
		run_ok("hindtrace info -i piped");
		assert_contains(run_expecting(1, "%s -o - true >&-", recorders[i]).err,
				"cannot write standard output");
	}
	assert_contains(run_expecting(1, "hindtrace info >&-").err, "cannot write standard output");
	assert_int_not_equal(run("hindtrace info -i - <&-").status, 0);
	run_ok("hindtrace archive -o quiet.tar.zst <&- >&- 2>&- && hindtrace info -i quiet.tar.zst");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(emulation_keeps_each_build_of_a_path),
		cmocka_unit_test(translation_keeps_each_build_of_a_path),
		cmocka_unit_test(a_program_can_delete_itself),
		cmocka_unit_test(perf_reads_a_file_that_has_no_id),
		cmocka_unit_test(a_stripped_copy_does_not_hide_symbols),
		cmocka_unit_test(a_writer_waits_for_a_large_copy),
		cmocka_unit_test(the_options_are_obeyed),
		cmocka_unit_test(the_kernels_records_lead_to_each_build),
		cmocka_unit_test(a_file_that_is_gone_is_not_taken_for_its_successor),
		cmocka_unit_test(a_deleted_file_is_reached_through_its_process),
		cmocka_unit_test(closed_descriptors_stay_closed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
