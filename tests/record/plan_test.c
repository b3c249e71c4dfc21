/* What `record --dry-run` plans, refuses and warns of, on made-up machines. */
#include <sys/resource.h>

#include "support/fake_machine.h"

#define DRY_RUN "SYSFS_PATH=sys hindtrace record --dry-run "

/* As the command plans it, with runs of spaces squeezed. */
static const char *planned(const char *options)
{
	return run_ok(DRY_RUN "%s true >plan && tr -s ' ' <plan", options);
}

static int given_pt_and_spe(void **state)
{
	fake_machine(2);
	fake_pt();
	fake_spe();
	return 0;
}

static void config_is_perfs(void **state)
{
	static const char *const events[] = {
		"intel_pt//u",
		"intel_pt/cyc,cyc_thresh=5,noretcomp/u",
		"intel_pt/tsc=0,mtc=0,branch=0/u",
		"intel_pt/mtc_period=9,psb_period=0x5,ptw,fup_on_ptw/u",
		"intel_pt/event,notnt,pwr_evt/u",
		"intel_pt/config=0x2001/u",
		"dTLB-store-misses:u",
		"branch-instructions:u",
		"r1c2:u",
	};
	static const char *const processors[] = {
		"",
		"caps/mtc_periods=240 caps/psb_periods=3",
		"caps/mtc=0 caps/psb_cyc=0",
	};
	need_program("perf");
	run_ok("rm -r sys; '%s' sys", TOOLS_DIR "/fake_sysfs.sh");
	for (size_t i = 0; i < COUNT_OF(events) + COUNT_OF(processors); i++) {
		const char *event = events[i < COUNT_OF(events) ? i : 0];
		if (i >= COUNT_OF(events))
			fake_pmu("intel_pt", processors[i - COUNT_OF(events)]);
		/* perf fails once it has printed, since the kernel has no such PMU. */
		assert_string_equal(
			run_ok(DRY_RUN "-e %s true | grep -m1 '^  config '", event),
			run_ok("{ SYSFS_PATH=sys perf record -vv -e %s true 2>&1 || true; } | "
			       "grep -m1 '^  config '",
			       event));
	}
}

static void options_reach_the_attrs(void **state)
{
	static const char *const cases[][2] = {
		{ "", "event: intel_pt//u\n" },
		{ "-m 8,16K", "aux_watermark 4096\n" },
		{ "-m ,64", "AUX area mmap length 262144\n" },
		{ "-S100K", "AUX area mmap length 131072\nsnapshot size 102400\n" },
		{ "--trigger main -m ,64K", "snapshot size 65536\n" },
#ifdef __x86_64__
		{ "--trigger main --slower-than 1ms", "config 0x300ee01\n" },
#endif
		{ "--per-thread", "one ring for each thread" },
		{ "-e '{intel_pt//,cycles}:u' --aux-sample", "config 0xe601\n" },
		{ "-e intel_pt//u -e cycles/aux-sample-size=8192/u", "u (in the group above)" },
		{ "-e arm_spe/load_filter/u",
		  "config 0x200000001\n { sample_period, sample_freq } 1024" },
		{ "-e arm_spe_0/ts_enable=0,pa_enable/u -c 5000",
		  "config 0x2\n { sample_period, sample_freq } 5000" },
		{ "-e arm_spe/min_latency=50/u", "{ bp_len, config2 } 0x32\n" },
		{ "-e arm_spe/inv_event_filter=8/u", "size 136\n" },
		{ "-e arm_spe//u", "context_switch 1\n" },
		{ "-e arm_spe//u --per-thread", "sample_type IP|TID|DATA_SRC|IDENTIFIER\n" },
		{ "-e arm_spe/ts_enable/u --per-thread", "sample_type IP|TID|TIME|DATA_SRC" },
		{ "-e arm_spe//u,cs:u --per-thread", "config 0x1\n" },
		{ "-e arm_spe//u -S1K", "AUX area mmap length 8192\n" },
		{ "-b", "branch_sample_type ANY\n" },
		{ "-j any_call,u", "branch_sample_type USER|ANY_CALL\n" },
		{ "--call-graph lbr", "USER|CALL_STACK|NO_FLAGS|NO_CYCLES|HW_INDEX\n" },
		{ "-e cs:u --call-graph dwarf", "|CALLCHAIN|PERIOD|REGS_USER|STACK_USER\n" },
		{ "-e cs:u --call-graph dwarf", "sample_stack_user 8192\n" },
		{ "-e cs:u --call-graph dwarf", "mmap_data 1\n" },
		{ "-e cs:u --call-graph dwarf,1001", "sample_stack_user 1008\n" },
		{ "-e cs/call-graph=dwarf,stack-size=512/u", "sample_stack_user 512\n" },
		{ "-e cs:u --call-graph fp,defer", "defer_callchain 1\n defer_output 1\n" },
		{ "-e cs:u --call-graph fp,20,defer", "sample_max_stack 20\n" },
		{ "-g -d -F 99",
		  "} 99\n sample_type IP|TID|TIME|ADDR|CALLCHAIN|PERIOD|DATA_SRC\n" },
		{ "-e cycles/period=7,name='mine'/upp -c 9", "} 7\n" },
		{ "-e cycles:upp", "precise_ip 2\n" },
		{ "-e '{cycles,instructions}:Su'", "read_format ID|GROUP\n" },
		{ "-e mem:0x1000/8:w:u",
		  "bp_type 2\n { bp_addr, config1 } 0x1000\n { bp_len, config2 } 0x8" },
		{ "-e cs:u -k monotonic_raw", "clockid 4\n" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(planned(cases[i][0]), cases[i][1]);
	assert_string_equal(
		run_ok(DRY_RUN "-e cs:u,{intel_pt//u\\,faults:u} touch ran | "
			       "grep -m3 ^event; find . -name ran -o -name 'perf.data*'"),
		"event: intel_pt//u\nevent: faults:u (in the group above)\nevent: cs:u\n");
}

static void a_pmu_gives_terms_and_aliases(void **state)
{
	fake_pmu("cpu", "type=4 format/event=config:0-7,32-35 format/umask=config:8-15 "
			"format/ldlat=config1:0-15 events/mem-loads=event=0xcd,umask=1,ldlat=3");
	assert_contains(planned("-e cpu/event=0x1c2,umask=3/u"), "config 0x1000003c2\n");
	assert_contains(planned("-e mem-loads:u"), "config 0x1cd\n");
	assert_contains(planned("-e cpu/mem-loads,ldlat=30/u"), "config1 } 0x1e\n");

	fake_pmu("cpu_core", "type=4 cpus=0");
	fake_pmu("cpu_atom", "type=10 cpus=1");
	assert_contains(planned("-e instructions:u"), "config 0x400000001\n");
	assert_contains(planned("-e instructions:u"), "config 0xa00000001\n");
}

static const char *planned_types(const char *options)
{
	return run_ok(DRY_RUN "%s true | awk '$1 == \"type\" && $2 != 1 { printf \"%%s \", $2 }'",
		      options);
}

static void a_name_stands_for_each_type_of_core_that_is_recorded(void **state)
{
	fake_machine(3);
	fake_pmu("cpu_core", "type=4 cpus=0 events/mem-loads=config=1");
	fake_pmu("cpu_atom", "type=10 cpus=1 events/mem-loads=config=2");
	fake_pmu("cpu_lowpower", "type=11 cpus=2");
	assert_string_equal(planned_types("-e r1:u"), "4 10 11 ");
	assert_string_equal(planned_types("-e mem-loads:u"), "10 4 ");

	struct hind_error err;
	struct plan *plan;
	assert_ok(fake_plan((struct record_request){ .cpus = "2" }, "r1:u", false, &err, &plan),
		  &err);
	assert_int_equal(plan->events.all.items[0].attr.type, 11);

	fake_pmu("cpu_atom", "cpus=");
	assert_string_equal(planned_types("-e r1:u"), "4 11 ");
	assert_contains(run_expecting(1, DRY_RUN "-e cpu_atom/config=1/u true").err,
			"no CPU of cpu_atom is online");
}

static void cpus_that_a_trace_leaves_out_are_named(void **state)
{
	fake_pmu("arm_spe_0", "cpumask=0");
	fake_pmu("arm_spe_1", "type=9000 cpumask=1");
	assert_string_equal(planned_types("-e r1:u,arm_spe//u"), "8001 9000 4 ");
	assert_contains(run_expecting(0, DRY_RUN "-e arm_spe_0//u true").err, "they are 1\n");
	assert_contains(run_expecting(0, DRY_RUN "-e arm_spe//u --per-thread true").err,
			"they are 1\n");
}

static void pt_and_lbr_go_together_from_ice_lake_on(void **state)
{
	const char *both = DRY_RUN "-e intel_pt//u,cycles:u -b true";
	fake_pmu("cpu", "type=4 caps/branches=32 caps/pmu_name=icelake");
	run_ok("%s", both);
	fake_pmu("cpu", "caps/pmu_name=skylake");
	assert_contains(run_expecting(1, "%s", both).err,
			"Intel PT and LBR cannot be used together");
	assert_null(strstr(planned("-e cycles:u,cs:u --call-graph lbr"), "intel_pt"));
	assert_contains(planned("-e cs:u --call-graph lbr"), "intel_pt");
}

static void root_of_a_user_namespace_is_an_ordinary_user(void **state)
{
	struct record_request none = { 0 };
	struct hind_error err;
	struct plan *plan;
	run_ok("mkdir proc/self/ns; ln -s 'user:[4026531837]' proc/self/ns/user");
	assert_ok(fake_plan(none, "intel_pt//k", false, &err, &plan), &err);

	run_ok("ln -sfn 'user:[4026532999]' proc/self/ns/user");
	assert_true(fake_plan(none, "intel_pt//k", false, &err, &plan) < 0);
	assert_contains(err.message, "outside this user namespace");
	assert_ok(fake_plan(none, "intel_pt//u", false, &err, &plan), &err);
	assert_int_equal(plan->switches, SWITCHES_OF_TASKS);
}

static void refusals_say_what_to_change(void **state)
{
	static const char *const cases[][2] = {
		{ "-e intel_pt//u -e intel_pt/cyc/u", "only one intel_pt event; remove" },
		{ "-e cs:u -S", "needs an AUX event; add -e intel_pt//u" },
		{ "-S1M -m ,64K", "raise the buffer with -m ,1024K" },
		{ "--slower-than 1ms", "add --trigger FUNCTION" },
		{ "--trigger main --keep 3", "add --trigger FUNCTION --slower-than TIME" },
		{ "--trigger main --slower-than 0", "must be more than 0" },
		{ "--trigger main --slower-than 5", "--slower-than" },
		{ "--trigger main --slower-than 1ms --keep 0", "must be more than 0" },
		{ "--trigger main --slower-than 1ms --keep 99999", "at most 10000" },
		{ "--trigger main --slower-than 1ms --emulate", "its clock is virtual" },
#ifdef __x86_64__
		{ "--trigger main --slower-than 1ms -e intel_pt/noretcomp=0/u",
		  "remove noretcomp=0" },
#endif
		{ "--trigger main --slower-than 1ms -a", "record a program or -p instead" },
		{ "-m ,12K", "not a power of 2" },
		{ "-m 3", "such as 4 pages" },
		{ "-m ,4K", "too small" },
		{ "-e arm_spe//u -S -m ,1", "too small" },
		{ "-m ,0", "too small" },
		{ "-S99999999G", "larger than the AUX buffer" },
		{ "-k mono", "remove -k" },
		{ "-e intel_pt/mtc_period=4/u", "valid values are: 0,3,6,9" },
		{ "-e intel_pt/psb_period=6/u", "valid values are: 0-5" },
		{ "-e intel_pt/cyc_thresh=16/u", "from 0 to 15" },
		{ "-e intel_pt/pwr_evt/u", "lacks pwr_evt" },
		{ "-e intel_pt/cycc/u", "valid terms: branch, cyc," },
		{ "-e intel_pt/cyc", "a closing /" },
		{ "-e '{cs,faults'", "a closing }" },
		{ "-e cs,", "expected a name" },
		{ "-e cycels:u", "did you mean 'cycles'" },
		{ "-e cycles:z", "not a list of modifiers" },
		{ "-e mem:12:wx", "a breakpoint is" },
		{ "-e intel_pt//u --aux-sample", "needs a group" },
		{ "-e '{intel_pt//,cs}:u' --aux-sample=64K", "the most is 61440" },
		{ "-e '{intel_pt//,cs}:u' --aux-sample -S", "choose one" },
		{ "-e cs/aux-sample-size=99/u", "a group that intel_pt leads" },
		{ "-e arm_spe//u -F 100", "use -c" },
		{ "-e cs:u -b", "add -e cycles" },
		{ "-b --call-graph lbr", "either branches or a call stack" },
		{ "--call-graph dwarf,65536", "from 8 to 65528 bytes" },
		{ "--call-graph fp,late", "defer and by a number of frames" },
		{ "--call-graph lbr,8", "use fp, dwarf or lbr" },
		{ "-e cs/stack-size=512/u -g", "needs call-graph=dwarf" },
		{ "-e cs:u --call-graph dwarf -m 2", "is too small" },
		{ "-j sideways", "choose from: u k" },
		{ "-c 1 -F 1", "only one of them" },
		{ "-e cs:u --filter x", "must follow the -e of a tracepoint" },
		{ "-a --per-thread", "drop one" },
		{ "-C 2", "CPU 2 is not online" },
		{ "-C 1-", "not a list of numbers" },
		{ "--emulate -e cs", "does not go with -e" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = run(DRY_RUN "%s true", cases[i][0]);
		assert_contains(outcome.err, cases[i][1]);
		assert_int_equal(outcome.status, 2);
	}
}

static void warnings_do_not_stop_it(void **state)
{
	static const char *const cases[][2] = {
		{ "-S16K", "too small for the PSB period (16384)" },
		{ "-e '{intel_pt//,cs}:u' --aux-sample=2K", "too small for the PSB period (2048)" },
		{ "-e intel_pt/tsc=0/u", "remove tsc=0, or record with --per-thread" },
		{ "--no-switch-events", "decoding user code will not be possible" },
		{ "-e intel_pt/pt=0/u", "pt=1 is used" },
		{ "-e arm_spe//u -c 10", "minimum interval" },
		{ "-e intel_pt//u -g", "--call-graph has no effect on intel_pt//u" },
		{ "-e arm_spe//u --call-graph dwarf", "--call-graph has no effect on arm_spe" },
		{ "-e intel_pt//u -c 100", "-c has no effect" },
		{ "-e intel_pt//u -F 100", "-F has no effect" },
		{ "-e intel_pt//u -d", "-d has no effect" },
		{ "-e intel_pt//u -W", "-W has no effect" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = run(DRY_RUN "%s true", cases[i][0]);
		assert_contains(outcome.err, cases[i][1]);
		assert_int_equal(outcome.status, 0);
	}
	assert_string_equal(
		run_expecting(0, DRY_RUN "-S32K -e intel_pt/tsc=0/u --per-thread true").err, "");
	assert_null(strstr(run_expecting(0, DRY_RUN "-e intel_pt//u,cs:u -g -c 9 -d -W true").err,
			   "no effect"));
	assert_null(strstr(run_expecting(0, DRY_RUN "-e arm_spe//u -c 5000 -d -W true").err,
			   "no effect"));
}

static void privilege_decides_sizes_and_switches(void **state)
{
	struct record_request none = { 0 };
	struct hind_error err;
	struct plan *plan;
	assert_ok(fake_plan(none, "intel_pt//", false, &err, &plan), &err);
	assert_true(plan->aux_ring_size == 4 << 20 && plan->data_ring_size == 512 << 10);
	assert_int_equal(plan->switches, SWITCHES_OF_CPUS);
	assert_true(vec_last(&plan->events.all)->attr.text_poke);
	assert_contains(fake_advice(), "needs --kcore");

	fake_user(2);
	assert_ok(fake_plan(none, "intel_pt//", false, &err, &plan), &err);
	assert_true(plan->aux_ring_size == 128 << 10 && plan->data_ring_size == 256 << 10);
	assert_int_equal(plan->switches, SWITCHES_OF_TASKS);
	assert_string_equal(plan->events.all.items[0].name, "intel_pt//u");
	assert_contains(fake_advice(), "user mode only");

	assert_true(fake_plan(none, "intel_pt//k", false, &err, &plan) < 0);
	assert_contains(err.message, "kernel.perf_event_paranoid=1");
	assert_true(
		fake_plan((struct record_request){ .all_cpus = true }, "cs:u", false, &err, &plan));
	assert_contains(err.message, "kernel.perf_event_paranoid=0");

	struct rlimit limit = { .rlim_cur = 0, .rlim_max = 0 };
	assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	assert_ok(fake_plan(none, "intel_pt//u", false, &err, &plan), &err);
	struct record_request large = { .aux_ring_size = 1 << 20 };
	assert_int_equal(fake_plan(large, "intel_pt//u", false, &err, &plan), HIND_ERR_LIMIT);
	assert_contains(err.message, "mlock limit; make them smaller with -m");
}

static void filters_name_symbols(void **state)
{
	need_program("cc");
	need_program("nm");
	run_ok("echo 'static void twin(void) {} void first(void) { twin(); }' >a.c; "
	       "echo 'static void twin(void) {} int main(void) { twin(); }' >b.c; "
	       "echo 'void *choose(void) { return 0; } "
	       "void chosen(void) __attribute__((ifunc(\"choose\")));' >c.c; "
	       "cc -O0 -fPIE -pie a.c b.c c.c -o app");
	const char *path = run_ok("printf %%s \"$(realpath app)\"");
	/* In such a small PIE, addresses are file offsets. */
	const char *main_range =
		run_ok("set -- $(nm -S app | grep ' main$'); printf 0x%%x/0x%%x 0x$1 0x$2");
	const char *second_twin =
		run_ok("printf 0x%%x 0x$(nm -n app | awk '/twin/ { a = $1 } END { print a }')");
	assert_contains(planned("--filter 'filter main @ app'"),
			format("filter %s@%s\n", main_range, path));
	assert_contains(
		run_ok(DRY_RUN "--filter 'tracestop main' --filter 'stop twin #2 / 1' ./app"),
		format("stop %s@%s,stop %s/0x1@%s\n", main_range, path, second_twin, path));
	assert_contains(planned("--filter 'filter twin[b.c] @ app'"),
			format("filter %s/", second_twin));
	assert_contains(planned("--filter 'filter 0x10/32@app'"), "filter 0x10/0x20@");

	static const char *const refused[][2] = {
		{ "filter twin", "choose one by address" },
		{ "filter chosen", "'chosen' is an IFUNC" },
		{ "filter absent", "'absent' is not found" },
		{ "filter main / first", "is empty" },
		{ "filter main @ absent", "cannot find absent" },
		{ "start main", "use 'filter main'" },
		{ "stop main", "or 'tracestop main'" },
		{ "trace main", "cannot read" },
		{ "filter main, filter first, filter *", "takes 2, not 3" },
	};
	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		struct outcome outcome = run(DRY_RUN "--filter '%s' ./app", refused[i][0]);
		assert_in_range(outcome.status, 1, 2);
		assert_contains(outcome.err, refused[i][1]);
	}
}

static void a_tracepoint_gets_its_stacks_from_beside_it(void **state)
{
	run_ok("mkdir -p sys/kernel/tracing/events/a/b; echo 77 >sys/kernel/tracing/events/a/b/id");
	fake_pmu("cpu", "type=4 caps/branches=32");
	const char *command = DRY_RUN "-e a:b:u --call-graph lbr true";
	struct outcome outcome = run("%s", command);
	assert_contains(outcome.err, "refuses LBR on tracepoints");
	assert_contains(outcome.out, "event: intel_pt//u");
	assert_null(strstr(outcome.out, "BRANCH_STACK"));

	outcome = run("rm -r sys/bus/event_source/devices/intel_pt; %s", command);
	assert_contains(outcome.err, "--estimate-stacks");
	assert_contains(strstr(outcome.out, "event: cycles:u"), "CALL_STACK");
	assert_true(strstr(outcome.out, "BRANCH_STACK") > strstr(outcome.out, "event: cycles:u"));

	outcome = run("rm -r sys/bus/event_source/devices/cpu; %s", command);
	assert_contains(outcome.err,
			"use --call-graph dwarf, or -g if the program has frame pointers");
	assert_int_equal(outcome.status, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(options_reach_the_attrs, given_pt_and_spe),
		cmocka_unit_test_setup(config_is_perfs, given_pt_and_spe),
		cmocka_unit_test_setup(a_pmu_gives_terms_and_aliases, given_pt_and_spe),
		cmocka_unit_test_setup(refusals_say_what_to_change, given_pt_and_spe),
		cmocka_unit_test_setup(warnings_do_not_stop_it, given_pt_and_spe),
		cmocka_unit_test_setup(filters_name_symbols, given_pt_and_spe),
		cmocka_unit_test_setup(a_tracepoint_gets_its_stacks_from_beside_it,
				       given_pt_and_spe),
		cmocka_unit_test_setup(a_name_stands_for_each_type_of_core_that_is_recorded,
				       given_pt_and_spe),
		cmocka_unit_test_setup(cpus_that_a_trace_leaves_out_are_named, given_pt_and_spe),
		cmocka_unit_test_setup(pt_and_lbr_go_together_from_ice_lake_on, given_pt_and_spe),
		cmocka_unit_test_setup(root_of_a_user_namespace_is_an_ordinary_user,
				       given_pt_and_spe),
		/* Last, since it lowers a limit for good. */
		cmocka_unit_test_setup(privilege_decides_sizes_and_switches, given_pt_and_spe),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
