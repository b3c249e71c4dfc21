/* --slower-than with the real kernel's uprobes, and a dummy event in the place of the trace. SPE
 * stands in for PT, since it lets the clock be one that the program can read. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#include "base/quantity.h"
#include "base/table.h"
#include "record/live/hardware.h"
#include "support/fake_machine.h"
#include "support/live_kernel.h"

static struct kernel kernel;
static struct hardware_result result;
static const struct slow_calls *const calls = &result.slow_calls;

static void given_program(void)
{
#ifndef __x86_64__
	skip_test("only x86-64 code is probed");
#endif
	need_program("gcc");
	kernel = given_traceless_machine();
	fake_spe();
	struct hind_error err;
	struct uprobe_events events;
	if (uprobe_events_open(&(struct host){ .proc = "/proc", .sysfs = "/sys" }, &err, &events))
		skip_test(err.message);
	uprobe_events_close(&events);
	run_ok("rm -f started; test -e slow || { gcc -O2 -pthread -o slow '%s' -ldl && "
	       "gcc -O2 -shared -fPIC -o slow.so '%s'; }",
	       SOURCE_DIR "/tests/programs/slow_calls.c",
	       SOURCE_DIR "/tests/programs/slow_calls.c");
}

/* By default every call is slow and is kept. */
static void record(struct record_request request)
{
	request.slower_than_ns = request.slower_than_ns ? request.slower_than_ns : 1;
	request.keep = request.keep ? request.keep : 100;
	request.has_clock = true;
	request.clock = CLOCK_MONOTONIC;
	request.aux_ring_size = 64 << 10;
	struct hardware_options options = { .kernel = &kernel,
					    .output = "perf.data",
					    .command_line = (const char *[]){ NULL },
					    .no_build_ids = true };
	struct hind_error err;
	struct plan *plan;
	slow_calls_free(&result.slow_calls);
	run_ok("rm -f snapshot truth");
	assert_ok(fake_plan(request, "arm_spe//u", true, &err, &plan), &err);
	assert_ok(hardware_record(plan, &options, &err, &result), &err);
	assert_int_equal(result.wait_status, 0);
	assert_in_range(result.totals.snapshots, 1, max_u64(calls->kept.count, 1));
}

#define COMMAND(...)              \
	.command = (char *[])     \
	{                         \
		__VA_ARGS__, NULL \
	}
#define RECORD(function, ...) \
	(given_program(), record((struct record_request){ .trigger = (function), __VA_ARGS__ }))

static void expect_counts(uint64_t returned, uint64_t untimed)
{
	assert_int_equal(calls->returned, returned);
	assert_int_equal(calls->untimed, untimed);
	assert_string_equal(fake_advice(), "");
}

static bool is_kept(int tid, const uint64_t *times)
{
	vec_for_each(call, &calls->kept)
		if (call->tid == tid && times[0] <= call->start_ns && call->start_ns <= times[1] &&
		    times[2] <= call->end_ns && call->end_ns <= times[3])
			return true;
	return false;
}

/* Each kept call lies between the program's own stamps, and none that is left out was slower. */
static void expect_the_truth(uint64_t kept)
{
	const char *line = read_file(scratch("truth"), NULL);
	uint64_t times[4], found = 0, shortest = UINT64_MAX;
	vec_for_each(call, &calls->kept) {
		assert_in_range(slow_call_length(call), calls->slower_than_ns + 1, shortest);
		shortest = slow_call_length(call);
	}
	for (int tid; sscanf(line, "%d %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64, &tid, times,
			     times + 1, times + 2, times + 3) == 5;
	     line = strchr(line, '\n') + 1) {
		found += is_kept(tid, times);
		assert_true(is_kept(tid, times) || times[2] - times[1] <= shortest);
	}
	assert_int_equal(calls->kept.count, kept);
	assert_int_equal(found, kept);
}

static void the_slowest_are_kept(void **state)
{
	RECORD("timed", .keep = 3, COMMAND("./slow", "sleeps"));
	expect_counts(8, 0);
	expect_the_truth(3);
}

static void with_no_slow_call_the_snapshot_is_at_exit(void **state)
{
	RECORD("timed", .slower_than_ns = UINT64_MAX, COMMAND("./slow", "sleeps"));
	expect_counts(8, 0);
	assert_true(result.trigger_found && !result.trigger_reached && !calls->slow);
}

static void each_return_finds_its_own_entry(void **state)
{
	static const struct {
		char *scene;
		uint64_t returned, untimed;
	} cases[] = {
		{ .scene = "recurses", .returned = 7 },	 { .scene = "threads", .returned = 32 },
		{ .scene = "children", .returned = 24 }, { "longjmp", 3, 3 },
		{ .scene = "coroutine", .returned = 1 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		RECORD("timed", COMMAND("./slow", cases[i].scene));
		expect_counts(cases[i].returned, cases[i].untimed);
		expect_the_truth(cases[i].returned);
	}
	RECORD("timed", .no_inherit = true, COMMAND("./slow", "children"));
	expect_counts(8, 0);
}

static void a_child_keeps_its_probes_when_its_own_children_end(void **state)
{
	write_text("heard", "");
	RECORD("timed", COMMAND("./slow", "outlives"));
	expect_counts(32, 0);
	expect_the_truth(32);
}

static struct kernel new_kernel;
static struct table heard_of;

/* It lets the scene go on once the program and its four children each have an event of ours. */
static int open_before_6_12(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	if (attr->inherit && attr->sample_type & SAMPLE_READ)
		return errno = EINVAL, -1;
	int fd = new_kernel.open(attr, tid, cpu, leader);
	if (fd >= 0 && attr->type == EVENT_TRACEPOINT && table_intern(&heard_of, tid, 0) &&
	    heard_of.count == 5)
		write_text("heard", "");
	return fd;
}

static void it_keeps_them_on_an_older_kernel_too(void **state)
{
	given_program();
	run_ok("rm -f heard");
	new_kernel = kernel;
	kernel.open = open_before_6_12;
	record((struct record_request){ .trigger = "timed", COMMAND("./slow", "outlives") });
	table_free(&heard_of);
	expect_counts(32, 0);
}

static void expect_naps(uint64_t nanoseconds)
{
	assert_true(calls->kept.count);
	assert_in_range(slow_call_length(vec_last(&calls->kept)), nanoseconds, UINT64_MAX);
}

static void a_call_that_leaves_by_a_jump_is_timed_to_its_end(void **state)
{
	static const char *const functions[] = { "jumps_within", "jumps_to_libc", "loops",
						 "holds_data" };
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		RECORD(functions[i], COMMAND("./slow", "jumps"));
		expect_counts(3, 0);
		expect_naps(i < 2 ? 2000000 : 1);
	}
	RECORD("loops_then_calls", COMMAND("./slow", "loops-and-leaves"));
	expect_counts(2, 2);
	RECORD("jumps_to_libc", COMMAND("./slow", "pointer"));
	expect_naps(3000000);
}

static void a_library_and_its_ifuncs_are_timed(void **state)
{
	RECORD("usleep", COMMAND("./slow", "sleeps"));
	expect_counts(8, 0);
	expect_naps(1000000);
	RECORD("strstr", COMMAND("./slow", "jumps"));
	assert_int_equal(calls->returned, 3);
}

static void code_that_comes_later_is_timed(void **state)
{
	RECORD("nap", COMMAND("./slow", "loads"));
	expect_naps(3000000);
	RECORD("nap", COMMAND("sh", "-c", "./slow serves; true"));
	expect_naps(3000000);
}

static void a_running_process_is_timed(void **state)
{
	given_program();
	const char *pid = run_ok("./slow serves & printf $!; " AWAIT("started"));
	record((struct record_request){ .trigger = "nap", .pids = pid });
	expect_naps(3000000);
	assert_int_equal(calls->kept.items[0].pid, atoi(pid));
	assert_int_not_equal(calls->kept.items[0].tid, atoi(pid));
}

/* A return probe would make this one call terminate(). */
static void exceptions_pass_through(void **state)
{
	given_program();
	need_program("g++");
	write_text("throws.cc",
		   "#include <unistd.h>\n"
		   "[[gnu::noipa]] void maybe(int i) { if (i % 2) throw i; }\n"
		   "[[gnu::noipa]] int work(int i) { try { maybe(i / 2); } catch (int) { "
		   "usleep(1000); return 7; } maybe(i); usleep(1000); return i; }\n"
		   "int main() { int sum = 0; for (int i = 0; i < 8; i++) "
		   "try { sum += work(i); } catch (int) { sum += 100; } return sum != 232; }\n");
	run_ok("g++ -O2 -o throws throws.cc");
	RECORD("work(int)", COMMAND("./throws"));
	expect_counts(6, 2);
	expect_naps(1000000);
}

static void goroutines_may_move_their_stacks_and_threads(void **state)
{
	given_program();
	need_heavy_program("go");
	write_text("grows.go", "package main\nimport \"time\"\n//go:noinline\n"
			       "func work(n int) int { var pad [512]int; pad[n] = n\n"
			       "if n == 0 { time.Sleep(time.Millisecond); return 0 }\n"
			       "return work(n-1) + pad[(n*513)%512] }\n"
			       "func main() { done := make(chan int)\n"
			       "for i := 0; i < 4; i++ { go func() { done <- work(19) }() }\n"
			       "for i := 0; i < 4; i++ { if <-done != 190 { panic(i) } } }\n");
	run_ok("go build -o grows grows.go");
	RECORD("main.work", COMMAND("./grows"));
	expect_counts(80, 0);
	expect_naps(1000000);
}

static int wait_out_flood(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	run_ok(AWAIT("flooded"));
	return poll(fds, count, timeout_ms);
}

static void lost_hits_are_reported(void **state)
{
	given_program();
	kernel.wait = wait_out_flood;
	record((struct record_request){
		.trigger = "quick", .data_ring_size = 16 << 10, COMMAND("./slow", "floods") });
	assert_in_range(calls->returned, 1, 1999);
	assert_contains(fake_advice(), "faster than they could be timed");
}

static void only_so_many_calls_are_open(void **state)
{
	RECORD("descend", .keep = 2, .data_ring_size = 16 << 20,
	       COMMAND("./slow", "descends", (char *)format("%d", MOST_OPEN_CALLS + 9)));
	expect_counts(MOST_OPEN_CALLS, 10);
	assert_int_equal(calls->kept.count, 2);
}

static void no_definition_is_left(void **state)
{
	RECORD("timed", COMMAND("./slow", "children"));
	struct uprobe_events events;
	assert_int_equal(uprobe_events_open(&(struct host){ .proc = "/proc", .sysfs = "/sys" },
					    NULL, &events),
			 0);
	RECORD("timed", COMMAND("./slow", "threads"));
	assert_string_equal(run("grep hindtrace_%d/ /proc/%d/fd/%d/uprobe_events", getpid(),
				getpid(), events.tracefs)
				    .out,
			    "");
	uprobe_events_close(&events);
}

static void an_ordinary_user_is_pointed_to_translation(void **state)
{
	given_program();
	if (geteuid())
		skip_test("only root can become another user");
	pid_t child = fork();
	if (!child) {
		struct hind_error err;
		struct uprobe_events events;
		_exit(setresuid(65534, 65534, 65534) ||
		      !uprobe_events_open(&(struct host){ .proc = "/proc", .sysfs = "/sys" }, &err,
					  &events) ||
		      !strstr(err.message, "run as root, or use --translate"));
	}
	int status;
	assert_true(waitpid(child, &status, 0) == child && status == 0);
}

/* The command itself, with a PMU whose event is the kernel's dummy, and whose AUX ring is zeros. */
static const char *summary_of(const char *options, const char *scene)
{
	write_text(
		"no_aux.c",
		"#include <sys/mman.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
		"void *mmap(void *at, size_t size, int prot, int flags, int fd, off_t offset) {\n"
		"if (offset && flags == MAP_SHARED) flags |= MAP_ANONYMOUS;\n"
		"return (void *)syscall(SYS_mmap, at, size, prot, flags, fd, offset); }\n");
	fake_pmu("arm_spe_0", format("type=%d", EVENT_SOFTWARE));
	struct outcome outcome =
		run("gcc -shared -fPIC -o no_aux.so no_aux.c && rm -f truth && "
		    "LD_PRELOAD=./no_aux.so SYSFS_PATH=sys hindtrace record -N -k mono "
		    "-e arm_spe/config=%d/u %s ./slow %s",
		    SOFTWARE_EVENT_DUMMY, options, scene);
	assert_int_equal(outcome.status, 0);
	return outcome.err;
}

static void the_summary_lists_the_kept_calls(void **state)
{
	given_program();
	need_plain_build();
	const char *line = summary_of("--trigger timed --slower-than 500us --keep 2", "longjmp");
	assert_contains(line, "3 calls of timed could not be timed");
	assert_contains(line, "3 of 3 calls of timed took more than 500 ");
	slow_calls_free(&result.slow_calls);
	result.slow_calls = (struct slow_calls){ .slower_than_ns = 500000, .keep = 2 };
	while ((line = strstr(line + 1, "--tid"))) {
		struct slow_call call = { 0 };
		uint64_t start, end;
		assert_int_equal(
			sscanf(line, "--tid %d --time %" SCNu64 ".%" SCNu64 ",%" SCNu64 ".%" SCNu64,
			       &call.tid, &start, &call.start_ns, &end, &call.end_ns),
			5);
		call.start_ns += start * NS_PER_SECOND;
		call.end_ns += end * NS_PER_SECOND;
		assert_true(vec_push(&result.slow_calls.kept, call));
	}
	expect_the_truth(2);
	assert_contains(summary_of("--trigger timed --slower-than 9999s", "sleeps"),
			"so the snapshot was taken at exit");
	assert_contains(summary_of("--trigger timed --slower-than 1s", "none"), "never reached");
	assert_contains(summary_of("--trigger absent --slower-than 1s", "none"), "not found");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_slowest_are_kept),
		cmocka_unit_test(with_no_slow_call_the_snapshot_is_at_exit),
		cmocka_unit_test(each_return_finds_its_own_entry),
		cmocka_unit_test(a_child_keeps_its_probes_when_its_own_children_end),
		cmocka_unit_test(it_keeps_them_on_an_older_kernel_too),
		cmocka_unit_test(a_call_that_leaves_by_a_jump_is_timed_to_its_end),
		cmocka_unit_test(a_library_and_its_ifuncs_are_timed),
		cmocka_unit_test(code_that_comes_later_is_timed),
		cmocka_unit_test(a_running_process_is_timed),
		cmocka_unit_test(exceptions_pass_through),
		cmocka_unit_test(goroutines_may_move_their_stacks_and_threads),
		cmocka_unit_test(lost_hits_are_reported),
		cmocka_unit_test(only_so_many_calls_are_open),
		cmocka_unit_test(the_summary_lists_the_kept_calls),
		cmocka_unit_test(no_definition_is_left),
		cmocka_unit_test(an_ordinary_user_is_pointed_to_translation),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	slow_calls_free(&result.slow_calls);
	return failures;
}
