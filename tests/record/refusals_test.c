/* What the simulated kernel refuses, and how the recorder foresees or explains it. */
#include <sys/resource.h>

#include "record/plan/address_filter.h"
#include "support/simulated_recording.h"

static void a_busy_lbr_is_put_down_to_pt(void **state)
{
	given_one_thread();
	struct simulation simulation = { .source = "one.data", .pt_excludes_lbr = true };
	struct record_request request = { .branch_filter = BRANCH_SAMPLE_ANY };
	struct hind_error err;
	struct hardware_result result;
	assert_true(record_fake_task("intel_pt//u,cycles:u", request, simulation_begin(simulation),
				     &err, &result) < 0);
	simulation_end();
	assert_contains(err.message, "Intel PT and LBR cannot be used together");
}

/* Opens the events of @plan and maps their rings. Gives the message of a failure, or "". */
static const char *refusal_of(struct plan *plan, struct simulation simulation,
			      struct simulation_outcome *outcome)
{
	int32_t only = plan->target == TARGET_CPUS ? -1 : FAKE_TASK;
	struct evlist evlist;
	struct hind_error err;
	int status = evlist_open(simulation_begin(simulation), plan,
				 &(id_list){ .items = &only, .count = 1 }, &err, &evlist);
	evlist_close(&evlist);
	*outcome = simulation_end();
	return status ? format("%s", err.message) : "";
}

static struct plan *plan_of(const char *events, struct record_request request)
{
	struct hind_error err;
	struct plan *plan;
	request.pids = request.cpus ? NULL : format("%d", FAKE_TASK);
	assert_ok(fake_plan(request, events, false, &err, &plan), &err);
	return plan;
}

static const char *refusal_of_filter(const char *filters, unsigned *accepted)
{
	struct plan *plan = plan_of("intel_pt//", (struct record_request){ 0 });
	struct event *event = plan_aux_event(plan);
	struct simulation_outcome outcome;
	struct hind_error err;
	AUTO_TEXT struct text text = { 0 };

	/* What the plan refuses goes to the kernel as it is. */
	bool is_planned = !address_filter_append(plan, event, filters, &text, &err);
	event->filter = is_planned ? text_terminated(&text) : filters;
	const char *message =
		refusal_of(plan, (struct simulation){ .source = "one.data" }, &outcome);
	*accepted = outcome.filters;
	return format("%s, %s", is_planned ? "planned" : "refused", *message ? message : "taken");
}

static void the_plan_and_the_kernel_refuse_the_same_filters(void **state)
{
	static const char *const refused[] = {
		"start 0x1000/0x10",
		"start 0x1000",
		"stop 0x1000",
		"filter 0x1000/0x10,filter 0x2000/0x10,filter 0x3000/0x10",
	};
	unsigned accepted;

	given_one_thread();
	assert_string_equal(refusal_of_filter("filter 0x1000/16, tracestop 0x2000/1", &accepted),
			    "planned, taken");
	assert_int_equal(accepted, 2);
	assert_string_equal(refusal_of_filter("stop 0x2000/8", &accepted), "planned, taken");
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_contains(refusal_of_filter(refused[i], &accepted),
				"refused, --filter: change '");
}

static void what_the_spe_driver_refuses_is_explained(void **state)
{
	struct record_request none = { 0 };
	struct simulation simulation = { .source = "spe.data", .is_paranoid = true };
	struct simulation_outcome outcome;

	given_spe_machine();
	fake_user(2);
	assert_string_equal(refusal_of(plan_of("arm_spe//u", none), simulation, &outcome), "");
	assert_contains(refusal_of(plan_of("arm_spe/pa_enable=1/u", none), simulation, &outcome),
			"perf_event_paranoid=1', or remove pa_enable");

	struct plan *plan = plan_of(
		"arm_spe//u", (struct record_request){ .snapshot = true, .snapshot_size = 100 });
	assert_string_equal(refusal_of(plan, simulation, &outcome), "");
	plan->aux_ring_size /= 2;
	assert_contains(refusal_of(plan, simulation, &outcome), "cannot map the kernel's buffers");

	plan = plan_of("arm_spe//u", (struct record_request){ .per_thread = true });
	assert_string_equal(refusal_of(plan, simulation, &outcome), "");
	plan->events.all.items[0].attr.inherit = 1;
	assert_contains(refusal_of(plan, simulation, &outcome), "cannot map the kernel's buffers");

	run_ok("echo 0-1 >sys/devices/system/cpu/online");
	simulation.spe_cpus[0] = 1;
	assert_contains(refusal_of(plan_of("arm_spe//u", none), simulation, &outcome),
			"cannot record arm_spe//u: it is not supported by the kernel");
	fake_pmu("arm_spe_0", "cpumask=0");
	assert_string_equal(refusal_of(plan_of("arm_spe//u", none), simulation, &outcome), "");
	assert_contains(fake_advice(), "they are 1");
}

static void the_default_rings_fit_what_can_be_locked(void **state)
{
	given_one_thread();
	run_ok("echo 0-3 >sys/devices/system/cpu/online; echo 'CapEff: 4000000000' >proc/self/status; "
	       "echo 2048 >proc/sys/kernel/perf_event_mlock_kb");
	struct rlimit limit;
	assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	limit.rlim_cur = 0;
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	struct simulation simulation = { .source = "one.data",
					 .burst = 9000,
					 .lock_limit = 8 << 20 };
	struct hind_error err;
	struct hardware_result result;
	assert_ok(record_fake_task("intel_pt//u", (struct record_request){ 0 },
				   simulation_begin(simulation), &err, &result),
		  &err);
	simulation_end();
	assert_int_equal(expect_part_of_the_truth("hindtrace"), true_branches());

	/* Eight CPUs have rings of records, and leave too little for the usual one of trace. */
	run_ok("echo 0-7 >sys/devices/system/cpu/online; echo 640 >proc/sys/kernel/perf_event_mlock_kb");
	struct simulation_outcome outcome;
	struct plan *plan = plan_of("intel_pt//u", (struct record_request){ .cpus = "0" });
	simulation.lock_limit = 8 * 640 << 10;
	assert_string_equal(refusal_of(plan, simulation, &outcome), "");
	simulation.lock_limit /= 2;
	assert_contains(refusal_of(plan, simulation, &outcome), "all of a user's recordings share");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_busy_lbr_is_put_down_to_pt),
		cmocka_unit_test(the_plan_and_the_kernel_refuse_the_same_filters),
		cmocka_unit_test(what_the_spe_driver_refuses_is_explained),
		/* Last, since it lowers a limit for good. */
		cmocka_unit_test(the_default_rings_fit_what_can_be_locked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
