/* `record --emulate --kernel` on Debian's kernel: what the program sees, and what the trace holds.
 * The cases share their boots. */
#include "support/beside_perf.h"
#include "support/guest.h"

static struct outcome ordinary;

/* The only boot under the sanitizers. */
static void given_ordinary_run(void)
{
	need_kernel_scenes();
	if (ordinary.out)
		return;
	write_text("ordinary.sh",
		   "read line; echo \"$line $MARK\"; echo error >&2\n"
		   "echo made >made; echo no 2>/dev/null >\"$OUTSIDE\" || echo refused\n"
		   "echo /sys/class/net/*; : >\"$TMPDIR/scratch\"\n"
		   "../scenes calls jit; exit 42\n");
	ordinary = run(
		"mkdir work && cd work && echo input | MARK=mark OUTSIDE=$HOME/outside " RECORD_GUEST
		" -q -o ../perf.data -e raw_syscalls:sys_enter -- sh ../ordinary.sh");
}

static void the_program_has_its_streams_and_one_folder_to_write_in(void **state)
{
	given_ordinary_run();
	assert_string_equal(ordinary.err, "error\n");
	assert_string_equal(ordinary.out, "input mark\nrefused\n/sys/class/net/lo\n");
	assert_int_equal(ordinary.status, 42);
	assert_string_equal(run_ok("cat work/made; test ! -e outside"), "made\n");
}

static void the_recording_is_a_folder_with_a_version_and_a_virtual_clock(void **state)
{
	given_ordinary_run();
	assert_string_equal(run_ok("cd perf.data; find . -type f | sort | tr '\\n' ' '"),
			    "./console ./data ./kcore_dir/kallsyms ./kcore_dir/kcore "
			    "./kcore_dir/modules ./kcore_dir/vdso ");
	const char *info = run_ok("hindtrace info");
	assert_contains(info, "hindtrace emulator with kernel 1");
	assert_contains(info, "virtual: ");
	/* The vdso is in the folder too. */
	assert_contains(run_ok("HOME=/nonexistent hindtrace info"), "no gaps");
}

static void branches_threads_and_times_are_those_of_perf(void **state)
{
	need_plain_build();
	given_ordinary_run();
	script_with_both("--itrace=be --ns -G -F comm,pid,tid,time,event,ip,addr,flags");
	run_ok("sed -i '/branches:\\|trace error/!d' ours theirs && ! grep 'trace error' ours");
	expect_ours_is_theirs("a branch");
	const char *names = run_ok("awk '{ print $1 }' ours | uniq | sort -u");
	assert_contains(names, "\nswapper\n");
	assert_contains(names, "\nworker\n");
}

static void each_system_call_and_trap_is_there(void **state)
{
	need_plain_build();
	given_ordinary_run();
	assert_int_equal(entries_of("__x64_sys_getpriority"), 7 + 2);
	assert_int_equal(entries_of("asm_exc_divide_error"), 3);
	assert_int_equal(entries_of("leave_handler"), 3 * 3);
	assert_int_equal(entries_of("mark_generated"), 1 + 2 + 2 + 3);
	assert_true(entries_of("run_timer_softirq") > 0);
}

/* The kernel takes a tracepoint's time from the TSC, and the recorder counts instructions. */
static void the_kernel_s_own_samples_fall_into_their_system_calls(void **state)
{
	need_plain_build();
	given_ordinary_run();
	const char *counts =
		run_ok("hindtrace script --itrace=b -F event,flags,addr | awk '"
		       "/branches:ku: +syscall / { missed += awaited; awaited = 1 } "
		       "/raw_syscalls:sys_enter:/ { extra += !awaited; awaited = 0; samples++ } "
		       "END { print (samples > 100), missed + awaited, extra }'");
	assert_string_equal(counts, "1 0 0\n");
}

static void stacks_go_from_main_into_the_kernel(void **state)
{
	given_ordinary_run();
	const char *stack =
		run_ok("hindtrace export --format folded -e intel_pt -o - --comm scenes | "
		       "grep -o 'main;calls;ask_priority;.*getpriority ' | sort -u");
	assert_contains(stack, "main;calls;ask_priority;syscall;entry_SYSCALL_64");
	assert_contains(stack, ";do_syscall_64;");
}

static void a_sleep_takes_its_time_and_no_instructions(void **state)
{
	given_ordinary_run();
	const char *nap = run_ok("hindtrace export --format csv --table calls -o - | awk -F, '"
				 "NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } "
				 "$at[\"function\"] == \"nap\" { print $at[\"return_time\"] - "
				 "$at[\"call_time\"] }'");
	assert_true(strtod(nap, NULL) >= 50e6);
	const char *idle = run_ok("hindtrace info | awk '$5 == \"swapper\" || $6 == \"swapper\" "
				  "{ gsub(\",\", \"\"); print $3 }'");
	assert_in_range(strtoull(idle, NULL, 10), 1, 25000000);
}

static void last_takes_the_program_and_not_the_first_process(void **state)
{
	given_ordinary_run();
	assert_contains(run_ok("hindtrace last --calls 0 --lines 0 | head -1"),
			" (sh) of process ");
}

static void inject_says_where_the_kernel_s_names_are(void **state)
{
	need_plain_build();
	given_ordinary_run();
	assert_contains(
		run_expecting(0, "hindtrace inject --itrace=i100000i -i perf.data -o some").err,
		"read it with --kallsyms perf.data/kcore_dir/kallsyms\n");
	assert_contains(run_ok("hindtrace script -i some -F ip,sym --kallsyms "
			       "perf.data/kcore_dir/kallsyms | sort -u"),
			" syscall_trace_enter");
}

/* The second module takes the addresses of the first. */
static void code_that_the_kernel_makes_loads_or_patches_decodes(void **state)
{
	need_plain_build();
	need_kernel_scenes();
	write_text("patches.sh",
		   "set -e; T=/sys/kernel/tracing\n"
		   "grep -o pti /proc/cpuinfo | uniq; grep -o 'model name.*Skylake' /proc/cpuinfo\n"
		   "echo 1 >/proc/sys/kernel/sched_schedstats\n"
		   "probe() { echo p:probe __x64_sys_getpriority+$1 >$T/kprobe_events; }\n"
		   "probe 5 2>/dev/null || probe 9 # after an endbr64\n"
		   "echo p:entry __x64_sys_getppid >>$T/kprobe_events\n"
		   "echo 1 >$T/events/kprobes/enable; ./scenes marks bpf\n"
		   "echo 0 >$T/events/kprobes/enable\n"
		   "./scenes load cpuid.ko unload cpuid load msr.ko unload msr\n");
	copy_guest_module("cpuid");
	copy_guest_module("msr");
	struct outcome outcome = run_expecting(
		0, RECORD_GUEST " -q --processor Skylake-Client --append 'pti=on kaslr' "
				"sh patches.sh </dev/null");
	assert_string_equal(outcome.out, "pti\nmodel name\t: Intel Core Processor (Skylake\n");
	assert_string_equal(outcome.err, "");
	assert_guest_decodes();
	assert_same_lines(entry_counts("bpf_prog_[0-9a-f]*_(first|second)|(cpuid|msr)_(init|exit)|"
				       "ftrace_trampoline|bpf_user_rnd_u32"),
			  "1 bpf_prog_first\n1 bpf_prog_second\n5 bpf_user_rnd_u32\n1 cpuid_exit\n"
			  "1 cpuid_init\n3000 ftrace_trampoline\n1 msr_exit\n1 msr_init\n");
	/* The page must not take those functions for code without a name. */
	assert_null(strstr(run_ok("hindtrace export --format html"), "and was not recorded"));
}

static void build_narrow(int bits)
{
	need_plain_build();
	need_guest_kernel();
	run_ok("cc -m%d -O1 -nostdlib -static -fno-pie -mno-red-zone -fno-stack-protector "
	       "-o narrow '%s'",
	       bits, SOURCE_DIR "/tests/programs/kernel_narrow.c");
}

/* Each stack that ends in a function whose name matches, with its instructions. */
static const char *stacks_of(const char *pattern)
{
	return run_ok("hindtrace export --format folded -o - | grep ';%s [0-9]*$'", pattern);
}

/* The vdso enters the kernel by `syscall` on the first, and by `sysenter` on the second. */
static void a_32_bit_program_decodes(void **state)
{
	static const char *const processors[] = { "qemu64", "Nehalem" };
	build_narrow(32);
	for (size_t i = 0; i < COUNT_OF(processors); i++) {
		struct outcome outcome = run_expecting(
			7, RECORD_GUEST " --processor %s ./narrow </dev/null", processors[i]);
		assert_null(strstr(outcome.err, "warning"));
		assert_guest_decodes();
		expect_script_as_perf("--itrace=b --ns -F tid,time,ip,addr");
		assert_int_equal(entries_of("__ia32_sys_getpriority"), 100);
		assert_string_equal(stacks_of("count"), "_start;start;count 400\n");
	}
}

/* With SMAP, QEMU 7.2 faults in a far call. */
static void a_far_call_to_32_bit_code_decodes(void **state)
{
	build_narrow(64);
	run_expecting(7, RECORD_GUEST " --processor qemu64 ./narrow </dev/null");
	assert_contains(run_ok("hindtrace info"), "no gaps");
	assert_string_equal(stacks_of("count"), "_start;start;far_count;count 400\n");
}

/* The recorder for hardware, in the guest, keeps the code that the plugin saw. */
static void kcore_keeps_bpf_programs_on_a_real_kernel(void **state)
{
	need_plain_build();
	need_kernel_scenes();
	run_ok(RECORD_GUEST " -S1K hindtrace record --kcore -N -a -e dummy -o inner ./scenes "
			    "held-bpf </dev/null");
	const char *line = "hindtrace dump -i %s | grep -A2 'flags=0x0 name=bpf_prog_.*_held' | "
			   "sed -n 's/.*PERF_RECORD_//p'";
	const char *seen = run_ok(line, "perf.data");
	assert_contains(seen, "\nTEXT_POKE ");
	assert_same_lines(run_ok(line, "inner"), seen);
}

static void the_manual_leads_to_the_slow_write(void **state)
{
	need_plain_build();
	need_guest_kernel();
	const char *output = run_ok("sed -n 's/^    \\$ //p' '%s/docs/slow-write.md' >page.sh && "
				    "KERNEL=$HINDTRACE_TEST_KERNEL sh -e page.sh </dev/null",
				    SOURCE_DIR);
	const char *comparison = strstr(output, "Where the slowest call");
	assert_non_null(comparison);
	assert_contains(comparison, "pipe_write\n");
	assert_contains(comparison, " schedule\n");
	assert_contains(comparison, "waited for\nI/O (write)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_program_has_its_streams_and_one_folder_to_write_in),
		cmocka_unit_test(the_recording_is_a_folder_with_a_version_and_a_virtual_clock),
		cmocka_unit_test(branches_threads_and_times_are_those_of_perf),
		cmocka_unit_test(each_system_call_and_trap_is_there),
		cmocka_unit_test(the_kernel_s_own_samples_fall_into_their_system_calls),
		cmocka_unit_test(stacks_go_from_main_into_the_kernel),
		cmocka_unit_test(a_sleep_takes_its_time_and_no_instructions),
		cmocka_unit_test(last_takes_the_program_and_not_the_first_process),
		cmocka_unit_test(inject_says_where_the_kernel_s_names_are),
		cmocka_unit_test(code_that_the_kernel_makes_loads_or_patches_decodes),
		cmocka_unit_test(a_32_bit_program_decodes),
		cmocka_unit_test(a_far_call_to_32_bit_code_decodes),
		cmocka_unit_test(kcore_keeps_bpf_programs_on_a_real_kernel),
		cmocka_unit_test(the_manual_leads_to_the_slow_write),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
