/* The emulator's traces are exact. */
#include <inttypes.h>
#include <signal.h>

#include "support/emulation.h"
#include "support/ptgen.h"

static void check_counted(const char *name, uint64_t instructions, int signal)
{
	need_emulation();
	run_ok("cc -nostdlib -static -D%s -o counted '%s'", name,
	       SOURCE_DIR "/tests/programs/emulate_counted.S");
	struct outcome outcome = run("ulimit -c 0; " RECORD " -q ./counted");
	assert_int_equal(outcome.status, signal ? 128 + signal : 0);
	assert_string_equal(outcome.err, "");
	assert_decodes();
	uint64_t found = perf_instruction_count();
	assert_int_equal(strtoull(run_ok("hindtrace script --itrace=i1i -F ip | wc -l"), NULL, 10),
			 found);
	if (found != instructions)
		fail_test("%s has %" PRIu64 " instructions, not %" PRIu64, name, found,
			  instructions);
}

static void loops_and_calls(void **state)
{
	check_counted("LOOP", 4009, 0);
	check_counted("RECURSION", 804, 0);
}

static void a_recursion_without_packets_is_counted(void **state)
{
	check_counted("ENDLESS_RECURSION", 1295, SIGSEGV);
}

static void string_instruction_counts_once(void **state)
{
	check_counted("REPEAT", 26, 0);
}

static void blocks_that_qemu_cuts(void **state)
{
	check_counted("PAGE_CROSSING", 75, 0);
	check_counted("LONG_BLOCK", 3003, 0);
}

static void handled_signals(void **state)
{
	check_counted("SIGNAL", 19, 0);
	check_counted("BREAKPOINT", 13, 0);
	check_counted("HANDLER_CALLED", 13, 0);
}

static void handled_faults(void **state)
{
	check_counted("FAULT_SKIPPED", 37, 0);
	check_counted("FAULT_REPAIRED", 19, 0);
}

static void trace_ends_at_the_crash(void **state)
{
	check_counted("CRASH", 3, SIGSEGV);
	check_counted("ILLEGAL", 2, SIGILL);
	check_counted("NULL_CALL", 2, SIGSEGV);
	check_counted("WILD_RETURN", 2, SIGSEGV);
	check_counted("KILLED", 6, SIGKILL);
}

static void code_that_changes_itself(void **state)
{
	check_counted("SELF_MODIFYING", 12, 0);
}

static void agrees_with_ptgen(void **state)
{
	need_emulation();
	const char *ptgen = need_ptgen();
	run_ok("cc -O0 -nostdlib -static -fno-stack-protector -e start -o sorter '%s'",
	       SOURCE_DIR "/tests/programs/emulate_sorter.c");
	run_ok("'%s' -o truth.data -- ./sorter && " RECORD " ./sorter", ptgen);
	/* ptsum knows only ptgen's thread ids. */
	const char *sum = format("awk '{ $1 = 41000; print }' | \"$(dirname '%s')/ptsum\" | "
				 "grep ^thread",
				 ptgen);
	assert_string_equal(
		run_ok("perf script --itrace=i1i -F tid,ip -i perf.data | %s | cut -d' ' -f3-6",
		       sum),
		run_ok("grep ^thread truth.data.truth | cut -d' ' -f3-6"));
	assert_string_equal(
		run_ok("perf script --itrace=b -F tid,ip,addr -i perf.data | %s | cut -d' ' -f7-10",
		       sum),
		run_ok("grep ^thread truth.data.truth | cut -d' ' -f7-10"));
}

static void signals_at_any_moment_lose_nothing(void **state)
{
	need_scenes();
	char *rest;
	uint64_t steps = strtoull(run_ok(RECORD " ./scenes timers"), &rest, 10);
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), steps);
	assert_int_equal(perf_call_count("mark_signal"), strtoull(rest, NULL, 10));
}

static void generated_code_is_saved_in_each_version(void **state)
{
	need_scenes();
	struct outcome outcome = run(RECORD " ./scenes generated");
	assert_int_equal(outcome.status, 0);
	assert_contains(outcome.err, "needs the generated code in ");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 55 + 55 + 3 + 10);
	assert_string_equal(run_ok("stat -c %%a perf.data.*.code | sort -u"), "600\n");

	run_ok(RECORD " ./scenes generated && mv perf.data.old perf.data");
	assert_decodes();
}

static void thousands_of_mappings_keep_their_code(void **state)
{
	need_scenes();
	run_ok(RECORD " ./scenes mappings");
	assert_decodes();
	assert_int_equal(perf_call_count("mark_step"), 2000);
	assert_string_equal(
		run_ok("perf script -i perf.data --itrace=r -F ip,sym | grep -c mark_late"),
		"2000\n");
}

static void libraries_come_and_go(void **state)
{
	need_scenes();
	run_ok("echo 'void in_first(void) {}' | cc -shared -fPIC -xc -o first.so -");
	run_ok("echo 'void in_second(void) { for (int i = 0; i < 9; i++); }' | "
	       "cc -shared -fPIC -xc -o second.so -");
	run_ok(RECORD " ./scenes libraries");
	assert_decodes();
	assert_int_equal(perf_call_count("in_first"), 2);
	assert_int_equal(perf_call_count("in_second"), 2);
	assert_contains(run_ok("perf buildid-list -i perf.data"), "/second.so");
}

static void a_wait_takes_its_real_time(void **state)
{
	need_scenes();
	run_ok(RECORD " ./scenes sleeps");
	const char *waited =
		run_ok("perf script -i perf.data --itrace=c -F time,addr,sym | awk '/mark_early/ "
		       "{ start = $1 } /mark_late/ { print ($1 - start >= 0.2) }'");
	assert_string_equal(waited, "1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loops_and_calls),
		cmocka_unit_test(a_recursion_without_packets_is_counted),
		cmocka_unit_test(string_instruction_counts_once),
		cmocka_unit_test(blocks_that_qemu_cuts),
		cmocka_unit_test(handled_signals),
		cmocka_unit_test(handled_faults),
		cmocka_unit_test(trace_ends_at_the_crash),
		cmocka_unit_test(code_that_changes_itself),
		cmocka_unit_test(agrees_with_ptgen),
		cmocka_unit_test(signals_at_any_moment_lose_nothing),
		cmocka_unit_test(generated_code_is_saved_in_each_version),
		cmocka_unit_test(thousands_of_mappings_keep_their_code),
		cmocka_unit_test(libraries_come_and_go),
		cmocka_unit_test(a_wait_takes_its_real_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
