/* The whole recorder on a simulated kernel that feeds it ptgen's and spegen's traces. */
#include "support/packets.h"
#include "support/ptgen.h"
#include "support/simulated_recording.h"
#include "support/simulated_uprobes.h"
#include "support/spe.h"

#define PTSUM "'" TOOLS_BUILD_DIR "/ptgen/ptsum'"

static const char *const decoders[] = { "perf", "hindtrace" };
static struct record_totals totals;
static struct slow_calls slow_calls;
static void (*each_round)(unsigned round);

/* With rings of a page or two, so that both go round many times. */
static struct simulation_outcome record(const char *events, struct record_request request,
					struct simulation simulation)
{
	uint64_t page_size = sysconf(_SC_PAGESIZE);
	request.data_ring_size = page_size;
	if (!request.aux_ring_size)
		request.aux_ring_size = 2 * page_size;
	simulation.seed = 1;
	const struct kernel *kernel = simulation_begin(simulation);
	if (each_round)
		kernel = simulate_uprobes(kernel, each_round);
	each_round = NULL;
	struct hind_error err;
	struct hardware_result result;
	assert_ok(record_fake_task(events, request, kernel, &err, &result), &err);
	totals = result.totals;
	slow_calls_free(&slow_calls);
	slow_calls = result.slow_calls;
	return simulation_end();
}

static void expect_the_truth(const char *source)
{
	for (size_t i = 0; i < COUNT_OF(decoders); i++)
		assert_same_lines(
			run_ok("%s script --itrace=be -F tid,ip,addr | " PTSUM
			       " | sed 's/^thread \\([0-9]*\\) .* br/\\1 br/'",
			       decoders[i]),
			run_ok("grep ^thread %s.truth | cut -d' ' -f2,7-10; echo errors 0 overflows 0",
			       source));
	assert_same_lines(run_ok("hindtrace info --json | tee info | tr -d , | "
				 "awk '/\"tid\"/ { print $4, $8, $10 }'"),
			  run_ok("grep ^thread %s.truth | cut -d' ' -f2,4,8", source));
	assert_contains(read_file(scratch("info"), NULL), "\"gaps\": 0,");
	assert_string_equal(
		run_ok("perf script --itrace=b --ns -F tid,cpu,time,ip | sort | cksum"),
		run_ok("perf script -i %s --itrace=b --ns -F tid,cpu,time,ip | sort | cksum",
		       source));
}

static void a_full_trace_decodes_to_the_truth_despite_a_race(void **state)
{
	given_pt_machine(3);
	ptgen_sample("--cpus 3 --slice 20 --irq 2000");
	struct simulation simulation = { .source = "sample.data", .burst = 3000, .races = true };
	assert_in_range(record("intel_pt//u", (struct record_request){ 0 }, simulation).wraps, 5,
			1000);
	assert_string_equal(fake_advice(), "");
	expect_the_truth("sample.data");
}

static void an_ordinary_user_gets_the_switches_of_tasks(void **state)
{
	given_pt_machine(2);
	fake_user(2);
	ptgen_sample("--cpus 2 --slice 20 --task-switch");
	record("intel_pt//u", (struct record_request){ 0 },
	       (struct simulation){ .source = "sample.data", .burst = 20000 });
	expect_the_truth("sample.data");
}

static void expect_losses(unsigned losses)
{
	assert_in_range(losses, 4, 1000);
	assert_int_equal(totals.trace_losses, losses);
	assert_string_equal(run_ok("perf script --itrace=e | grep -c 'Lost trace data'"),
			    format("%u\n", losses));
	assert_contains(run_ok("hindtrace info --json"), format("\"gaps\": %u,", losses));
	assert_in_range(expect_part_of_the_truth("hindtrace"), true_branches() / 2,
			true_branches() - 1);
}

static void tracing_resumes_after_truncation(void **state)
{
	given_one_thread();
	struct simulation simulation = { .source = "one.data", .burst = 16000, .truncates = true };
	struct simulation_outcome outcome =
		record("intel_pt//u", (struct record_request){ 0 }, simulation);
	assert_true(outcome.cut_packets > 0);
	expect_losses(outcome.truncations);
}

static void a_loss_with_no_record_is_marked_all_the_same(void **state)
{
	given_one_thread();
	for (int silently = 0; silently < 2; silently++) {
		struct simulation simulation = { .source = "one.data",
						 .burst = 16000,
						 .truncates = true,
						 .drops_records = !silently,
						 .stops_silently = silently };
		expect_losses(record("intel_pt//u", (struct record_request){ 0 }, simulation)
				      .truncations);
	}
}

static void the_events_of_new_threads_resume_too(void **state)
{
	given_pt_machine(1);
	run_ok("cp -r proc/%d/task/{%d,%d}", FAKE_TASK, FAKE_TASK, FAKE_TASK + 1);
	ptgen_sample("--cpus 1 --slice 20 --psb 2048");
	struct simulation simulation = { .source = "sample.data",
					 .burst = 30000,
					 .truncates = true };
	struct simulation_outcome outcome =
		record("intel_pt//u", (struct record_request){ 0 }, simulation);

	assert_true(outcome.stopped_children > 0);
	assert_int_equal(totals.trace_losses, outcome.truncations);
	const char *last = "--itrace=b -F tid,ip,addr | tail -n 100";
	assert_string_equal(run_ok("hindtrace script %s", last),
			    run_ok("hindtrace script -i sample.data %s", last));
}

static void the_snapshot_at_exit_is_the_end_of_the_truth(void **state)
{
	given_one_thread();
	struct record_request request = { .snapshot = true, .snapshot_size = 6000 };
	struct simulation_outcome outcome =
		record("intel_pt/psb_period=0/u", request,
		       (struct simulation){ .source = "one.data", .burst = 9000 });
	assert_true(outcome.overwrote && outcome.wraps > 2);
	assert_true(totals.snapshots == 1 && totals.trace_size == 6000);
	for (size_t i = 0; i < COUNT_OF(decoders); i++) {
		uint64_t count = expect_part_of_the_truth(decoders[i]);
		run_ok("tail -n %d truth | cmp - part", (int)count);
	}
}

static void snapshots_come_on_a_signal(void **state)
{
	given_one_thread();
	record("intel_pt/psb_period=0/u", (struct record_request){ .snapshot = true },
	       (struct simulation){ .source = "one.data", .burst = 6000, .snapshot_interval = 4 });
	assert_in_range(totals.snapshots, 4, 1000);
	for (size_t i = 0; i < COUNT_OF(decoders); i++)
		assert_in_range(expect_part_of_the_truth(decoders[i]), true_branches() / 4,
				true_branches() - 1);
}

static void snapshots_that_overlap_lose_nothing(void **state)
{
	given_one_thread();
	record("intel_pt/psb_period=0/u", (struct record_request){ .snapshot = true },
	       (struct simulation){ .source = "one.data", .burst = 1000, .snapshot_interval = 2 });
	assert_in_range(totals.snapshots, 20, 1000);
	for (size_t i = COUNT_OF(decoders); i--;)
		assert_int_equal(expect_part_of_the_truth(decoders[i]), true_branches());
}

static void a_snapshot_that_never_wrapped_is_the_whole_truth(void **state)
{
	given_one_thread();
	struct record_request request = { .snapshot = true, .aux_ring_size = 4 << 20 };
	record("intel_pt//u", request, (struct simulation){ .source = "one.data", .burst = 9000 });
	expect_the_truth("one.data");
}

/* In microseconds, by round. Those of rounds 3, 5 and 6 are the slowest. */
static const uint64_t call_lengths[] = { 0, 30, 40, 90, 5, 70, 80, 60, 70 };

/* Each starts on one CPU, whose ring is read last, and ends on the other. */
static void make_call(unsigned round)
{
	if (round >= COUNT_OF(call_lengths) || !call_lengths[round])
		return;
	uint64_t start = round * UINT64_C(1000000);
	simulate_hit(1, start, PROBE_ENTRY, 1 + round % 2);
	simulate_hit(0, start + call_lengths[round] * 1000, PROBE_RETURN, 1 + round % 2);
}

static void signal_for_slowest(unsigned round)
{
	if (round == 3 || round == 5 || round == 6)
		raise(SIGUSR2);
}

static void the_snapshots_of_the_slowest_calls_are_written(void **state)
{
#ifndef __x86_64__
	skip_test("only x86-64 code is probed");
#endif
	given_pt_machine(2);
	run_ok("'%s' -o one.data --noretcomp --psb 2048 -- seq -f %%g 700 >/dev/null",
	       need_ptgen());
	/* They lie far apart, and they overlap. */
	static const uint64_t bursts[] = { 7000, 1500 };
	for (size_t i = 0; i < COUNT_OF(bursts); i++) {
		struct record_request request = { .snapshot = true, .snapshot_size = 4000 };
		struct simulation simulation = { .source = "one.data", .burst = bursts[i] };
		each_round = signal_for_slowest;
		record("intel_pt/psb_period=0,noretcomp/u", request, simulation);
		uint64_t size =
			totals.trace_size - request.snapshot_size; /* less the one at exit */
		run_ok("mv perf.data signalled.data");

		request.trigger = PROBED_FUNCTION;
		request.slower_than_ns = 10000;
		request.keep = 3;
		each_round = make_call;
		record("intel_pt/psb_period=0/u", request, simulation);
		assert_true(slow_calls.returned == 8 && slow_calls.slow == 7 &&
			    !slow_calls.untimed);
		assert_int_equal(slow_calls.kept.items[0].start_ns, 3000000);
		assert_int_equal(slow_calls.kept.items[1].start_ns, 6000000);
		assert_int_equal(slow_calls.kept.items[2].start_ns, 5000000);
		assert_int_equal(totals.snapshots, 3);
		assert_int_equal(totals.trace_size, size);
		for (size_t d = 0; d < COUNT_OF(decoders); d++)
			run_ok("%s script --itrace=be -F ip,addr | head -n -1 >kept && "
			       "! grep error kept && "
			       "test $(wc -l <kept) -gt 1000 && "
			       "%s script -i signalled.data --itrace=b -F ip,addr | "
			       "head -n $(wc -l <kept) | cmp - kept",
			       decoders[d], decoders[d]);
	}
}

/* The packets are those that Intel's manual gives for INT3, and for a step in the
 * [uprobes] page. */
static void decoding_goes_on_after_a_probe(void **state)
{
#ifndef __x86_64__
	skip_test("the program is for x86-64");
#endif
	need_program("cc");
	write_text("probed.s", "call 1f; call 2f; hlt\n"
			       "1: push %rbp; pop %rbp; jmp *%rax\n2: cld; nop; ret\n");
	run_ok("cc -nostdlib -static -Wl,-Ttext=0x10000,-e,0 -o probed probed.s");
	AUTO_TEXT struct text packets = { 0 };
	append_packets(&packets, "psb mode.64 fup:10000 psbend "
				 /* a push, which is emulated */
				 "fup:1000b pgd pge.16:000c tip.16:0005 "
				 /* another instruction, which is stepped */
				 "fup.16:000f pgd pge:7fffffffe080 fup.16:e081 pgd pge:10010 "
				 /* a return, after which only a whole address helps */
				 "fup.16:0011 pgd pge:7fffffffe080 tip:1000a fup.16:000a pgd "
				 "pge.16:000a fup.16:000a pgd pge:10010 fup.16:0011 pgd");
	write_file(scratch("probed.pt"), packets.bytes, packets.size);
	const char *command = "hindtrace script --raw probed.pt --image probed";
	assert_string_equal(run_ok("%s --itrace=i1i -F ip | xargs", command),
			    "10000 1000c 1000d 10005 10010 10010\n");
	assert_string_equal(run_ok("%s --itrace=e | grep -c 'Failed to get instruction'", command),
			    "2\n");
}

static void aux_samples_leave_the_ring_to_the_kernel(void **state)
{
	given_one_thread();
	struct record_request request = { .aux_sample_size = 4096 };
	assert_true(record("{intel_pt//u,branch-misses:u}", request,
			   (struct simulation){ .source = "one.data", .burst = 9000 })
			    .overwrote);
	assert_int_equal(totals.trace_size, 0);
	assert_contains(run_ok("perf evlist -v"), "aux_sample_size: 4096");
	assert_contains(run_ok("perf evlist -g"), "{intel_pt//u,branch-misses:u}");
}

static void spe_records_arrive_whole(void **state)
{
	need_program("perf");
	need_program("python3");
	run_ok("python3 '%s' spe.data --records 400 --cpus 2", TOOLS_DIR "/spegen.py");
	fake_machine(2);
	fake_spe();
	record("arm_spe//u", (struct record_request){ .aux_ring_size = 1 << 20 },
	       (struct simulation){ .source = "spe.data", .burst = 1 << 20 });
	const char *command = "perf script -F cpu,event,ip";
	const char *expected = run_ok("%s -i spe.data | tr -s ' ' | sort", command);
	assert_in_range(strlen(expected), 400 * 20, 400 * 1000);
	assert_same_lines(run_ok("%s | tr -s ' ' | sort", command), expected);
}

static void each_spe_pmu_records_its_own_cpus(void **state)
{
	run_spegen("spe", "--records 400 --cpus 2");
	fake_machine(2);
	fake_spe();
	run_ok("cd sys/bus/event_source/devices && cp -r arm_spe_0 arm_spe_1 && cd - && "
	       "cd sys/devices/system/cpu && mkdir -p cpu{0,1}/regs/identification && "
	       "echo 0x410fd490 >cpu0/regs/identification/midr_el1 && "
	       "echo 0x410fd4f0 >cpu1/regs/identification/midr_el1");
	fake_pmu("arm_spe_0", "cpumask=0");
	fake_pmu("arm_spe_1", format("cpumask=1 type=%d", FAKE_SPE_TYPE + 1));
	record("arm_spe//u", (struct record_request){ 0 },
	       (struct simulation){ .source = "spe.data", .burst = 3000, .spe_cpus = { 1, 2 } });
	assert_string_equal(fake_advice(), "");
	const char *command = "hindtrace script --itrace=i1i -F cpu,ip";
	assert_same_lines(run_ok("%s | sort", command), run_ok("%s -i spe.data | sort", command));
	assert_string_equal(run_ok("hindtrace script --itrace=i1i -F cpu,spe | "
				   "sed 's/^ *\\[00\\(.\\).*midr=/\\1 /; s/ *$//' | sort -u"),
			    "0 0x410fd490\n1 0x410fd4f0\n");
}

static void an_spe_snapshot_has_only_whole_records(void **state)
{
	given_spe_machine();
	for (uint64_t size = 1000; size < 1040; size += 5) {
		struct record_request request = { .snapshot = true, .snapshot_size = size };
		record("arm_spe//u", request,
		       (struct simulation){ .source = "spe.data", .burst = 9000 });
		run_ok("hindtrace script --itrace=i1ie -F ip,addr,weight >part && test -s part && "
		       "tail -n $(wc -l <part) truth | cmp - part");
	}
}

static void an_spe_snapshot_goes_on_after_a_fault(void **state)
{
	given_spe_machine();
	record("arm_spe//u", (struct record_request){ .snapshot = true },
	       (struct simulation){ .source = "spe.data", .burst = 3000, .faults = true });
	assert_string_equal(run_ok("hindtrace script --itrace=i1i -F ip,addr,weight | tail -n 20"),
			    run_ok("tail -n 20 truth"));
}

static void an_spe_record_that_was_cut_is_dropped(void **state)
{
	given_spe_machine();
	struct simulation simulation = { .source = "spe.data", .burst = 16000, .truncates = true };
	assert_true(record("arm_spe//u", (struct record_request){ 0 }, simulation).cut_packets > 0);
	run_ok("hindtrace script --itrace=i1i -F ip,addr,weight >part && "
	       "test $(wc -l <part) -gt 1000 && ! grep -vxFf truth part");
}

static void spe_of_one_thread_is_named_without_times(void **state)
{
	need_program("perf");
	given_spe_machine();
	run_ok("echo '1000-ffffffffffff r-xp 0 0:0 1 /opt/app' >proc/%d/maps", FAKE_TASK);
	record("arm_spe//u", (struct record_request){ .per_thread = true },
	       (struct simulation){ .source = "spe.data", .burst = 3000 });
	const char *options = "script --itrace=i1i -F ip,dso | grep -F /opt/app";
	const char *expected = run_ok("perf %s", options);
	assert_same_lines(run_ok("hindtrace %s", options), expected);
}

static int poll_signals(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	return poll(fds, 1, timeout_ms);
}

static void the_program_is_told_to_use_the_tsc_beside_pt(void **state)
{
	given_one_thread();
	char *command[] = { "sh", "-c", "echo $JITDUMP_USE_ARCH_TIMESTAMP >$0",
			    (char *)scratch("seen"), NULL };
	struct hardware_options options = {
		.kernel = simulation_begin((struct simulation){ .source = "one.data" }),
		.output = scratch("perf.data"),
		.command_line = (const char *[]){ "test", NULL },
	};
	struct hind_error err;
	struct plan *plan;
	struct hardware_result result;
	struct kernel kernel = *options.kernel;
	kernel.wait = poll_signals;
	options.kernel = &kernel;
	assert_ok(fake_plan((struct record_request){ .command = command }, "intel_pt//u", false,
			    &err, &plan),
		  &err);
	assert_ok(hardware_record(plan, &options, &err, &result), &err);
	simulation_end();
	assert_string_equal(read_file(scratch("seen"), NULL), "1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_trace_decodes_to_the_truth_despite_a_race),
		cmocka_unit_test(an_ordinary_user_gets_the_switches_of_tasks),
		cmocka_unit_test(tracing_resumes_after_truncation),
		cmocka_unit_test(a_loss_with_no_record_is_marked_all_the_same),
		cmocka_unit_test(the_events_of_new_threads_resume_too),
		cmocka_unit_test(the_snapshot_at_exit_is_the_end_of_the_truth),
		cmocka_unit_test(snapshots_come_on_a_signal),
		cmocka_unit_test(snapshots_that_overlap_lose_nothing),
		cmocka_unit_test(a_snapshot_that_never_wrapped_is_the_whole_truth),
		cmocka_unit_test(the_snapshots_of_the_slowest_calls_are_written),
		cmocka_unit_test(decoding_goes_on_after_a_probe),
		cmocka_unit_test(aux_samples_leave_the_ring_to_the_kernel),
		cmocka_unit_test(spe_records_arrive_whole),
		cmocka_unit_test(each_spe_pmu_records_its_own_cpus),
		cmocka_unit_test(an_spe_snapshot_has_only_whole_records),
		cmocka_unit_test(an_spe_snapshot_goes_on_after_a_fault),
		cmocka_unit_test(an_spe_record_that_was_cut_is_dropped),
		cmocka_unit_test(spe_of_one_thread_is_named_without_times),
		cmocka_unit_test(the_program_is_told_to_use_the_tsc_beside_pt),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	slow_calls_free(&slow_calls);
	return failures;
}
