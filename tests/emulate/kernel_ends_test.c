/* `record --emulate --kernel`: snapshots, signals, and kernels that crash or hang. */
#include "support/guest.h"

static void need_boot(void)
{
	need_plain_build();
	need_kernel_scenes();
}

/* Sends @signals to the recorder once the guest's console has a line with @cue. That takes no help
 * from the guest's first process, which may be unable to run by then. */
static struct outcome signal_at(const char *cue, const char *options, const char *script,
				const char *signals)
{
	write_text("guest.sh", script);
	write_text("qemu",
		   "#!/bin/sh\n"
		   "[ \"$1\" = --version ] && exec qemu-system-x86_64 --version\n"
		   "exec qemu-system-x86_64 \"$@\" -set chardev.console.logfile=/dev/fd/9\n");
	return run("chmod +x qemu; rm -f said; mkfifo said; HINDTRACE_QEMU_SYSTEM=./qemu "
		   "hindtrace record --emulate --kernel \"$HINDTRACE_TEST_KERNEL\" %s sh guest.sh "
		   "</dev/null 9>said & "
		   "{ while read -r line && [[ $line != *'%s'* ]]; do :; done; "
		   "for name in %s; do kill -$name $!; done; cat >/dev/null; } <said; wait $!",
		   options, cue, signals);
}

static void a_panic_keeps_the_trace_and_the_console(void **state)
{
	need_boot();
	struct outcome outcome =
		run_expecting(1, RECORD_GUEST " sh -c 'echo before; ./scenes crash; "
					      "echo c >/proc/sysrq-trigger' </dev/null");
	assert_string_equal(outcome.out, "before\n");
	assert_contains(outcome.err, "Kernel panic - not syncing: sysrq triggered crash\n");
	assert_contains(outcome.err, "the kernel panicked; the trace goes up to that point");
	assert_contains(run_ok("cat perf.data/console"), "sysrq_handle_crash");
	assert_guest_decodes();
	assert_int_equal(entries_of("panic"), 1);

	const char *last = run_ok("hindtrace last --calls 0 --lines 0");
	assert_contains(last, " sysrq_handle_crash in ");
	assert_contains(last, "The kernel panicked in this thread.\n");
	last = run_ok("hindtrace last --calls 0 --lines 0 --comms scenes");
	assert_contains(last, "died of SIGSEGV");
	assert_contains(last, " second_try in ");
}

static void a_panic_is_known_without_the_console(void **state)
{
	need_boot();
	struct outcome outcome =
		run_expecting(1, RECORD_GUEST " --append loglevel=0 --trigger no_such "
					      "sh -c 'echo c >/proc/sysrq-trigger' </dev/null");
	assert_contains(outcome.err, "the kernel panicked");
	assert_contains(outcome.err, "no_such was not found in the kernel, the program");
}

/* With no device that could wake it, the kernel sleeps for ever. */
static void a_hang_is_ended_by_a_signal(void **state)
{
	need_boot();
	/* The kernel says that once all processes are frozen. */
	struct outcome outcome = signal_at(
		"Freezing remaining", "-S",
		"echo '<3>last words' >/dev/kmsg; ./scenes marks\n"
		"echo 7 >/proc/sys/kernel/printk; echo freeze >/sys/power/state; sleep 1000",
		"TERM");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "last words\n");
	assert_contains(outcome.err,
			"the kernel hung, and was stopped; the trace goes up to that point");
	assert_guest_decodes();
	assert_int_equal(entries_of("mark_late"), 1);
}

static void a_hang_ends_by_itself_and_a_longer_sleep_does_not(void **state)
{
	need_boot();
	struct outcome outcome =
		run_expecting(1, RECORD_GUEST " -S sh -c 'sleep 33; ./scenes marks; "
					      "echo freeze >/sys/power/state' </dev/null");
	assert_contains(outcome.err, "the kernel hung, and was stopped");
	assert_guest_decodes();
	assert_int_equal(entries_of("mark_late"), 1);
}

static void signals_take_a_snapshot_and_end_the_program(void **state)
{
	need_boot();
	struct outcome outcome =
		signal_at("is ready", "-S64K",
			  "echo '<3>sh is ready' >/dev/kmsg; read -r line </dev/ptmx", "USR2 TERM");
	assert_int_equal(outcome.status, 128 + 15);
	assert_contains(outcome.err, "as 2 snapshots");
	assert_guest_decodes();
}

static void a_kernel_function_is_a_trigger(void **state)
{
	need_boot();
	run_ok(RECORD_GUEST " -S16K --trigger __x64_sys_getpriority ./scenes marks </dev/null");
	assert_guest_decodes();
	assert_int_equal(entries_of("mark_early"), 0);
	assert_int_equal(entries_of("mark_middle"), 1);
	assert_int_equal(entries_of("__x64_sys_getpriority"), 1);
	assert_int_equal(entries_of("mark_late"), 0);
}

/* The module is loaded long before the snapshot starts. */
static void a_new_module_s_function_is_a_trigger_in_a_guest_that_shuts_down(void **state)
{
	need_boot();
	copy_guest_module("msr");
	struct outcome outcome = run_expecting(
		1, RECORD_GUEST
		" -S16K --trigger msr_open sh -c './scenes load msr.ko marks; "
		": </dev/cpu/0/msr; echo o >/proc/sysrq-trigger; sleep 1000' </dev/null");
	assert_contains(outcome.err, "the guest was shut down");
	assert_null(strstr(outcome.err, "generated code"));
	assert_guest_decodes();
	assert_int_equal(entries_of("msr_init"), 0);
	assert_int_equal(entries_of("msr_open"), 1);
}

/* A tree with a vmlinux, which has its modules anywhere inside it. */
static void a_program_s_function_is_a_trigger_on_a_kernel_from_a_build_tree(void **state)
{
	need_boot();
	need_program("python3");
	write_text("payload.py", "import struct, sys\n"
				 "image = open(sys.argv[1], 'rb').read()\n"
				 "at, size = struct.unpack_from('<II', image, 0x248)\n"
				 "at += (image[0x1f1] + 1) * 512\n"
				 "sys.stdout.buffer.write(image[at:at + size - 4])\n");
	run_ok("mkdir tree && python3 payload.py \"$HINDTRACE_TEST_KERNEL\" >payload && "
	       "{ xz -dc payload || zstd -dc payload; } >tree/vmlinux");
	run_ok("root=${HINDTRACE_TEST_KERNEL%%/boot/*}; cp \"$root\"/boot/config-* tree/.config && "
	       "find \"$root\" -regex '.*/\\(virtio\\|9p\\|netfs\\|fscache\\)[^/]*\\.ko.*' "
	       "-exec cp -t tree {} +");
	run_ok("timeout -s KILL 900 hindtrace record --emulate --kernel tree --trigger mark_middle "
	       "sh -c './scenes marks; true' </dev/null");
	assert_guest_decodes();
	assert_int_equal(entries_of("mark_early"), 1);
	assert_int_equal(entries_of("mark_middle"), 1);
	assert_int_equal(entries_of("__x64_sys_getpriority"), 0);
}

/* With no configuration beside it, only the guest can tell. */
static void a_kernel_without_its_modules_is_told_what_it_lacks(void **state)
{
	need_boot();
	struct outcome outcome =
		run_expecting(1, "mkdir alone && cp \"$HINDTRACE_TEST_KERNEL\" alone/vmlinuz && "
				 "hindtrace record --emulate --kernel alone/vmlinuz -o none true");
	assert_contains(outcome.err, "lacks CONFIG_9P_FS");
	assert_contains(outcome.err, "--modules");
	assert_string_equal(run_ok("find . -name 'none*'"), "");
}

static void a_program_that_the_guest_s_own_folders_hide_is_explained(void **state)
{
	need_boot();
	struct outcome outcome =
		run_expecting(1, RECORD_GUEST " /proc/$$/root/bin/true </dev/null");
	assert_contains(outcome.err, "keep both outside /dev, /proc and /sys");
}

static void what_qemu_refuses_is_shown(void **state)
{
	need_guest_kernel();
	struct outcome outcome = run_expecting(1, RECORD_GUEST " --processor no-such true");
	assert_contains(outcome.err, "no-such");
	assert_contains(outcome.err, "failed; give --processor a model");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_panic_keeps_the_trace_and_the_console),
		cmocka_unit_test(a_panic_is_known_without_the_console),
		cmocka_unit_test(a_hang_is_ended_by_a_signal),
		cmocka_unit_test(a_hang_ends_by_itself_and_a_longer_sleep_does_not),
		cmocka_unit_test(signals_take_a_snapshot_and_end_the_program),
		cmocka_unit_test(a_kernel_function_is_a_trigger),
		cmocka_unit_test(a_new_module_s_function_is_a_trigger_in_a_guest_that_shuts_down),
		cmocka_unit_test(a_program_s_function_is_a_trigger_on_a_kernel_from_a_build_tree),
		cmocka_unit_test(a_kernel_without_its_modules_is_told_what_it_lacks),
		cmocka_unit_test(a_program_that_the_guest_s_own_folders_hide_is_explained),
		cmocka_unit_test(what_qemu_refuses_is_shown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
