/* A debugger, profiler or recorder that is itself recorded sees what it would natively. */
#include "support/live_kernel.h"
#include "support/reported.h"
#include "support/translation.h"

#define LEFT "/observers was traced only in part, and ran on untraced: "
#define FOR_DEBUGGER LEFT "a debugger, or another tracer, attaches to it\n"
#define FOR_EVENT LEFT "the kernel is asked to sample or probe its code (perf_event_open)"

/* Gives the warnings. */
static const char *observe(const char *scene, const char *expected)
{
	need_subject("observers");
	const char *native = run_ok("./observers %s", scene);
	if (strstr(native, "refused"))
		skip_test("the kernel refuses this perf event");
	assert_contains(native, expected);
	struct outcome recorded = run_expecting(0, TRANSLATE " ./observers %s", scene);
	assert_same_lines(recorded.out, native);
	assert_decodes();
	return recorded.err;
}

static void a_debugger_finds_the_programs_own_registers(void **state)
{
	static const char *const scenes[] = { "attaches", "seizes_at_once", "seizes_stopped" };
	need_attaching();
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		const char *warnings = observe(scenes[i], "gs_base = 0");
		assert_contains(warnings, "warning: a child of /");
		assert_contains(warnings, FOR_DEBUGGER);
		/* The debugger itself is still recorded. */
		assert_int_equal(reported_sum("", "exit", "calls"), 1);
	}
}

static void samples_have_the_programs_own_addresses(void **state)
{
	assert_contains(observe("samples_itself", "are_in_touch = 1"), FOR_EVENT);
	assert_contains(observe("samples_child", "are_in_touch = 1"), FOR_EVENT);
	assert_int_equal(reported_sum("", "exit", "calls"), 1);
}

static void sampling_a_cpu_sends_every_process_away(void **state)
{
	const char *warnings = observe("samples_a_cpu", "status_of(child) = 1792");
	assert_contains(warnings, "warning: a child of /");
	assert_contains(warnings, "warning: /");
	assert_int_equal(reported_sum("", "exit", "calls"), 0);
}

static void a_breakpoint_is_hit(void **state)
{
	need_live_kernel("-e mem:0x1000:x:u");
	assert_contains(observe("breaks", "calls = 5"), FOR_EVENT);
}

static void a_uprobe_is_hit_in_code_that_has_run(void **state)
{
	assert_contains(observe("probes", "calls = 5"), FOR_EVENT);
}

static void counters_and_calls_that_fail_change_nothing(void **state)
{
	need_subject("observers");
	assert_runs_as_natively("./observers needs_no_addresses");
	assert_int_equal(reported_sum("", "touch", "calls"), 1);
}

static void a_second_recorder_takes_a_process_over(void **state)
{
	need_attaching();
	write_text("inner", ": >said; ./server >said & server=$!\n"
			    "until grep -q ready said; do sleep 0.01; done\n"
			    "hindtrace record --translate -q -o inner.data -S64K "
			    "--trigger serve_request -p $server\n"
			    "kill $server; wait $server; cat said\n");
	struct outcome outcome = run_expecting(0, TRANSLATE " -S64K sh inner");
	assert_string_equal(outcome.out, "ready\n0 faults\n");
	assert_contains(outcome.err, "/server was traced only in part");
	assert_contains(run_ok("hindtrace report -i inner.data"), "serve_request");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_debugger_finds_the_programs_own_registers),
		cmocka_unit_test(samples_have_the_programs_own_addresses),
		cmocka_unit_test(sampling_a_cpu_sends_every_process_away),
		cmocka_unit_test(a_breakpoint_is_hit),
		cmocka_unit_test(a_uprobe_is_hit_in_code_that_has_run),
		cmocka_unit_test(counters_and_calls_that_fail_change_nothing),
		cmocka_unit_test(a_second_recorder_takes_a_process_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
