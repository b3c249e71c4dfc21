/* Exact stacks on Debian's kernel, against the call chains of its own unwinder. */
#include "support/guest.h"

#define SKYLAKE "Skylake-Client,-erms"
#define TRACING "/sys/kernel/tracing/"

/* All but about one sample in 10,000 agree, and a rule that fails costs far more than 1%. */
static void expect_agreement(void)
{
	enum { FEWEST_SAMPLES = 300 };
	const char *result = run_ok("python3 '%s/compare_orc.py' perf.data", TOOLS_DIR);
	char *rest;
	uint64_t samples = strtoull(result, &rest, 10), agreeing = strtoull(rest, NULL, 10);

	if (samples < FEWEST_SAMPLES || 100 * agreeing < 99 * samples)
		fail_test("samples, and those that agree: %s", result);
}

static void expect_user_frames(void)
{
	run_ok("hindtrace export -e intel_pt --format folded --weight time >folded");
	assert_string_equal(
		run_ok("grep ';mark;[^;]*getppid;entry_SYSCALL_64 ' folded | "
		       "sed -E 's/^_start;.*;main;//; s/;?mark;.*//; s/;.*;/;/' | "
		       "LC_ALL=C sort | tr '\\n' ,"),
		",give_bad_addresses,start_child;be_child,take_signal,take_signal;handle,");
}

static void record_and_compare(const char *processor, const char *options, const char *script)
{
	need_plain_build();
	need_guest_kernel();
	need_program("python3");
	run_ok("test -e faults || cc -O1 -o faults '%s'",
	       SOURCE_DIR "/tests/programs/stacks/kernel_faults.c");
	run_ok("rm -rf perf.data; " RECORD_GUEST " -q --processor %s --append '%s' "
	       "-e cpu-clock -g -c 50021 -- sh -ec '%s ./faults; :' </dev/null",
	       processor, options, script);
	expect_agreement();
	expect_user_frames();
}

static void with_retpolines_and_return_thunks(void **state)
{
	enum { HALF_OF_THE_SLEEP = 5000000 };
	record_and_compare(SKYLAKE, "pti=on spectre_v2=retpoline retbleed=stuff", "");

	const char *halted = run_ok("awk '/halt [0-9]+$/ { sum += $NF } "
				    "END { printf \"%%.0f\", sum }' folded");
	assert_true(strtoull(halted, NULL, 10) > HALF_OF_THE_SLEEP);
}

static void with_the_branch_history_cleared(void **state)
{
	record_and_compare(SKYLAKE, "spectre_v2=retpoline,lfence spectre_bhi=on", "");
}

/* Some of the traced functions run while they are being patched. A probe's offset is that of the
 * second instruction, without `endbr64` and with it; the kernel refuses the other. */
static void with_safe_returns_and_tracers(void **state)
{
	record_and_compare("EPYC-Rome",
			   "ftrace_filter=vfs_read,seq_*,flush_tlb_mm_range,on_each_cpu* "
			   "kprobe_event=p,ksys_read+5;p,ksys_read+9;r,vfs_read;r,proc_reg_open",
			   "echo function_graph >" TRACING "current_tracer;");
	run_ok("grep -q ';vfs_read;ftrace_trampoline' folded && grep -q ';return_to_handler' folded && "
	       "grep -q ';asm_exc_int3' folded && grep -q ';arch_rethook_trampoline' folded");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_retpolines_and_return_thunks),
		cmocka_unit_test(with_the_branch_history_cleared),
		cmocka_unit_test(with_safe_returns_and_tracers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
