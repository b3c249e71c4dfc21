/* The times of calls, as --slower-than counts them and as --timing calls shows them. */
#include "support/reported.h"
#include "support/translation.h"

static const char *const readers[] = { "hindtrace", "perf" };

static const char *time_calls(const char *options, const char *command)
{
	struct outcome outcome = run("hindtrace record --translate %s %s", options, command);
	assert_int_equal(outcome.status, 0);
	return outcome.err;
}

static void assert_all_timed(const char *said, const char *counts)
{
	assert_contains(said, counts);
	if (strstr(said, "could not be timed"))
		fail_test("%s", said);
}

static void a_call_may_return_on_another_thread(void **state)
{
	need_subject("calls");
	assert_all_timed(time_calls("--trigger migrate --slower-than 1000s", "./calls migrates"),
			 "0 of 400 calls");
}

static void goroutines_move_and_grow(void **state)
{
	need_translation();
	need_heavy_program("go");
	write_text("main.go",
		   "package main\nimport \"time\"\n"
		   "//go:noinline\nfunc serve(n int) byte { var large [20000]byte; large[n] = 1\n"
		   "	time.Sleep(time.Millisecond); return large[n/2] }\n"
		   "func main() { done := make(chan bool)\n"
		   "	for i := 0; i < 8; i++ { go func() {\n"
		   "		for n := 0; n < 50; n++ { serve(n) }; done <- true }() }\n"
		   "	for i := 0; i < 8; i++ { <-done } }\n");
	run_ok("GOCACHE=$PWD/cache go build -o moves main.go");
	assert_all_timed(time_calls("-S16K --trigger main.serve --slower-than 1000s", "./moves"),
			 "0 of 400 calls");
}

static void each_call_that_never_returns_is_counted(void **state)
{
	need_subject("calls");
	const char *options = "--trigger may_jump --slower-than 1000s";
	const char *said = time_calls(options, "./calls jumps");
	assert_contains(said, "20 calls of may_jump could not be timed");
	assert_contains(said, "0 of 10 calls");
	assert_all_timed(time_calls(options, "./calls is_interrupted"), "0 of 50,000 calls");
}

static void a_call_that_outgrows_its_snapshot_is_warned_of(void **state)
{
	need_subject("calls");
	assert_contains(time_calls("-S8K --trigger long_call --slower-than 1ns", "./calls is_long"),
			"began before their snapshot does: 1 of 1; raise -S");
	assert_int_equal(reported_sum("", "long_call", "calls"), 0);
	assert_null(strstr(time_calls("--trigger long_call --slower-than 1ns", "./calls is_long"),
			   "warning"));
	assert_int_equal(reported_sum("", "long_call", "calls"), 1);
}

/* Prints the nanoseconds, the kind, the source and the target of each call and return. */
#define LIST_CALLS                                                                 \
	"%s script --ns --itrace=cr -F time,flags,ip,sym,addr | "                  \
	"awk '$2 == \"call\" || $2 == \"return\" { split($1, time, /[.:]/); "      \
	"if (!first) first = time[1]; "                                            \
	"printf \"%%.0f %%s %%s %%s\\n\", (time[1] - first) * 1e9 + time[2], $2, " \
	"$(NF - 3), $NF }' >calls.txt"

/* A direct call may be shown a microsecond early. */
static void no_effect_is_shown_before_its_cause(void **state)
{
	need_subject("calls");
	run_ok(TRANSLATE " --timing calls ./calls answers");
	assert_decodes();
	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		run_ok(LIST_CALLS, readers[i]);
		assert_string_equal(
			run_ok("awk '$2 == \"call\" && $4 == \"cause\" { causes[asked++] = $1 } "
			       "$2 == \"call\" && $4 == \"effect\" || "
			       "$2 == \"return\" && $3 == \"await_cause\" { effects[answered++] = $1 } "
			       "END { for (i = 0; i < asked; i++) early += effects[i] + 2000 < causes[i]; "
			       "print asked, answered, early }' calls.txt"),
			"100 100 0\n");
	}
}

/* No processor fills 4 MiB in 10 microseconds. */
static void a_direct_call_has_its_own_time(void **state)
{
	need_subject("calls");
	run_ok(TRANSLATE " --timing calls ./calls fills_and_calls");
	assert_decodes();
	for (size_t i = 0; i < COUNT_OF(readers); i++) {
		run_ok(LIST_CALLS, readers[i]);
		assert_string_equal(run_ok("awk '$2 == \"call\" && $4 == \"effect\" "
					   "{ count += $1 > last + 10000 } { last = $1 } "
					   "END { print count }' calls.txt"),
				    "5\n");
	}
}

/* The runtime follows the log to find such a branch, and so has to know the stamps' sizes. */
static void a_branch_that_faults_is_found_among_stamps(void **state)
{
	need_subject("signals");
	assert_same_lines(run_ok(TRANSLATE " --timing calls ./signals bad_targets"),
			  run_ok("./signals bad_targets"));
	assert_decodes();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_may_return_on_another_thread),
		cmocka_unit_test(goroutines_move_and_grow),
		cmocka_unit_test(each_call_that_never_returns_is_counted),
		cmocka_unit_test(a_call_that_outgrows_its_snapshot_is_warned_of),
		cmocka_unit_test(no_effect_is_shown_before_its_cause),
		cmocka_unit_test(a_direct_call_has_its_own_time),
		cmocka_unit_test(a_branch_that_faults_is_found_among_stamps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
