/* Samples from ptgen's recordings against perf's, over the letters, the fields and
 * the encodings. */
#include "support/beside_perf.h"
#include "support/ptgen.h"
#include "support/test.h"

/* Without symbols, of which we know a few more, and without what a trace may lack. */
#define PLAIN "-i sample.data -F tid,period,event,flags,ip,addr,synth"
#define TIMED "--ns " PLAIN ",cpu,time"

static void periods_and_stacks_are_perfs_in_each_encoding(void **state)
{
	(void)state;
	static const char *const encodings[] = {
		"--cpus 3 --slice 20 --irq 2000 --psb 2048 --aux 8192",
		"--per-thread --mtc-period 0",
		"--timeless --noretcomp --no-pad",
		"--defer --long-tnt --cyc",
		"--ovf 20000 --irq 5000 --cpus 2 --mtc-period 9",
		"--snapshot 16384 --psb 2048 --cpus 2",
		"--snapshot 8192 --aux 20000 --psb 2048 --cpus 2",
	};
	for (size_t i = 0; i < COUNT_OF(encodings); i++) {
		ptgen_sample(encodings[i]);
		/* perf counts the time between snapshots as cycles. */
		bool has_ipc = !strstr(encodings[i], "snapshot");
		expect_script_as_perf(format(PLAIN "%s --itrace=i997ipe", has_ipc ? ",ipc" : ""));
		expect_script_as_perf(PLAIN ",brstack --itrace=i1usg8l8 --no-inline");
	}
}

static void each_letter_gives_perfs_samples(void **state)
{
	(void)state;
	static const char *const letters[] = {
		"", "=i", "=i5000ic", "=cps1000", "=i1000is50", "=qibpe", "=qqip", "=ce-o",
	};
	ptgen_sample("--cpus 2 --slice 50 --irq 20000 --ovf 200000");
	for (size_t i = 0; i < COUNT_OF(letters); i++)
		expect_script_as_perf(format(TIMED " --itrace%s", letters[i]));
	expect_script_as_perf(TIMED ",ipc --itrace=cA");
	/* Two CPUs' samples may be in another order where they are this close. */
	script_with_both(TIMED " --itrace=i200t");
	run_ok("sort -s -k2,2 -o ours ours && sort -s -k2,2 -o theirs theirs");
	expect_ours_is_theirs("i200t");
	ptgen_sample("--per-thread");
	expect_script_as_perf(PLAIN " --itrace=Zi10usc");
}

static void each_field_prints_as_in_perf(void **state)
{
	(void)state;
	static const char *const options[] = {
		"--itrace=cr -F ip,addr,insn,insnlen,ipc",
		"--itrace=i20000il -F ip,brstackinsn",
		"--itrace=i20000il -F ip,brstackinsnlen --max-blocks 3",
		"--itrace=i20000il -F pid,ip,brstack",
		"--itrace=i20000i -F time,ip --deltatime",
		"--itrace=i500i -F time,ip,sym -S work,main --reltime",
		"--no-itrace --show-mmap-events --show-task-events --header",
		"--insn-trace -F -sym,-symoff --tid 41001",
	};
	ptgen_sample("--cyc --irq 20000");
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		script_with_both(format("-i sample.data %s", options[i]));
		/* perf has no name for a stub in .plt.got, and so gives its code no label. */
		run_ok("sed -i '/^\t.*@plt[+0-9]*:$/d' ours theirs");
		expect_ours_is_theirs(options[i]);
	}
}

static void the_autofdo_recipe_gives_perfs_recording(void **state)
{
	(void)state;
	const char *show =
		"-F +pid,+brstack --ns --show-task-events --show-mmap-events --show-switch-events";

	need_perf();
	ptgen_sample("--cpus 3 --slice 20 --irq 2000 --ovf 50000");
	for (unsigned period = 1; period <= 100; period *= 100) {
		run_ok("perf inject --itrace=i%uusle --strip -i sample.data -o theirs.data",
		       period);
		run_ok("hindtrace inject --itrace=i%uusle --strip -i sample.data -o ours.data",
		       period);
		run_ok("perf script -i theirs.data %s >theirs && grep instructions theirs", show);
		run_ok("perf script -i ours.data %s >ours", show);
		expect_ours_is_theirs("the injected recording");
	}
	run_ok("hindtrace inject --itrace=i100usle --strip <sample.data | perf script -i - %s >ours",
	       show);
	expect_ours_is_theirs("the injected pipe");
}

static void samples_are_the_same_for_any_number_of_jobs(void **state)
{
	(void)state;
	ptgen_sample("--cpus 4 --slice 20 --cyc --psb 512");
	const char *command =
		"hindtrace script -i sample.data --itrace=i300nsygl4p -F +ipc,+brstack";

	run_ok("%s -j1 >theirs && grep -m1 cycles theirs", command);
	run_ok("%s -j7 >ours", command);
	expect_ours_is_theirs("the output of 7 jobs");
}

static void the_periods_of_cycle_samples_add_up_to_the_cycles(void **state)
{
	(void)state;
	ptgen_sample("--cyc");
	const char *cycles = run_ok("hindtrace script -i sample.data --itrace=y0ns -F period | "
				    "awk '{ sum += $1 } END { print sum }'");
	const char *by_ipc = run_ok("hindtrace script -i sample.data --itrace=i0ns -F ipc | "
				    "awk -F/ '{ sum += $2 } END { print sum }'");
	assert_true(strtoull(cycles, NULL, 10) > 100000);
	assert_string_equal(cycles, by_ipc);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(periods_and_stacks_are_perfs_in_each_encoding),
		cmocka_unit_test(each_letter_gives_perfs_samples),
		cmocka_unit_test(each_field_prints_as_in_perf),
		cmocka_unit_test(the_autofdo_recipe_gives_perfs_recording),
		cmocka_unit_test(samples_are_the_same_for_any_number_of_jobs),
		cmocka_unit_test(the_periods_of_cycle_samples_add_up_to_the_cycles),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
