/* The translator's traces are exact, to their very end. */
#include <inttypes.h>
#include <signal.h>

#include "support/ptgen.h"
#include "support/reported.h"
#include "support/translation.h"

/* Shell that starts `timing counts_for_ever` under $recorder, as $program, and lets it count. */
#define COUNTING(options)                                                                    \
	"head -c 4096 /dev/zero >counts; word() { od -An -td8 -j$((8 * $1)) -N8 counts; }; " \
	"hindtrace record --translate -q " options                                           \
	" ./timing counts_for_ever >out & recorder=$!; "                                     \
	"until [ $(word 0) -gt 300000 ]; do sleep 0.01; done; program=$(($(word 1))); "
#define END_COUNTING "printf '\\1' | dd of=counts bs=1 seek=16 conv=notrunc 2>/dev/null; "

static void programs_of_a_known_length(void **state)
{
	static const struct {
		const char *name;
		uint64_t instructions;
		int signal;
	} programs[] = {
		{ .name = "LOOP", .instructions = 4009 },
		{ .name = "RECURSION", .instructions = 804 },
		{ "ENDLESS_RECURSION", 1295, SIGSEGV },
		{ .name = "REPEAT", .instructions = 26 },
		{ .name = "PAGE_CROSSING", .instructions = 75 },
		{ .name = "LONG_BLOCK", .instructions = 3003 },
		{ .name = "SIGNAL", .instructions = 19 },
		{ .name = "BREAKPOINT", .instructions = 13 },
		{ .name = "HANDLER_CALLED", .instructions = 13 },
		{ .name = "FAULT_SKIPPED", .instructions = 37 },
		{ .name = "FAULT_REPAIRED", .instructions = 19 },
		{ "CRASH", 3, SIGSEGV },
		{ "ILLEGAL", 2, SIGILL },
		{ "NULL_CALL", 2, SIGSEGV },
		{ "WILD_RETURN", 2, SIGSEGV },
		{ "KILLED", 6, SIGKILL },
		{ .name = "SELF_MODIFYING", .instructions = 12 },
	};
	need_translation();
	for (size_t i = 0; i < COUNT_OF(programs); i++) {
		run_ok("cc -nostdlib -static -D%s -o counted '" SOURCE_DIR
		       "/tests/programs/emulate_counted.S'",
		       programs[i].name);
		int status = assert_runs_as_natively("./counted").status;
		assert_int_equal(status, programs[i].signal ? 128 + programs[i].signal : 0);
		uint64_t found = perf_instruction_count();
		uint64_t in_report = strtoull(
			run_ok("hindtrace report --csv | awk -F, '{ n += $4 } END { print n }'"),
			NULL, 10);
		if (found != programs[i].instructions || in_report != found)
			fail_test("%s has %" PRIu64 " instructions in perf and %" PRIu64
				  " in report, not %" PRIu64,
				  programs[i].name, found, in_report, programs[i].instructions);
	}
}

/* Without the ends and starts of tracing, of which the translator has more. */
static const char *own_branches(const char *file)
{
	return run_ok(
		"perf script -i %s --itrace=b -F flags,ip,addr | grep -v 'tr end *async\\|tr strt' >branches && "
		"wc -l <branches && cksum <branches",
		file);
}

/* It has no C library, which would pick its routines by the processor. */
static void build_sorter(void)
{
	need_translation();
	run_ok("cc -O0 -nostdlib -static -fno-stack-protector -e start -o sorter '" SOURCE_DIR
	       "/tests/programs/emulate_sorter.c' && " TRANSLATE " ./sorter");
	assert_true(strtol(own_branches("perf.data"), NULL, 10) > 1000);
}

static void branches_are_those_of_the_emulator(void **state)
{
	need_emulation();
	build_sorter();
	run_ok(RECORD " -o emulated.data ./sorter && " TRANSLATE
		      " --timing calls -o calls.data ./sorter");
	assert_string_equal(own_branches("perf.data"), own_branches("emulated.data"));
	assert_string_equal(own_branches("calls.data"), own_branches("emulated.data"));
}

static void branches_are_those_of_ptgen(void **state)
{
	const char *ptgen = need_ptgen();
	build_sorter();
	run_ok("%s -o generated.data -- ./sorter", ptgen);
	assert_string_equal(own_branches("perf.data"), own_branches("generated.data"));
}

static void perf_gives_the_same_samples_and_times(void **state)
{
	need_perf();
	build_sorter();
	const char *fields = "--ns --itrace=b -F tid,time,flags,ip,addr";
	assert_same_lines(run_ok("hindtrace script %s", fields), run_ok("perf script %s", fields));
}

static void a_killed_program_is_traced_to_its_last_call(void **state)
{
	need_subject("timing");
	for (int i = 0; i < 3; i++) {
		struct outcome outcome = run_expecting(
			0, COUNTING("") "kill -KILL $program; wait $recorder || echo $? $(word 0)");
		assert_int_equal(strtol(outcome.out, NULL, 10), 128 + SIGKILL);
		uint64_t counted = strtoull(outcome.out + strlen("137"), NULL, 10);
		assert_contains(run_ok("hindtrace info"), "no gaps");
		/* The last call may not have counted yet, or not have reached its next branch. */
		assert_in_range(reported_sum("", "count", "calls"), counted - 1, counted + 1);
	}
}

static void a_program_outlives_its_recorder(void **state)
{
	need_subject("timing");
	run_expecting(
		0,
		COUNTING(
			"") "kill -KILL $recorder; until [ $(word 0) -gt 3000000 ]; do sleep 0.01; done; " END_COUNTING
			    "while grep -q . /proc/$program/maps; do sleep 0.01; done");
	assert_string_equal(read_file(scratch("out"), NULL), "ended with status 2\n");
}

static void programs_that_are_starting_outlive_it_too(void **state)
{
	need_translation();
	write_text(
		"starts",
		"n=0; until [ -e enough ]; do /bin/true && /bin/echo >>laps || n=1; done; echo $n >ended");
	for (int i = 0; i < 10; i++)
		assert_string_equal(
			run_ok("rm -f enough ended; : >laps; hindtrace record --translate -q -S sh starts & "
			       "until [ -s laps ]; do sleep 0.01; done; sleep 0.00%d; kill -KILL $!; touch enough; "
			       "timeout 100 sh -c 'until [ -s ended ]; do sleep 0.01; done'; cat ended",
			       i),
			"0\n");
}

static void a_signal_to_the_recorder_ends_the_program(void **state)
{
	need_subject("timing");
	assert_int_equal(run(COUNTING("") "kill -TERM $recorder; wait $recorder").status,
			 128 + SIGTERM);
	assert_true(reported_sum("", "count", "calls") > 300000);
}

static void a_pipe_takes_the_recording(void **state)
{
	need_subject("tasks");
	struct outcome outcome =
		run_expecting(0, TRANSLATE " -o - ./tasks many_threads | cat >piped.data");
	assert_string_equal(outcome.err, "joined\n");
	assert_int_equal(reported_sum("-i piped.data", "marker", "calls"), 500);
	assert_string_equal(run_ok("cat piped.data | perf script -i - --itrace=e"), "");
}

static void a_full_disk_ends_the_program(void **state)
{
	need_subject("timing");
	struct outcome outcome =
		run("head -c 4096 /dev/zero >counts; trap '' XFSZ; ulimit -f 20000; " TRANSLATE
		    " ./timing counts_for_ever");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "perf.data");
	assert_true(reported_sum("", "count", "calls") > 300000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs_of_a_known_length),
		cmocka_unit_test(branches_are_those_of_the_emulator),
		cmocka_unit_test(branches_are_those_of_ptgen),
		cmocka_unit_test(perf_gives_the_same_samples_and_times),
		cmocka_unit_test(a_killed_program_is_traced_to_its_last_call),
		cmocka_unit_test(a_program_outlives_its_recorder),
		cmocka_unit_test(programs_that_are_starting_outlive_it_too),
		cmocka_unit_test(a_signal_to_the_recorder_ends_the_program),
		cmocka_unit_test(a_pipe_takes_the_recording),
		cmocka_unit_test(a_full_disk_ends_the_program),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
