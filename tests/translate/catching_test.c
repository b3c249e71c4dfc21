/* Attaching, snapshots and triggers. */
#include <signal.h>

#include "support/reported.h"
#include "support/translation.h"

#define WITH_SERVER(steps)                                                                           \
	": >said; ./server >said & server=$!; until grep -q ready said; do sleep 0.01; done; " steps \
	"; kill $server; wait $server; cat said"

/* Ctrl-C comes as soon as the recording has its name, which is when it has attached. */
static void attaches_a_hundred_times_without_harm(void **state)
{
	need_attaching();
	struct outcome outcome = run_expecting(
		0,
		WITH_SERVER(
			"for i in $(seq %d); do rm -f perf.data*; "
			"env --default-signal=INT hindtrace record --translate -q -p $server & "
			"until [ -e perf.data ] || ! kill -0 $!; do sleep 0.005; done; kill -INT $!; wait $! || echo failed; "
			"hindtrace script --itrace=e; done; "
			"grep -c 'rwxp\\|memfd:hindtrace' /proc/$server/maps"),
		(int)rounds_or(100));
	assert_string_equal(outcome.err, "");
	/* The one writable and executable mapping is the server's own. */
	assert_string_equal(outcome.out, "1\nready\n0 faults\n");
}

static void a_trigger_works_in_an_attached_process(void **state)
{
	need_attaching();
	struct outcome outcome = run_expecting(
		0, WITH_SERVER(TRANSLATE " -S64K --trigger serve_request -p $server"));
	assert_string_equal(outcome.out, "ready\n0 faults\n");
	assert_decodes();
	assert_contains(run_ok("hindtrace report"), "serve_request");
	assert_contains(run_ok("hindtrace info"), "no gaps");
}

static void attaching_is_refused_with_the_reason(void **state)
{
	need_attaching();
	assert_contains(run_expecting(2, TRANSLATE " -p 4194303").err,
			"there is no process 4194303");
	assert_contains(run_expecting(2, TRANSLATE " -t 1").err, "--translate does not go with -t");

	write_text(
		"rseq.c",
		"#include <unistd.h>\n__attribute__((used, section(\"__rseq_cs\"))) static long section[4];\n"
		"int main(void) { write(1, \"ready\\n\", 6); pause(); }");
	struct outcome outcome = run_expecting(
		0,
		"cc -o rseq rseq.c; : >said; ./rseq >said & until [ -s said ]; do sleep 0.01; done; " TRANSLATE
		" -p $! || echo $?; kill $!");
	assert_string_equal(outcome.out, "1\n");
	assert_contains(outcome.err, "restartable sequences");
}

static void a_seccomp_filter_is_read_before_attaching(void **state)
{
	static const struct {
		const char *rule;
		bool is_refused;
	} filters[] = {
		{ "165 kills", false }, /* mount */
		{ "25 fails", true },	/* mremap */
		{ "110 kills", true },	/* getppid */
		{ "310 kills", true },	/* process_vm_readv */
		{ "310 fails", false },
	};
	need_attaching();
	need_subject("sandbox");
	if (geteuid() || run("grep -q 'Seccomp:.0' /proc/self/status").status)
		skip_test("only root, unfiltered, can read a filter");
	write_text("waits.c",
		   "#include <poll.h>\n#include <unistd.h>\n"
		   "int main(void) { write(1, \"ready\", 5);\n"
		   "	while (poll(&(struct pollfd){ 1, POLLOUT }, 1, 0) == 1) usleep(1000); }");
	run_ok("cc -o waits waits.c");
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		struct outcome outcome = run_expecting(
			128 + SIGTERM,
			": >said; ./sandbox %s ./waits >said & until [ -s said ]; do sleep 0.01; done; " TRANSLATE
			" --trigger usleep -p $! || echo $?; kill $!; wait $!",
			filters[i].rule);
		assert_string_equal(outcome.out, filters[i].is_refused ? "1\n" : "");
		assert_int_equal(!!strstr(outcome.err, "its seccomp filter may forbid"),
				 filters[i].is_refused);
	}
}

static void filters_are_tried_with_every_call_of_the_runtime(void **state)
{
	const char *calls = "cd '" SOURCE_DIR "/src/translate' && "
			    "grep -oh 'SYSCALL([a-z_0-9]*' runtime/*.c | sed 's/SYSCALL(/SYS_/'";
	assert_contains(run_ok("%s", calls), "SYS_futex\n");
	assert_string_equal(
		run_ok("%s | sort -u | while read -r call; do grep -w $call seccomp.c </dev/null >/dev/null || echo $call; done",
		       calls),
		"");
}

static void sigusr2_takes_a_snapshot(void **state)
{
	need_subject("timing");
	struct outcome outcome = run_expecting(
		0,
		"head -c 4096 /dev/zero >counts; rm -f perf.data; hindtrace record --translate -S8K ./timing counts_for_ever & "
		"until [ $(od -An -td8 -N8 counts) -gt 3000000 ]; do sleep 0.01; done; size=$(wc -c <perf.data); kill -USR2 $!; "
		"until [ $(wc -c <perf.data) -gt $size ]; do sleep 0.01; done; "
		"printf '\\1' | dd of=counts bs=1 seek=16 conv=notrunc 2>/dev/null; wait $!");
	assert_contains(outcome.err, "as 2 snapshots");
	assert_decodes();
	assert_in_range(reported_sum("", "count", "calls"), 1000, 100000);
}

static void a_snapshot_bounds_generated_code(void **state)
{
	need_subject("code");
	run_ok("rm -f perf.data*; " TRANSLATE " -S16K ./code churns");
	assert_decodes();
	/* All 40,000 versions of the page would be 160 MB. */
	assert_true(strtol(run_ok("cat perf.data* | wc -c"), NULL, 10) < 20000000);
}

static void a_trigger_is_the_function_that_calls_reach(void **state)
{
	need_subject("timing");
	run_ok("cc -O1 -fno-builtin -pthread -o copier '" TRANSLATED_PROGRAMS "/timing.c'");
	static const char *const triggers[][2] = { { "spin", "spin" },
						   { "cfree", "free" },
						   { "memcpy", "mem[cm]" } };
	for (size_t i = 0; i < COUNT_OF(triggers); i++) {
		assert_string_equal(
			run_expecting(0, TRANSLATE " --trigger %s ./copier copies", triggers[i][0])
				.err,
			"");
		assert_decodes();
		const char *last = run_ok("hindtrace script --itrace=i1i -F ip,sym | tail -1");
		/* Without the C library's debug file, the routine that memcpy chose has no name. */
		if (run("echo '%s' | grep -q '%s\\|unknown'", last, triggers[i][1]).status)
			fail_test("the trace for %s ends in %s", triggers[i][0], last);
	}
	assert_contains(run_expecting(0, TRANSLATE " --trigger serve ./copier copies").err,
			"serve was never reached");
	assert_contains(run_expecting(0, TRANSLATE " --trigger absent ./copier copies").err,
			"absent was not found");
}

static void the_slowest_calls_are_kept(void **state)
{
	enum { MS = 1000000 };
	need_subject("timing");
	struct outcome outcome =
		run_expecting(0, "hindtrace record --translate -S16K --trigger serve "
				 "--slower-than 10ms --keep 2 ./timing serves");
	assert_contains(outcome.err, " of 400 calls of serve took more than 10");
	assert_contains(outcome.err, "as 2 snapshots");
	assert_decodes();

	char *rest;
	uint64_t second = strtoull(outcome.out, &rest, 10), first = strtoull(rest, NULL, 10);
	assert_int_equal(reported_sum("", "nap", "calls"), 2);
	assert_true(reported_sum("", "nap", "total_ns") >= (first + second - 1) * MS);
	assert_contains(outcome.err, "--tid");
	const char *slowest = strstr(outcome.err, "--tid");
	assert_true(reported_sum(format("%.*s", (int)strcspn(slowest, "\n"), slowest), "nap",
				 "total_ns") >= (first - 1) * MS);
}

/* The recorder's time is taken off a call even while its goroutine sleeps, so no length is sure. */
static void a_go_call_is_timed_though_its_stack_moves(void **state)
{
	need_translation();
	need_heavy_program("go");
	write_text(
		"main.go",
		"package main\nimport \"time\"\n"
		"func deep(n int) int { if n == 0 { return 0 }; return deep(n-1) + 1 }\n"
		"//go:noinline\nfunc serve(n int) { deep(n * 1000); time.Sleep(time.Millisecond) }\n"
		"func main() { done := make(chan bool)\n"
		"	for n := 0; n < 20; n++ { go func(n int) { serve(n); done <- true }(n) }\n"
		"	for n := 0; n < 20; n++ { <-done } }\n");
	run_ok("GOCACHE=$PWD/cache go build -o grows main.go");
	assert_contains(
		run_expecting(
			0,
			"hindtrace record --translate -S16K --trigger main.serve --slower-than 100ns ./grows")
			.err,
		"20 of 20 calls");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(attaches_a_hundred_times_without_harm),
		cmocka_unit_test(a_trigger_works_in_an_attached_process),
		cmocka_unit_test(attaching_is_refused_with_the_reason),
		cmocka_unit_test(a_seccomp_filter_is_read_before_attaching),
		cmocka_unit_test(filters_are_tried_with_every_call_of_the_runtime),
		cmocka_unit_test(sigusr2_takes_a_snapshot),
		cmocka_unit_test(a_snapshot_bounds_generated_code),
		cmocka_unit_test(a_trigger_is_the_function_that_calls_reach),
		cmocka_unit_test(the_slowest_calls_are_kept),
		cmocka_unit_test(a_go_call_is_timed_though_its_stack_moves),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
