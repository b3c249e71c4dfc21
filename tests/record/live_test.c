/* Recordings on the real kernel, as perf reads them. */
#include <signal.h>

#include "support/fake_machine.h"
#include "support/live_kernel.h"

#define RECORD "timeout -s KILL 300 hindtrace record "
#define CLOCK "-e cpu-clock:u "
/* Starts ./subject as $pid, in a scene in which two threads spin. */
#define WITH_SCENE(scene)               \
	"rm -f first; ./subject " scene \
	" & pid=$!; trap 'kill $pid; wait' EXIT; " AWAIT("first") "; "
#define WITH_THREADS WITH_SCENE("threads")
/* A program that lasts until each of them has spun for a whole round. */
#define A_ROUND \
	"sh -c 'for file in first second first second; do rm -f $file; " AWAIT("$file") "; done'"

static void samples_have_names_and_call_chains(void **state)
{
	need_live_kernel(CLOCK);
	assert_contains(run_expecting(0, RECORD CLOCK "-g sh -c ./subject").err, " samples");
	assert_contains(run_ok("perf script -F comm,ip,sym | tr -d '\\n0-9a-f \\t'"),
			"sujtspinmin");
	assert_same_lines(run_ok("hindtrace script -F comm,tid,time,period"),
			  run_ok("perf script -F comm,tid,time,period"));
}

static void an_ordinary_user_gets_user_mode(void **state)
{
	const char *drop = "setpriv --bounding-set=-all --inh-caps=-all";
	need_live_kernel(CLOCK);
	need_program("setpriv");
	if (run("test $(cat /proc/sys/kernel/perf_event_paranoid) = 2 && %s true", drop).status)
		skip_test("this needs root, and a perf_event_paranoid of 2");
	assert_contains(run_expecting(0, "%s " RECORD "-e cpu-clock -g ./subject", drop).err,
			"user mode only");
	assert_contains(run_ok("perf script -F event,ip,sym"), " spin");
	assert_string_equal(run_ok("perf evlist"), "cpu-clock:u\n");
}

static void code_is_kept_by_build_id(void **state)
{
	need_live_kernel(CLOCK);
	run_ok("cp subject gone; rm -rf .debug; " RECORD CLOCK "./gone; rm gone");
	assert_contains(run_ok("perf buildid-list"),
			run_ok("perf buildid-list -i subject | head -c40"));
	assert_contains(run_ok("perf script -F ip,sym"), " spin");
	assert_contains(run_ok("hindtrace script -F ip,sym"), " spin");
	assert_contains(run_ok("head -c4 .debug/.build-id/*/*/vdso"), "ELF");
	run_ok("rm -r .debug; " RECORD CLOCK "-N true; test ! -e .debug");
}

static void breakpoints_count_exactly(void **state)
{
	need_live_kernel("-e mem:0x1000:w:u");
	run_ok("address() { nm subject | awk -v name=$1 '$3 == name { print \"0x\" $1 }'; }; " RECORD
	       "-e \"{mem:$(address mark):x,mem:$(address watched)/8:w}:u\" ./subject marks");
	assert_string_equal(run_ok("perf script -F ip,sym | grep -c ' mark$'"), "14\n");
	assert_contains(run_ok("perf evlist -g"), "{mem:");
}

static void context_switches_are_recorded(void **state)
{
	need_live_kernel(CLOCK);
	run_ok(RECORD "-e dummy:u --switch-events --per-thread -k mono ./subject marks");
	run_ok("test $(perf script --show-switch-events | grep -c 'SWITCH OUT') -ge 7");
	assert_contains(run_ok("perf report --header-only"), "clockid: monotonic (1)");
}

static void tracepoints_keep_their_formats(void **state)
{
	need_live_kernel("-e sched:sched_process_exec");
	const char *options = "-e 'sched:sched_process_exe*' --filter 'filename == \"/bin/true\"' "
			      "sh -c '/bin/true; echo noise; /bin/true'";
	const char *count =
		"-F event,trace | grep -c 'sched:sched_process_exec: filename=/bin/true'";
	assert_contains(run_expecting(0, RECORD "%s", options).err, ": 2 samples");
	assert_string_equal(run_ok("perf script %s", count), "2\n");
	assert_string_equal(run_ok("hindtrace script %s", count), "2\n");
	assert_string_equal(run_ok(RECORD "-o - %s | perf script -i - %s", options, count), "2\n");
}

static void running_tasks_come_with_their_maps(void **state)
{
	need_live_kernel(CLOCK);
	const char *count = "perf script -F comm,tid,ip,sym | awk '/subject.*spin/ { print $2 }' | "
			    "sort -u | wc -l";
	assert_string_equal(run_ok(WITH_THREADS RECORD CLOCK "-p $pid " A_ROUND "; %s", count),
			    "2\n");
	assert_string_equal(
		run_ok(WITH_THREADS RECORD CLOCK "--per-thread -t $pid " A_ROUND "; %s", count),
		"1\n");
	run_ok("rm perf.data; " AWAIT("perf.data") " & " RECORD CLOCK "-p $!");
	assert_contains(run_expecting(1, RECORD CLOCK "-p 2147483647").err, "no such process");
}

static void a_process_whose_main_thread_has_left_has_its_maps(void **state)
{
	need_live_kernel(CLOCK);
	run_ok(WITH_SCENE(
		"leaves") "until grep -q '^State:.Z' /proc/$pid/status; do sleep 0.01; done; " RECORD
		       CLOCK "-p $pid " A_ROUND);
	assert_contains(run_ok("perf script -F ip,sym"), " spin");
	assert_contains(run_ok("hindtrace script -F ip,sym"), " spin");
}

static void whole_cpus_are_recorded(void **state)
{
	need_live_kernel(CLOCK "-a");
	assert_contains(
		run_ok(WITH_THREADS RECORD CLOCK "-a " A_ROUND "; perf script -F comm,ip,sym"),
		" spin");
	assert_string_equal(run_ok(RECORD "-e cpu-clock -C 0 sleep 0.1; perf script -F cpu | uniq"),
			    "[000] \n");
}

static void the_status_is_the_programs_and_the_old_file_stays(void **state)
{
	need_live_kernel(CLOCK);
	assert_int_equal(run("echo one >perf.data; " RECORD CLOCK "sh -c 'exit 42'").status, 42);
	assert_string_equal(run_ok("cat perf.data.old"), "one\n");
	assert_int_equal(run(RECORD CLOCK "sh -c 'kill -9 $$'").status, 128 + SIGKILL);
	assert_string_equal(run_ok(RECORD CLOCK "ls /proc/self/fd"), run_ok("ls /proc/self/fd"));

	assert_contains(run_expecting(1, "echo two >perf.data; " RECORD CLOCK "absent").err,
			"not found in PATH");
	assert_contains(run_expecting(1, RECORD CLOCK "./perf.data").err, "Permission denied");
	assert_string_equal(run_ok("! ls perf.data*tmp && cat perf.data"), "two\n");
}

static void an_interrupt_gives_a_complete_file(void **state)
{
	need_live_kernel(CLOCK);
	assert_int_equal(run(RECORD CLOCK "./subject interrupts").status, 128 + SIGINT);
	assert_contains(run_ok("perf buildid-list"), "subject");
	assert_contains(run_ok("hindtrace script -F ip,sym"), " spin");

	run_ok(WITH_THREADS "rm perf.data; hindtrace record " CLOCK "-p $pid & recorder=$!; %s; "
			    "kill -INT $recorder; wait $recorder",
	       AWAIT("perf.data"));
	assert_contains(run_ok("perf buildid-list"), "subject");
}

static void a_full_disk_leaves_a_readable_file(void **state)
{
	need_live_kernel(CLOCK);
	struct outcome outcome = run("ulimit -f 100; " RECORD CLOCK "-N -m 4 ./subject threads");
	assert_contains(outcome.err, "cannot write perf.data: File too large");
	assert_int_equal(outcome.status, 1);
	assert_contains(run_ok("perf script -F ip,sym"), " spin");
	assert_contains(run_ok("hindtrace script -F ip,sym"), " spin");
}

static void only_the_default_event_falls_back(void **state)
{
	need_program("qemu-x86_64");
	fake_machine(1);
	for (int kernel_refuses = 0; kernel_refuses < 2; kernel_refuses++) {
		struct outcome outcome = run("SYSFS_PATH=sys " RECORD "sh -c 'echo ran; exit 3'");
		assert_contains(outcome.err, "hindtrace: recording by translation: ");
		assert_string_equal(outcome.out, "ran\n");
		assert_int_equal(outcome.status, 3);

		outcome = run("SYSFS_PATH=sys " RECORD "-e intel_pt//u echo ran");
		assert_contains(outcome.err, "record intel_pt");
		assert_string_equal(outcome.out, "");
		assert_int_equal(outcome.status, 1);
		assert_int_equal(run("SYSFS_PATH=sys " RECORD "-t $$ true").status, 1);
		fake_pt();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_have_names_and_call_chains),
		cmocka_unit_test(an_ordinary_user_gets_user_mode),
		cmocka_unit_test(code_is_kept_by_build_id),
		cmocka_unit_test(breakpoints_count_exactly),
		cmocka_unit_test(context_switches_are_recorded),
		cmocka_unit_test(tracepoints_keep_their_formats),
		cmocka_unit_test(running_tasks_come_with_their_maps),
		cmocka_unit_test(a_process_whose_main_thread_has_left_has_its_maps),
		cmocka_unit_test(whole_cpus_are_recorded),
		cmocka_unit_test(the_status_is_the_programs_and_the_old_file_stays),
		cmocka_unit_test(an_interrupt_gives_a_complete_file),
		cmocka_unit_test(a_full_disk_leaves_a_readable_file),
		cmocka_unit_test(only_the_default_event_falls_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
