/* `record --emulate` as a command: its output, its snapshots, its signals and its refusals. */
#include <signal.h>

#include "support/emulation.h"

static void assert_marks(uint64_t early, uint64_t middle, uint64_t late)
{
	assert_decodes();
	assert_int_equal(perf_call_count("mark_early"), early);
	assert_int_equal(perf_call_count("mark_middle"), middle);
	assert_int_equal(perf_call_count("mark_late"), late);
}

static void assert_refused(struct outcome outcome, int status, const char *message)
{
	assert_contains(outcome.err, message);
	assert_int_equal(outcome.status, status);
}

static void streams_and_status_pass_through(void **state)
{
	need_emulation();
	struct outcome outcome = run("echo in | " RECORD " -q sh -c 'cat; echo err >&2; exit 42'");
	assert_int_equal(outcome.status, 42);
	assert_string_equal(outcome.out, "in\n");
	assert_string_equal(outcome.err, "err\n");
	assert_string_equal(run_ok(RECORD " ls /proc/self/fd"), run_ok("ls /proc/self/fd"));
	assert_contains(run_ok("perf report -i perf.data --header-only"),
			"cpudesc : hindtrace emulator 1");
}

static void an_earlier_recording_becomes_old(void **state)
{
	need_emulation();
	assert_string_equal(run_ok("echo earlier >perf.data; " RECORD " true; cat perf.data.old"),
			    "earlier\n");
	assert_decodes();
	assert_string_equal(run_ok("stat -c %%a perf.data"), "600\n");

	run_ok("mkdir -p folder/kcore_dir && " RECORD " -o folder true");
	run_ok("test -d folder.old/kcore_dir && hindtrace info -i folder");
}

static void a_descriptor_can_be_named(void **state)
{
	need_emulation();
	assert_string_equal(run_ok(RECORD " -o /dev/fd/5 true 5>named; head -c 8 named"),
			    "PERFILE2");
}

static void a_pipe_carries_the_recording(void **state)
{
	need_scenes();
	assert_string_equal(
		run_ok(RECORD " -o - sh -c 'echo noise; ./scenes short' | perf script "
			      "-i - --itrace=ce -F addr,sym | grep -c 'mark_step\\|trace error'"),
		"7\n");
}

static void a_snapshot_keeps_the_end(void **state)
{
	need_scenes();
	run_ok(RECORD " -S16K ./scenes long");
	assert_marks(0, 0, 1);
	assert_in_range(strtoul(run_ok("wc -c <perf.data"), NULL, 10), 14000, 24000);
}

static void a_snapshot_keeps_the_latest_children(void **state)
{
	need_scenes();
	run_ok(RECORD
	       " -S4K sh -c 'for i in $(seq 12); do ./scenes short; done; ./scenes long; :'");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_late"), 1);
	assert_in_range(
		strtoul(run_ok("perf script -i perf.data --itrace=b -F tid | sort -u | wc -l"),
			NULL, 10),
		8, 11);
}

static void a_snapshot_has_only_the_code_that_it_needs(void **state)
{
	need_emulation();
	run_ok("cc -O1 -pthread -o rewrites '%s' && mkdir small && " RECORD
	       " -S8K -o small/perf.data ./rewrites 5000 && cp small/perf.data .",
	       SOURCE_DIR "/tests/programs/rewrites_code.c");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_sleeper"), 1);
	assert_int_equal(perf_call_count("mark_child"), 1);
	/* Every version would take 20 MB. */
	assert_in_range(strtoul(run_ok("cat small/* | wc -c"), NULL, 10), 1, 2000000);
}

static void a_signal_takes_a_snapshot(void **state)
{
	need_scenes();
	assert_contains(run_expecting(0, RECORD " -S32K ./scenes asks-for-snapshot").err,
			"2 snapshots");
	assert_marks(0, 1, 1);
}

static void a_trigger_takes_the_snapshot(void **state)
{
	need_scenes();
	run_ok(RECORD " -S16K --trigger mark_middle ./scenes long");
	assert_marks(0, 1, 0);
	assert_contains(run_ok("perf script -i perf.data --itrace=i1i -F ip,sym | tail -n 1"),
			"mark_middle");

	run_ok(RECORD " --trigger usleep ./scenes sleeps");
	assert_marks(1, 0, 0);
}

/* The function in which the snapshot ends, or "" if the trigger was never reached. */
static const char *triggered_in(const char *function, const char *scene)
{
	const char *messages =
		run_expecting(0, RECORD " -S16K --trigger %s ./ifunc %s", function, scene).err;
	assert_contains(messages, "1 snapshot");
	assert_null(strstr(messages, "not found"));
	if (strstr(messages, "never reached"))
		return "";
	assert_contains(run_ok("hindtrace script --itrace=b -F ip,sym"), "before_call");
	return run_ok("hindtrace script --itrace=i1i -F ip,sym | tail -n 1");
}

static void a_trigger_is_what_the_programs_calls_reach(void **state)
{
	static const char *const linkings[] = { "-Wl,-z,lazy", "-static" };
	need_emulation();
	for (size_t i = 0; i < COUNT_OF(linkings); i++) {
		run_ok("cc -O1 -fno-builtin %s -o ifunc '%s/tests/programs/trigger_ifunc.c'",
		       linkings[i], SOURCE_DIR);
		assert_contains(triggered_in("pick", "pick"), "chosen");
		assert_string_equal(triggered_in("pick", "rejected"), "");
		assert_string_not_equal(triggered_in("strstr", "strstr"), "");
		assert_string_equal(triggered_in("strstr", "rejected"), "");
		if (i == 0) {
			assert_string_not_equal(triggered_in("strlen", "strlen"), "");
			assert_contains(triggered_in("__libc_malloc", "malloc"), "malloc");
			assert_string_equal(triggered_in("mmap", "rejected"), "");
		}
	}
}

static void a_missed_trigger_is_reported(void **state)
{
	need_scenes();
	assert_contains(run_expecting(0, RECORD " --trigger mark_signal ./scenes sleeps").err,
			"never reached");
	assert_marks(1, 0, 1);
	assert_contains(run_expecting(0, RECORD " --trigger no_such ./scenes short").err,
			"not found");
}

static void an_interrupt_gives_a_complete_file(void **state)
{
	need_scenes();
	assert_int_equal(run(RECORD " ./scenes signals-recorder").status, 128 + SIGINT);
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 1000);
	assert_contains(run_ok("perf buildid-list -i perf.data"), "/scenes");
}

static void a_program_that_ignores_the_interrupt_is_ended(void **state)
{
	need_scenes();
	assert_int_equal(
		run(RECORD " sh -c 'trap \"\" INT; exec ./scenes signals-recorder'").status,
		128 + SIGTERM);
	assert_int_equal(perf_call_count("mark_step"), 1000);
}

static void a_program_that_is_stopped_is_ended(void **state)
{
	need_emulation();
	run_expecting(128 + SIGTERM,
		      RECORD " sh -c 'trap \"\" INT; kill -INT $PPID; kill -STOP $$'");
}

static void a_killed_recorder_leaves_a_readable_file(void **state)
{
	need_scenes();
	/* The program fills its ring after the recorder has gone, and still gets to its end. */
	struct outcome outcome = run_expecting(
		128 + SIGKILL, RECORD " sh -c './scenes short; ./scenes long; kill -9 $PPID; "
				      "i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done; "
				      "./scenes long; echo finished' | timeout 300 cat");
	assert_string_equal(outcome.out, "finished\n");
	assert_string_equal(run_ok("perf script -i perf.data --itrace=r -F ip,sym | "
				   "grep -c -m 7 mark_step"),
			    "7\n");
}

static void a_full_disk_gives_an_error_and_a_readable_file(void **state)
{
	need_scenes();
	assert_refused(run("ulimit -f 100; " RECORD " ./scenes endless"), 1,
		       "cannot write perf.data: File too large");
	assert_true(perf_call_count("mark_step") > 1000);
	assert_contains(run_ok("perf buildid-list -i perf.data"), "/scenes");
	assert_refused(run(RECORD " -o /dev/full true"), 1, "No space left");
}

static void unusable_programs_are_refused(void **state)
{
	need_scenes();
	run_ok("cp scenes foreign && printf '\\267' | dd of=foreign bs=1 seek=18 conv=notrunc && "
	       "echo text >plain && printf '#!/bin/sh\\r\\n' >crlf && chmod +x plain crlf && "
	       "echo kept >perf.data");
	assert_refused(run(RECORD " no-such-program"), 1, "not found in PATH");
	assert_refused(run(RECORD " ./foreign"), 1, "only x86-64");
	assert_refused(run(RECORD " ./plain"), 1, "#!");
	assert_refused(run(RECORD " ./crlf"), 1, "interpreter '/bin/sh\\x0d'");
	assert_refused(run(RECORD " ./perf.data"), 1, "Permission denied");
	assert_refused(run(RECORD " -o absent/x true"), 1, "absent/x");
	assert_refused(run(RECORD), 2, "name a program");
	assert_refused(run(RECORD " -S10 true"), 2, "from 1K to 1G");
	assert_string_equal(run_ok("! ls perf.data*tmp && cat perf.data"), "kept\n");
}

static void an_unusable_qemu_is_explained(void **state)
{
	need_emulation();
	run_ok("echo kept >perf.data");
	assert_refused(run("HINDTRACE_QEMU= PATH=$(dirname \"$(command -v hindtrace)\") "
			   "hindtrace record --emulate /bin/true"),
		       1, "install the package qemu-user");
	assert_refused(run("HINDTRACE_QEMU=false " RECORD " true"), 1, "did not load our plugin");
	assert_string_equal(run_ok("! ls perf.data*tmp && cat perf.data"), "kept\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_and_status_pass_through),
		cmocka_unit_test(an_earlier_recording_becomes_old),
		cmocka_unit_test(a_descriptor_can_be_named),
		cmocka_unit_test(a_pipe_carries_the_recording),
		cmocka_unit_test(a_snapshot_keeps_the_end),
		cmocka_unit_test(a_snapshot_keeps_the_latest_children),
		cmocka_unit_test(a_snapshot_has_only_the_code_that_it_needs),
		cmocka_unit_test(a_signal_takes_a_snapshot),
		cmocka_unit_test(a_trigger_takes_the_snapshot),
		cmocka_unit_test(a_trigger_is_what_the_programs_calls_reach),
		cmocka_unit_test(a_missed_trigger_is_reported),
		cmocka_unit_test(an_interrupt_gives_a_complete_file),
		cmocka_unit_test(a_program_that_ignores_the_interrupt_is_ended),
		cmocka_unit_test(a_program_that_is_stopped_is_ended),
		cmocka_unit_test(a_killed_recorder_leaves_a_readable_file),
		cmocka_unit_test(a_full_disk_gives_an_error_and_a_readable_file),
		cmocka_unit_test(unusable_programs_are_refused),
		cmocka_unit_test(an_unusable_qemu_is_explained),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
