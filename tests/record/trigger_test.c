/* --trigger with the real kernel's breakpoints, and a dummy event in the place of PT. */
#include "record/live/hardware.h"
#include "support/fake_machine.h"
#include "support/live_kernel.h"

static struct kernel kernel;

static void given_machine(void)
{
	need_live_kernel("-e mem:0x1000:x:u");
	kernel = given_traceless_machine();
	fake_pt();
}

static struct hardware_result record(struct record_request request)
{
	struct hardware_options options = { .kernel = &kernel,
					    .output = "perf.data",
					    .command_line = (const char *[]){ NULL } };
	struct hind_error err;
	struct plan *plan;
	struct hardware_result result;
	assert_ok(fake_plan(request, "intel_pt//u", true, &err, &plan), &err);
	assert_ok(hardware_record(plan, &options, &err, &result), &err);
	assert_int_equal(result.wait_status, 0);
	assert_int_equal(result.totals.snapshots, 1);
	return result;
}

#define RECORD(function, ...)                                   \
	(given_machine(),                                       \
	 record((struct record_request){ .trigger = (function), \
					 .command = (char *[]){ __VA_ARGS__, NULL } }))

static void one_call_in_a_new_thread_is_caught(void **state)
{
	assert_true(RECORD("mark", "./subject", "marks-once").trigger_reached);
}

static void the_first_call_of_a_library_is_caught(void **state)
{
	assert_true(RECORD("pthread_create", "./subject", "marks-once").trigger_reached);
}

static void code_that_comes_later_is_watched(void **state)
{
	assert_true(RECORD("cbrt", "./subject", "loads").trigger_reached);
	assert_true(RECORD("mark", "sh", "-c", "./subject keeps-marking").trigger_reached);
}

/* The kernel removes the breakpoint, and the function comes back at the same address. */
static void a_program_that_execs_itself_is_watched_again(void **state)
{
	assert_true(RECORD("mark", "./subject", "execs-itself").trigger_reached);
}

static void a_running_process_is_watched(void **state)
{
	given_machine();
	const char *pid =
		run_ok("rm -f started; ./subject keeps-marking & printf $!; " AWAIT("started"));
	assert_true(
		record((struct record_request){ .trigger = "mark", .pids = pid }).trigger_reached);
}

/* programs/trigger_ifunc.c, linked with @flags. */
static struct hardware_result record_ifunc(const char *flags, const char *function, char *scene)
{
	given_machine();
	run_ok("cc -O1 -fno-builtin %s -o ifunc '%s/tests/programs/trigger_ifunc.c'", flags,
	       SOURCE_DIR);
	return record((struct record_request){
		.trigger = function, .command = (char *[]){ "./ifunc", scene, "waits", NULL } });
}

static void an_ifunc_means_the_routine_that_was_chosen(void **state)
{
	static const char *const linkings[] = { "-Wl,-z,lazy", "-Wl,-z,now", "-no-pie", "-static" };
	for (size_t i = 0; i < COUNT_OF(linkings); i++) {
		assert_true(record_ifunc(linkings[i], "pick", "pick").trigger_reached);
		assert_true(record_ifunc(linkings[i], "strstr", "strstr").trigger_reached);
		assert_true(record_ifunc(linkings[i], "strlen", "strlen").trigger_reached);
		struct hardware_result result = record_ifunc(linkings[i], "pick", "rejected");
		assert_true(result.trigger_found && !result.trigger_reached);
		assert_false(record_ifunc(linkings[i], "strstr", "rejected").trigger_reached);
	}
}

static void the_linkers_copy_is_not_the_function(void **state)
{
	struct hardware_result result = record_ifunc("", "mmap", "rejected");
	assert_true(result.trigger_found && !result.trigger_reached);
	assert_true(record_ifunc("", "__libc_malloc", "malloc").trigger_reached);
}

static void otherwise_the_snapshot_is_at_exit(void **state)
{
	struct hardware_result result = RECORD("spin", "./subject", "marks");
	assert_true(result.trigger_found && !result.trigger_reached);
	assert_false(RECORD("absent", "./subject", "marks").trigger_found);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_call_in_a_new_thread_is_caught),
		cmocka_unit_test(the_first_call_of_a_library_is_caught),
		cmocka_unit_test(code_that_comes_later_is_watched),
		cmocka_unit_test(a_program_that_execs_itself_is_watched_again),
		cmocka_unit_test(a_running_process_is_watched),
		cmocka_unit_test(an_ifunc_means_the_routine_that_was_chosen),
		cmocka_unit_test(the_linkers_copy_is_not_the_function),
		cmocka_unit_test(otherwise_the_snapshot_is_at_exit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
