/* Where the kernel's code comes from, and how it changes. */
#include "support/beside_perf.h"
#include "support/kernel.h"

#define START "psb tsc:1000 mode.64 fup:@first psbend "
#define SYSCALL "tip:@entry_SYSCALL_64 "
#define RETURN "tnt:T tip:@at.first "
#define ALL_FIELDS "--itrace=be --ns -F comm,tid,cpu,time,flags,ip,sym,symoff,dso,addr "
#define FUNCTIONS "--itrace=be -F ip,sym "

/* A system call into the module, during which a timer fires. */
static void record_ioctl(struct kernel_options options)
{
	struct story story;
	kernel_begin(&story, options);
	kernel_trace(&story, START SYSCALL "tsc:1100 tip:@demo_ioctl tnt:T fup:@demo_cold "
					   "tip:@asm_timer_interrupt tnt:T tsc:1200 tip:@demo_cold "
					   "tnt:T " RETURN "tnt:N");
	kernel_end(&story);
}

/* The function that each branch left, without repeats. */
static const char *functions(const char *arguments)
{
	return run_ok("hindtrace script " FUNCTIONS
		      "%s >lines && awk '{ print $2 }' lines | uniq | "
		      "tr '\\n' ' '",
		      arguments);
}

static void expect_ioctl(const char *arguments)
{
	assert_string_equal(functions(arguments),
			    "first entry_SYSCALL_64 do_syscall_64 demo_ioctl printk demo_ioctl "
			    "demo_cold asm_timer_interrupt printk asm_timer_interrupt demo_cold "
			    "do_syscall_64 entry_SYSCALL_64 ");
}

static void kcore_has_the_kernel_and_its_modules(void **state)
{
	record_ioctl((struct kernel_options){ 0 });
	expect_ioctl("-i with-kcore");
	expect_ioctl("-i story.data --kallsyms kcore_dir/kallsyms");
	expect_script_as_perf(ALL_FIELDS "-i with-kcore");
	expect_script_as_perf("--itrace=i1ie -F time,ip,sym -i with-kcore");
}

static void kcore_in_the_cache_is_used_only_for_its_own_boot(void **state)
{
	const char *copies = "copies/[kernel.kcore]/" KERNEL_BUILD_ID;
	record_ioctl((struct kernel_options){ 0 });
	run_ok("mkdir -p '%s' && cd '%s' && cp -r ~/kcore_dir 2020 && mkdir 2021 && "
	       "cp ~/vmlinux 2021/kcore && nm ~/vmlinux >2021/kallsyms",
	       copies, copies);
	run_ok("mv vmlinux hidden");
	expect_ioctl("-i story.data --buildid-dir copies");
	run_ok("mv hidden vmlinux");
}

static void vmlinux_is_moved_to_where_it_ran_and_modules_are_linked(void **state)
{
	record_ioctl((struct kernel_options){ 0 });
	expect_ioctl("-i story.data --vmlinux vmlinux");
	run_ok("mv demo.ko plain.ko && gzip <plain.ko >demo.ko");
	expect_ioctl("-i story.data -k vmlinux");
	run_ok("mv plain.ko demo.ko");
}

/* perf does not link a module's branches, so this stays out of it. */
static void vmlinux_decodes_as_in_perf(void **state)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_trace(&story, START SYSCALL "tsc:1100 tip:@printk tnt:T " RETURN "tnt:T");
	kernel_end(&story);
	expect_script_as_perf(ALL_FIELDS "-i story.data --vmlinux vmlinux");
}

static void vmlinux_is_found_where_perf_looks(void **state)
{
	static const char *const places[] = {
		"root/boot/vmlinux-" KERNEL_RELEASE,
		"root/usr/lib/debug/lib/modules/" KERNEL_RELEASE "/vmlinux",
		".debug/.build-id/01/02030405060708090a0b0c0d0e0f1011121314/elf",
		"vmlinux",
	};
	record_ioctl((struct kernel_options){ 0 });
	run_ok("mv vmlinux hidden && install -D first root%s", scratch("first"));
	struct outcome missing = run_expecting(0, "hindtrace script -i story.data --itrace=e");
	assert_contains(missing.out, "code 5");
	assert_contains(missing.err, "--vmlinux");

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		run_ok("install -D hidden %s", places[i]);
		assert_contains(functions("-i story.data --symfs root"),
				"do_syscall_64 demo_ioctl");
		run_ok("rm %s", places[i]);
	}
	run_ok("rm -r .debug && mv hidden vmlinux");
}

static void wrong_vmlinux_is_refused_with_the_reason(void **state)
{
	record_ioctl((struct kernel_options){ 0 });
	run_ok("gzip <vmlinux >vmlinuz");
	assert_contains(run_expecting(0, "hindtrace script -i story.data -k vmlinuz").err,
			"uncompressed ELF");
	assert_contains(run_expecting(0, "hindtrace script -i story.data -k first").err,
			"needs " KERNEL_BUILD_ID);

	struct outcome absent = run("hindtrace script -i story.data -k nothing");
	assert_int_equal(absent.status, 1);
	assert_contains(absent.err, "nothing");
}

static void damaged_files_never_crash(void **state)
{
	static const char *const files[] = { "demo.ko", "vmlinux", "with-kcore/kcore_dir/kcore" };
	uint64_t seed = 1;

	record_ioctl((struct kernel_options){ 0 });
	for (size_t round = 0; round < 20 * COUNT_OF(files); round++) {
		const char *name = files[round % COUNT_OF(files)];
		size_t size;
		const char *whole = read_file(scratch(name), &size);
		AUTO_TEXT struct text damaged = { 0 };
		text_bytes(&damaged, whole, size);
		/* Headers and tables are at the two ends. */
		for (int i = 0; damaged.bytes && i < 12; i++) {
			size_t at = random_below(&seed, min_u64(size, 1024));
			damaged.bytes[i % 4 ? size - 1 - at : at / 4] = (char)random_next(&seed);
		}
		write_file(scratch(name), damaged.bytes, size);
		run_ok("hindtrace script -k vmlinux -i %s",
		       *name == 'w' ? "with-kcore" : "story.data");
		write_file(scratch(name), whole, size);
	}
}

static void system_calls_and_interrupts_are_frames(void **state)
{
	record_ioctl((struct kernel_options){ 0 });
	const char *stacks = run_ok("hindtrace export --format folded -i with-kcore");
	assert_contains(stacks, "first;entry_SYSCALL_64;do_syscall_64;demo_ioctl;printk ");
	assert_contains(stacks, "demo_cold;asm_timer_interrupt;printk ");
}

static void text_pokes_hold_from_their_time(void **state)
{
#define PLAIN_CALL SYSCALL "tip:@printk tnt:T " RETURN "tnt:T "
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_poke(&story, 0x1800, label("at.key"), "e9 03 00 00 00");
	/* Only the end of the instruction changes, and then all of it is put back. */
	kernel_poke(&story, 0x2800, label("at.key") + 1, "02");
	kernel_poke(&story, 0x3800, label("at.key"), "0f 1f 44 00 00");
	kernel_trace(&story,
		     START PLAIN_CALL "tsc:2000 " SYSCALL RETURN "tnt:T "
				      "cut psb tsc:3000 mode.64 fup:@first psbend " SYSCALL RETURN
				      "tnt:T tsc:4000 " PLAIN_CALL);
	kernel_end(&story);

#define THROUGH(functions) "first entry_SYSCALL_64 " functions "entry_SYSCALL_64 "
	const char *expected = THROUGH("do_syscall_64 printk do_syscall_64 ")
		THROUGH("do_syscall_64 tracepoint do_syscall_64 ") THROUGH("do_syscall_64 ")
			THROUGH("do_syscall_64 printk do_syscall_64 ") "first ";
	assert_string_equal(functions("-i with-kcore"), expected);
	assert_string_equal(functions("-i story.data -k vmlinux"), expected);
	expect_script_as_perf(ALL_FIELDS "-i with-kcore");
}

static void code_that_the_kernel_makes_comes_and_goes(void **state)
{
#define PAGE_CALL SYSCALL "tip:ffffffffc0200000 "
	const uint64_t page = 0xffffffffc0200000;
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_announce(&story, 0x1100, page, "ftrace_trampoline");
	kernel_poke(&story, 0x1200, page, "90 c3");
	kernel_announce(&story, 0x2100, page, "");
	kernel_announce(&story, 0x2200, page, "kprobe_insn_page");
	kernel_poke(&story, 0x2300, page, "74 00 c3");
	kernel_trace(&story, START "tsc:2000 " PAGE_CALL "tnt:T " RETURN "tnt:T "
				   "tsc:3000 " PAGE_CALL "tnt:TT " RETURN);
	kernel_end(&story);

	assert_string_equal(functions("-i with-kcore"),
			    THROUGH("do_syscall_64 ftrace_trampoline do_syscall_64 ")
				    THROUGH("do_syscall_64 kprobe_insn_page do_syscall_64 "));
	expect_script_as_perf(ALL_FIELDS "-i with-kcore");
}

static void guest_is_a_gap_with_a_name(void **state)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_trace(&story,
		     START SYSCALL "tip:@vmx_run pip.guest:9000 tip:@first tnt:TN "
				   "cut psb tsc:1100 pip.guest:9000 mode.64 fup:@first psbend "
				   "tip:@printk fup:@printk pip:5000 tip:@vmx_exit "
				   "tip:@at.served");
	kernel_end(&story);

	assert_string_equal(
		functions("-i with-kcore"),
		"first entry_SYSCALL_64 do_syscall_64 vmx_run trace [unknown] vmx_exit ");
	assert_contains(script_words("-i with-kcore --itrace=e"), "guest code");
	assert_contains(run_ok("hindtrace info -i with-kcore"), "Guest code ran at 1 gap\n");
	assert_contains(run_ok("hindtrace info --json -i with-kcore"), "\"guest_gaps\": 1,");
}

static void errata_are_those_of_the_recorded_processor(void **state)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ .cpuid = "GenuineIntel,6,94,3" });
	kernel_trace(&story, START "ovf tip:@printk tip:@at.served");
	kernel_end(&story);

	assert_null(strstr(script_words("-i with-kcore --itrace=e"), "code 6"));
	assert_contains(script_words("-i with-kcore --itrace=e --cpu-model 6/85"), "code 6");
	assert_int_equal(run("hindtrace script -i with-kcore --cpu-model skylake").status, 2);
}

static void recorded_filter_says_which_jump_left_it(void **state)
{
	struct story story;
	const char *filter = format("filter 0x1002/0x100@%s", scratch("first"));
	kernel_begin(&story, (struct kernel_options){ .user_only = true, .filter = filter });
	kernel_trace(&story, "psb tsc:1000 mode.64 psbend pge:@at.called pgd "
			     "pge:@at.called pgd:@first");
	kernel_end(&story);

	assert_string_equal(script_words("-i story.data --itrace=be -F ip,addr"),
			    "0 => 401006, 401006 => 401000, 0 => 401006, 401006 => 401000");
	expect_script_as_perf(ALL_FIELDS "-i story.data");
}

static const char *vdso_errors(bool from_this_host)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ .user_only = true,
						      .from_this_host = from_this_host });
	story_mmap(&story, 0x7f0000000000, 0x2000, "[vdso]");
	/* It starts with 7f 45, which reads as a conditional branch. */
	kernel_trace(&story, "psb tsc:1000 mode.64 fup:7f0000000000 psbend tnt:N");
	kernel_end(&story);
	return script_words("-i story.data --itrace=e");
}

static void vdso_with_no_build_id_is_ours_only_on_this_kernel(void **state)
{
	assert_contains(vdso_errors(false), "code 5");
	if (!strstr(run_ok("cat /proc/self/maps"), "[vdso]"))
		skip_test("this kernel has no vdso");
	assert_string_equal(vdso_errors(true), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kcore_has_the_kernel_and_its_modules),
		cmocka_unit_test(kcore_in_the_cache_is_used_only_for_its_own_boot),
		cmocka_unit_test(vmlinux_is_moved_to_where_it_ran_and_modules_are_linked),
		cmocka_unit_test(vmlinux_decodes_as_in_perf),
		cmocka_unit_test(vmlinux_is_found_where_perf_looks),
		cmocka_unit_test(wrong_vmlinux_is_refused_with_the_reason),
		cmocka_unit_test(damaged_files_never_crash),
		cmocka_unit_test(system_calls_and_interrupts_are_frames),
		cmocka_unit_test(text_pokes_hold_from_their_time),
		cmocka_unit_test(code_that_the_kernel_makes_comes_and_goes),
		cmocka_unit_test(guest_is_a_gap_with_a_name),
		cmocka_unit_test(errata_are_those_of_the_recorded_processor),
		cmocka_unit_test(recorded_filter_says_which_jump_left_it),
		cmocka_unit_test(vdso_with_no_build_id_is_ours_only_on_this_kernel),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
