/* script on a PT recording against perf script, line for line. */
#include <stdio.h>

#include "support/beside_perf.h"
#include "support/machine.h"
#include "support/ptgen.h"
#include "support/rare_trace.h"

#define NO_NAMES "--ns -F comm,pid,tid,cpu,time,event,flags,ip,addr "

/* A word that is [unknown] for perf may be a name for us. */
static void expect_perf_text_with_names(const char *arguments)
{
	script_with_both(arguments);
	run_ok("mv ours named && awk '{ getline ours <\"named\" } "
	       "/\\[unknown\\] \\(\\// { split(ours, words); same = 1; "
	       "for (i = 1; i <= NF; i++) same = same && ($i == words[i] || $i == \"[unknown]\"); "
	       "if (same) ours = $0 } { print ours } "
	       "END { if ((getline ours <\"named\") > 0) print ours }' theirs >ours");
	expect_ours_is_theirs(arguments);
}

static void branches_and_times_are_perfs_for_each_kind_of_trace(void **state)
{
	static const char *const option_sets[] = {
		"--cpus 3 --slice 20 --irq 2000 --psb 2048 --aux 8192",
		"--cpus 2 --slice 20 --task-switch --seed 2",
		"--defer --irq 2000 --psb 256",
		"--defer --long-tnt --cyc --cpus 4",
		"--ovf 20000 --irq 5000 --cpus 2",
		"--snapshot 16384 --psb 2048 --cpus 2",
		"--snapshot 8192 --aux 20000 --psb 2048 --cpus 2",
		"--sdm-ret --cpus 7 --slice 5",
	};
	for (size_t i = 0; i < COUNT_OF(option_sets); i++) {
		ptgen_sample(option_sets[i]);
		expect_script_as_perf("-i sample.data --itrace=be " NO_NAMES);
	}
	ptgen_sample("--cyc --mtc-period 9 --psb 512 --ovf 30000 --per-thread");
	expect_script_as_perf("-i sample.data --itrace=be --ns -F tid,time,flags,ip,addr");
	ptgen_sample("--timeless --noretcomp --no-pad");
	expect_script_as_perf("-i sample.data --itrace=be -F tid,flags,ip,addr");
}

static void each_letter_prints_as_in_perf(void **state)
{
	static const char *const letters[] = { "b", "c", "r", "e", "cre" };

	ptgen_sample("--cpus 2 --slice 50 --irq 20000 --ovf 200000");
	for (size_t i = 0; i < COUNT_OF(letters); i++)
		expect_perf_text_with_names(format("-i sample.data --ns --itrace=%s", letters[i]));
}

static void instructions_print_as_in_perf(void **state)
{
	static const char *const option_sets[] = { "--cyc --ovf 20000", "--mtc-period 0 --defer" };

	for (size_t i = 0; i < COUNT_OF(option_sets); i++) {
		run_ok("'%s' --cpus 2 --slice 5 --irq 3000 %s -o perf.data -- /bin/true",
		       need_ptgen(), option_sets[i]);
		expect_perf_text_with_names(i ? "--ns --itrace=i1ibe" : "--ns --itrace=i1i");
	}
}

static void filters_select_as_in_perf(void **state)
{
	need_perf();
	struct program program;
	program_write("program", 1, &program);
	AUTO_MACHINE struct machine machine;
	machine_begin(&machine, (struct machine_options){ .cpus = 3 });
	machine_fork(&machine, machine_spawn(&machine, "first", &program), true);
	machine_spawn(&machine, "second", &program);
	for (unsigned slice = 0; slice < 90; slice++)
		machine_run(&machine, (slice + slice / 30) % 3, &machine.walkers[slice % 3], 1000);
	machine_save_and_end(&machine);

	static const char *const filters[] = {
		"", "--cpu 0,2", "--pid 100", "--tid 101,102", "--comms second",
	};
	for (size_t i = 0; i < COUNT_OF(filters); i++)
		expect_script_as_perf(format("--itrace=be " NO_NAMES "%s", filters[i]));
}

static void times_select_as_in_perf(void **state)
{
	ptgen_sample("--cpus 2 --slice 20 --noretcomp --psb 1024");
	const char *marks = run_ok("hindtrace script -i sample.data --itrace=b --ns -F time | "
				   "awk 'NR %% 40000 == 0 { printf \"%%s\", $1 }'");
	char times[4][32];
	assert_int_equal(sscanf(marks, "%31[^:]:%31[^:]:%31[^:]:%31[^:]", times[0], times[1],
				times[2], times[3]),
			 4);

	const char *ranges[] = {
		format(",%s", times[0]),
		format("%s,%s", times[1], times[2]),
		format("%s,", times[3]),
	};
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		expect_script_as_perf(
			format("-i sample.data --itrace=b " NO_NAMES "--time '%s'", ranges[i]));

	/* perf loses samples where it skips ahead to a later range, so it gets one at a time. */
	run_ok("for range in %s,%s %s,%s; do perf script -i sample.data --itrace=b " NO_NAMES
	       "--time $range; done >theirs && test -s theirs",
	       times[0], times[1], times[2], times[3]);
	run_ok("hindtrace script -i sample.data --itrace=b " NO_NAMES "--time '%s,%s %s,%s' >ours",
	       times[0], times[1], times[2], times[3]);
	expect_ours_is_theirs("two ranges");
}

static void only_perf_goes_on_past_a_write_to_cr3(void **state)
{
	const char *options = "script --itrace=i1ie -F ip | xargs";
	struct rare_trace trace = { .code = "mov %rax, %cr3; nop; sysretq",
				    .packets = "psb tsc:1000 mode.64 psbend pge:401000 pgd",
				    .traces_kernel = true };

	need_perf();
	rare_trace_write(&trace);
	assert_string_equal(run_ok("hindtrace %s", options), "401000\n");
	assert_string_equal(run_ok("perf %s", options), "401000 401003 401004\n");

	trace.packets = "psb tsc:1000 mode.64 psbend pge:401000 pip:6000 pgd";
	rare_trace_write(&trace);
	expect_script_as_perf("--itrace=i1ibe -F ip,addr,flags");
}

static void a_real_recording_without_its_code_prints_as_in_perf(void **state)
{
	const char *path = shared_file("recordings/pt/skylake-percpu-perf4.14.data");

	expect_script_as_perf(format("-f -i '%s' --symfs . --itrace=be --ns", path));
}

/* The traced programs are not ours to hand out. recordings/SOURCES.tsv says where they are. */
static void expect_hello(const char *name, unsigned instructions)
{
	const char *folder = getenv("HINDTRACE_TRACED_PROGRAMS");
	if (!folder)
		skip_test(
			"HINDTRACE_TRACED_PROGRAMS names no folder with hello-static and hello-i386");
	run_ok("mkdir -p root && cp '%s/%s' root/hello", folder, name);
	const char *raw = format("--raw '%s' --image root/hello",
				 shared_file(format("recordings/pt/%s.pt", name)));
	const char *wrapped = format("-f -i '%s' --symfs root",
				     shared_file(format("recordings/pt/%s.wrapped.data", name)));

	const char *total = format("\n  \"instructions\": %u,", instructions);
	assert_contains(run_ok("hindtrace info --json %s", raw), total);
	assert_contains(run_ok("hindtrace info --json %s", wrapped), total);

	static const char *const texts[] = { "--itrace=i1ie -F ip",
					     "--itrace=be -F flags,ip,addr" };
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		expect_script_as_perf(format("%s %s", wrapped, texts[i]));
		run_ok("hindtrace script %s %s >ours", raw, texts[i]);
		expect_ours_is_theirs(raw);
	}
	expect_perf_text_with_names(format("%s --itrace=be", wrapped));
}

static void a_real_64_bit_stream_is_decoded_as_in_perf(void **state)
{
	expect_hello("hello-static", 59234);
}

static void a_real_32_bit_stream_is_decoded_as_in_perf(void **state)
{
	expect_hello("hello-i386", 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(branches_and_times_are_perfs_for_each_kind_of_trace),
		cmocka_unit_test(each_letter_prints_as_in_perf),
		cmocka_unit_test(instructions_print_as_in_perf),
		cmocka_unit_test(filters_select_as_in_perf),
		cmocka_unit_test(times_select_as_in_perf),
		cmocka_unit_test(only_perf_goes_on_past_a_write_to_cr3),
		cmocka_unit_test(a_real_recording_without_its_code_prints_as_in_perf),
		cmocka_unit_test(a_real_64_bit_stream_is_decoded_as_in_perf),
		cmocka_unit_test(a_real_32_bit_stream_is_decoded_as_in_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
