/* The ways in which a kernel bends the rules of call and return, on made-up code. */
#include "support/kernel.h"

#define START "psb tsc:1000 mode.64 fup:@first psbend tip:@entry_SYSCALL_64 "
#define END " tip:@at.served tip:@at.sysret tip:@at.first fup:@at.first pgd"
#define OUTER_CALLS "entry_SYSCALL_64>do_syscall_64 first>entry_SYSCALL_64 >first/2"
#define INTERRUPT(from, to) " fup:" from " tip:@trap tip:" to " "
#define MADE_AT 0xffffffffc0200000
#define MADE(offset) "ffffffffc020000" #offset

static const char kernel_code[] =
	".macro over_trap; call 9f; int3; 9:; .endm\n"
	".macro count_call; sarq $5, %gs:0x100; .endm\n"
	"function trap; iretq; int3\n"
	"function leaf; nop; ret\n"
	/* Thunks. */
	"function __x86_return_thunk; ret\n"
	"function srso_safe_ret; lea 8(%rsp), %rsp; at.safe_ret: ret; int3\n"
	"function srso_return_thunk; call srso_safe_ret; ud2\n"
	"function call_depth_return_thunk; endbr64; shlq $5, %gs:0x100; jz 1f; ret; int3\n"
	"  1: over_trap; over_trap; add $16, %rsp; ret\n"
	".macro retpoline name, return:vararg\n"
	"  function \\name; over_trap; mov %rax, (%rsp); at.\\name: \\return; int3\n.endm\n"
	"retpoline plain, ret\n"
	"retpoline by_thunk, jmp __x86_return_thunk\n"
	"retpoline by_srso, jmp srso_return_thunk\n"
	"retpoline by_depth, jmp call_depth_return_thunk\n"
	"function only_jumps; jmp *%r11; int3\n"
	".irp thunk, plain, by_thunk, by_srso, by_depth, only_jumps\n"
	"  function uses_\\thunk; call \\thunk; at.after_\\thunk: jmp \\thunk\n.endr\n"
	"function safe; jmp srso_return_thunk\n"
	"function stuffs; jmp call_depth_return_thunk\n"
	/* A caller, whose second call shows that its frame is still on top. */
	"function caller; call *%rax; at.back: call leaf; at.last: ret\n"
	/* Padding. */
	"function __pfx_padded; nop; at.padding: count_call\n"
	"function padded; nop; jmp at.bare_padding\n"
	"function neighbour; ret; at.bare_padding: count_call\n"
	"function bare; nop; ret\n"
	"function __cfi_checked; endbr64; sub $1, %r10d; jz checked; ud2\n"
	"function checked; nop; ret\n"
	/* The processor's predictors. */
	"function fills_rsb; over_trap; call 1f; 2: pause; lfence; jmp 2b; 1: add $16, %rsp; ret\n"
	"function clears_bhb; call 1f; at.cleared: jmp 3f; 1: call 2f; at.inner: ret\n"
	"  2: ret; 3: ret\n"
	/* Returns from interrupts. */
	"function copies; nop; at.faults: mov (%rdi), %eax; ret; at.fixup: call leaf\n"
	"  at.fixed: ret\n"
	"function bad_copy; nop; ret\n"
	"function sync_core; iretq; at.synced: call leaf; at.sync_end: ret\n"
	"function patched; nop; at.site: .byte 0x0f, 0x1f, 0x44, 0, 0; at.past: nop\n"
	"  at.tail: jmp leaf\n"
	/* Tracers. */
	"function hook; call leaf; at.hooked: over_trap; mov %rdi, (%rsp); ret\n"
	"function other_hook; nop; ret\n"
	"function split; jmp split.cold; at.joined: ret\n"
	"function split.cold; call *%rax; at.cold: call leaf; at.colder: jmp at.joined\n"
	"function traced; call *%rax; at.body: nop; ret\n"
	"function ret_from_fork; call leaf; at.new: iretq\n"
	"function do_task_dead; call *%rax; ud2\n"
	/* Sleep. */
	"function busy; .rept 50; nop; .endr; ret\n"
	"function halts; sti; hlt; at.woken: ret\n"
	"function mwaits; mwait; ret\n"
	"function idles; call busy; at.rested: call *%rax; at.awake: call busy; at.done: ret\n";

static const char user_code[] = "function fork; syscall; at.forked: nop; at.child: ret\n"
				"function early; call fork; at.early: ret\n"
				"function late; call fork; ret\n"
				"function both; call early; at.between: call late; ret\n"
				"function handler; nop; ret\n"
				"function restorer; mov $15, %eax; syscall\n";

static void begin(struct story *story)
{
	kernel_begin(story, (struct kernel_options){ .more_kernel_code = kernel_code,
						     .more_user_code = user_code });
}

/* "CALLER>FUNCTION" for each call in order of return, with "/FLAGS" if it has any. */
static const char *calls(const char *arguments)
{
	assert_contains(run_ok("hindtrace info -i with-kcore"), "no gaps");
	return run_ok(
		"hindtrace export -i with-kcore --format csv --table calls %s | awk -F, '"
		"NR > 1 { name[$1] = $7; parent[NR] = $2; caller[NR] = $9\n"
		"  printf \"%%s%%s>%%s%%s\", (NR > 2 ? \" \" : \"\"), $9, $7, ($18 ? \"/\" $18 : \"\") }\n"
		"END { for (row in parent) if (name[parent[row]] != caller[row]) exit 1 }'",
		arguments);
}

static void finish(struct story *story, const char *packets, const char *expected)
{
	kernel_trace(story, format(START "%s" END, packets));
	kernel_end(story);
	assert_string_equal(calls(""), format("%s " OUTER_CALLS, expected));
}

/* @packets are those of the function that a system call calls, up to its return. */
static void expect(const char *packets, const char *expected)
{
	struct story story;
	begin(&story);
	finish(&story, packets, expected);
}

static void expect_thunk(const char *name, const char *before_target)
{
	expect(format("tip:@uses_%s %s tip:@leaf tip:@at.after_%s %s tip:@leaf", name,
		      before_target, name, before_target),
	       format("uses_%s>leaf do_syscall_64>uses_%s do_syscall_64>leaf/4", name, name));
}

static void a_retpoline_may_end_in_any_return_thunk(void **state)
{
	expect_thunk("plain", "");
	expect_thunk("by_thunk", "");
	expect_thunk("by_srso", "");
	expect_thunk("by_depth", "tnt:N");
	expect_thunk("by_depth", "tnt:T");
	expect_thunk("only_jumps", "");
}

static void a_retpoline_may_be_cut_before_its_return(void **state)
{
	expect_thunk("by_thunk", "cut psb tsc:1000 mode.64 fup:@at.by_thunk psbend");
	expect("tip:@uses_plain" INTERRUPT(
		       "@at.plain",
		       "@at.plain") "tip:@leaf tip:@at.after_plain" INTERRUPT("@at.plain",
									      "@at.plain") "tip:@leaf",
	       "uses_plain>trap uses_plain>leaf uses_plain>trap do_syscall_64>uses_plain "
	       "do_syscall_64>leaf/4");
}

#define AFTER_CALLEE " tip:@at.back tip:@at.last"
#define CALLERS_END " caller>leaf do_syscall_64>caller"

static void return_thunks_leave_no_frames(void **state)
{
	expect("tip:@caller tip:@safe" AFTER_CALLEE, "caller>safe" CALLERS_END);
	expect("tip:@caller tip:@stuffs tnt:T" AFTER_CALLEE, "caller>stuffs" CALLERS_END);
}

static void a_handler_may_finish_a_safe_return(void **state)
{
	expect("tip:@caller tip:@safe" INTERRUPT("@at.safe_ret", "@at.safe_ret") AFTER_CALLEE,
	       "caller>safe caller>trap" CALLERS_END);
	expect("tip:@caller tip:@safe" INTERRUPT("@srso_safe_ret", "@at.back") "tip:@at.last",
	       "caller>safe caller>trap" CALLERS_END);
	expect("tip:@uses_by_srso" INTERRUPT(
		       "@at.safe_ret", "@leaf") "tip:@at.after_by_srso" INTERRUPT("@at.safe_ret",
										  "@leaf"),
	       "leaf>trap uses_by_srso>leaf do_syscall_64>uses_by_srso leaf>trap do_syscall_64>leaf/4");
}

static void the_end_of_that_handler_may_be_in_another_chunk(void **state)
{
#define CUT_INTERRUPT(to) \
	" fup:@at.safe_ret tip:@trap cut psb tsc:1000 mode.64 fup:@trap psbend tip:" to " "
	expect("tip:@caller tip:@safe" CUT_INTERRUPT("@at.back") "tip:@at.last",
	       "caller>safe caller>trap" CALLERS_END);
	expect("tip:@uses_by_srso" CUT_INTERRUPT("@leaf") "tip:@at.after_by_srso tip:@leaf",
	       "uses_by_srso>trap uses_by_srso>leaf do_syscall_64>uses_by_srso do_syscall_64>leaf/4");
}

static void padding_is_no_frame(void **state)
{
	expect("tip:@caller tip:@at.padding" AFTER_CALLEE,
	       "caller>padded caller>bare/4" CALLERS_END);
	expect("tip:@caller tip:@__cfi_checked tnt:T" AFTER_CALLEE, "caller>checked" CALLERS_END);
}

static void calls_that_train_predictors_are_no_frames(void **state)
{
	expect("tip:@caller tip:@fills_rsb" AFTER_CALLEE, "caller>fills_rsb" CALLERS_END);
	expect("tip:@caller tip:@clears_bhb tip:@at.inner tip:@at.cleared" AFTER_CALLEE,
	       "caller>clears_bhb" CALLERS_END);
}

static void a_fault_may_go_on_at_a_fixup(void **state)
{
	expect("tip:@caller tip:@copies" INTERRUPT("@at.faults",
						   "@at.fixup") "tip:@at.fixed" AFTER_CALLEE,
	       "copies>trap copies>leaf caller>copies" CALLERS_END);
	expect("tip:@caller tip:@copies" INTERRUPT("@at.faults", "@bad_copy") AFTER_CALLEE,
	       "copies>trap caller>copies caller>bad_copy/4" CALLERS_END);
}

static void an_iret_to_itself_ends_nothing(void **state)
{
	expect("tip:@caller tip:@sync_core tip:@at.synced tip:@at.sync_end" AFTER_CALLEE,
	       "sync_core>leaf caller>sync_core" CALLERS_END);
}

static void a_breakpoint_may_stand_for_any_branch(void **state)
{
#define PATCHED(packets) "tip:@caller tip:@patched" packets
#define TAIL_CALL "caller>patched caller>leaf/4" CALLERS_END
	expect(PATCHED(INTERRUPT("@at.site", "@at.past")) AFTER_CALLEE, "patched>trap " TAIL_CALL);
	expect(PATCHED(INTERRUPT("@at.site", "@bare")) "tip:@at.past" AFTER_CALLEE,
	       "patched>trap patched>bare " TAIL_CALL);
	expect(PATCHED(INTERRUPT("@at.site", "@__cfi_checked")) "tnt:T tip:@at.past" AFTER_CALLEE,
	       "patched>trap patched>checked " TAIL_CALL);
	expect(PATCHED(INTERRUPT("@at.tail", "@leaf")) AFTER_CALLEE, "patched>trap " TAIL_CALL);
	expect(PATCHED(INTERRUPT("@at.tail", "@at.back")) "tip:@at.last",
	       "patched>trap caller>patched" CALLERS_END);
}

static void a_probed_instruction_runs_in_its_functions_frame(void **state)
{
	struct story story;
	begin(&story);
	kernel_announce(&story, 0x800, MADE_AT, "kprobe_insn_page");
	kernel_poke(&story, 0x800, MADE_AT, "90 90 c3");
	finish(&story,
	       PATCHED(INTERRUPT("@at.site", MADE(0)) INTERRUPT(MADE(1), "@at.past")) AFTER_CALLEE,
	       "patched>trap patched>trap " TAIL_CALL);
}

static void a_hook_takes_the_place_of_the_function_that_returns_to_it(void **state)
{
	expect("tip:@caller tip:@bare tip:@hook tip:@at.hooked" AFTER_CALLEE,
	       "caller>bare hook>leaf caller>hook/4" CALLERS_END);
	expect("tip:@caller tip:@bare tip:@hook tip:@at.hooked tip:@other_hook" AFTER_CALLEE,
	       "caller>bare hook>leaf caller>hook/4 caller>other_hook/4" CALLERS_END);
	expect("tip:@split tip:@bare tip:@hook tip:@at.hooked tip:@at.cold tip:@at.colder",
	       "split>bare hook>leaf split>hook/4 split>leaf do_syscall_64>split");
}

static void a_trampoline_has_its_name_and_may_return_for_its_caller(void **state)
{
	struct story story;
	begin(&story);
	kernel_announce(&story, 0x800, MADE_AT, "bpf_trampoline_1");
	kernel_poke(&story, 0x800, MADE_AT, "ff d0 48 83 c4 08 c3");
	finish(&story,
	       "tip:@caller tip:@traced tip:" MADE(0) " tip:@at.body tip:" MADE(2) AFTER_CALLEE,
	       "bpf_trampoline_1>traced traced>bpf_trampoline_1 caller>traced" CALLERS_END);
}

static void a_program_may_lie_within_a_trampolines_page(void **state)
{
	struct story story;
	begin(&story);
	kernel_announce(&story, 0x800, MADE_AT, "bpf_trampoline_1");
	kernel_poke(&story, 0x800, MADE_AT, "ff d0 c3");
	kernel_announce(&story, 0x900, MADE_AT + 8, "bpf_prog_0123_mine");
	kernel_poke(&story, 0x900, MADE_AT + 8, "90 c3");
	finish(&story, "tip:" MADE(0) " tip:" MADE(8) " tip:" MADE(2),
	       "bpf_trampoline_1>bpf_prog_0123_mine do_syscall_64>bpf_trampoline_1");
}

static void a_signal_handler_runs_on_the_user_frames(void **state)
{
	struct story story;
	begin(&story);
	kernel_trace(&story, START "tip:@leaf tip:@at.served tip:@at.sysret tip:@handler "
				   "tip:@restorer tip:@entry_SYSCALL_64 tip:@leaf" END);
	kernel_end(&story);
	assert_string_equal(
		calls(""),
		"do_syscall_64>leaf entry_SYSCALL_64>do_syscall_64 first>entry_SYSCALL_64 "
		"first>handler do_syscall_64>leaf entry_SYSCALL_64>do_syscall_64 "
		"restorer>entry_SYSCALL_64 first>restorer/4 >first/2");
}

static void a_child_starts_with_its_parents_user_frames(void **state)
{
	enum { CHILD_PID = 300 };
	struct story story;
	begin(&story);
	story_at(&story, 0x1100, 0, FIRST_PID, FIRST_PID);
	story_fork(&story, CHILD_PID, CHILD_PID);
	kernel_switch_out(&story, 0x1200, FIRST_PID, CHILD_PID);
	kernel_switch_in(&story, 0x1400, FIRST_PID, CHILD_PID);
	kernel_trace(&story, "psb tsc:1000 mode.64 fup:@at.call psbend tip:@fork "
			     "tip:@entry_SYSCALL_64 tsc:1200 tip:@__switch_to_asm tnt:T tsc:1400 "
			     "tip:@ret_from_fork tip:@at.new tip:@at.forked fup:@at.child pgd");
	kernel_end(&story);
	assert_string_equal(calls("--tid 300"), "fork>__switch_to ret_from_fork>leaf "
						"fork>ret_from_fork/4 first>fork/11 >first/11");
}

static void a_fork_that_follows_at_once_is_not_the_childs(void **state)
{
	enum { CHILD_PID = 300 };
	struct story story;
	begin(&story);
	story_at(&story, 0x1100, 0, FIRST_PID, FIRST_PID);
	story_fork(&story, CHILD_PID, CHILD_PID);
	kernel_switch_out(&story, 0x1400, FIRST_PID, CHILD_PID);
	kernel_switch_in(&story, 0x1600, FIRST_PID, CHILD_PID);
	kernel_trace(&story,
		     "psb tsc:1000 mode.64 fup:@at.call psbend tip:@both tip:@entry_SYSCALL_64 "
		     "tip:@leaf tsc:1200 tip:@at.served tip:@at.sysret tip:@at.forked "
		     "tip:@at.early tip:@at.between tsc:1300 tip:@entry_SYSCALL_64 "
		     "tsc:1400 tip:@__switch_to_asm tnt:T tsc:1600 "
		     "tip:@ret_from_fork tip:@at.new tip:@at.forked fup:@at.child pgd");
	kernel_end(&story);
	assert_contains(calls("--tid 300"), " early>fork/11 both>early/11 first>both/11 >first/11");
}

static void threads_without_an_id_share_no_frames(void **state)
{
#define SWITCH(time) "tsc:" #time " tip:@__switch_to_asm tnt:T "
	struct story story;
	begin(&story);
	for (uint64_t time = 0x1200; time < 0x3000; time += 0x1000) {
		kernel_switch_out(&story, time, FIRST_PID, -1);
		kernel_switch_in(&story, time + 0x100, FIRST_PID, -1);
		kernel_switch_out(&story, time + 0x400, -1, FIRST_PID);
		kernel_switch_in(&story, time + 0x500, -1, FIRST_PID);
	}
	kernel_trace(
		&story,
		START "tip:@caller " SWITCH(1200) "tip:@idles tip:@at.rested " SWITCH(
			1600) "tip:@at.back tip:@at.last tip:@at.served tip:@at.sysret tip:@at.first tnt:T tip:@entry_SYSCALL_64 "
			      "tip:@caller " SWITCH(2200) "tip:@traced " SWITCH(2600)
				      AFTER_CALLEE END);
	kernel_end(&story);

	assert_null(strstr(calls("--tid 100"), "idles"));
	assert_contains(calls(""), " >traced/");
}

/* A thread that execs takes the id of its leader, once that has ended. */
static void a_thread_that_takes_a_dead_one_s_id_has_none_of_its_frames(void **state)
{
	struct story story;
	begin(&story);
	kernel_switch_out(&story, 0x1200, FIRST_PID, -1);
	kernel_switch_in(&story, 0x1300, FIRST_PID, -1);
	kernel_switch_out(&story, 0x1600, -1, FIRST_PID);
	kernel_switch_in(&story, 0x1700, -1, FIRST_PID);
	kernel_trace(&story, START "tip:@do_task_dead " SWITCH(1200) "tip:@traced " SWITCH(1600)
				     AFTER_CALLEE END);
	kernel_end(&story);

	const char *stacks = run_ok("hindtrace export -i with-kcore --format folded --tid 100");
	assert_contains(stacks, "do_syscall_64;caller;leaf ");
	assert_contains(stacks, "do_syscall_64;caller;__switch_to ");
	assert_null(strstr(stacks, "do_task_dead;__switch_to "));
}

static void expect_sleep(const char *function, const char *packets)
{
	enum { SLEEP = 0x100000, INSTRUCTIONS = 200 };
	struct story story;
	begin(&story);
	kernel_trace(&story, format(START "tsc:1010 tip:@idles %s tip:@at.done" END, packets));
	kernel_end(&story);

	uint64_t length =
		strtoull(run_ok("hindtrace export -i with-kcore --format folded --weight time "
				"| sed -n 's/.*;%s //p'",
				function),
			 NULL, 10);
	assert_in_range(length, SLEEP - 4 * INSTRUCTIONS, SLEEP);
}

static void sleep_is_the_time_of_the_function_that_halts(void **state)
{
#define HALTS "tip:@at.rested tip:@halts "
#define WAKES INTERRUPT("@at.woken", "@at.woken") "tip:@at.awake"
	expect_sleep("halts", HALTS "tsc:101010" WAKES);
	expect_sleep("halts", "tip:@at.rested tsc:101010 tip:@halts" WAKES);
	expect_sleep("mwaits", "tip:@at.rested tip:@mwaits tip:@at.awake tsc:101010");
}

static void a_missing_bpf_program_gets_advice_that_can_help(void **state)
{
	struct story story;
	begin(&story);
	kernel_announce(&story, 0x800, MADE_AT, "bpf_prog_0123_mine");
	kernel_trace(&story, START "tip:" MADE(0) END);
	kernel_end(&story);
	struct outcome info = run("hindtrace info -i with-kcore 2>&1");
	assert_contains(info.out, "'hindtrace record --kcore'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_retpoline_may_end_in_any_return_thunk),
		cmocka_unit_test(a_retpoline_may_be_cut_before_its_return),
		cmocka_unit_test(return_thunks_leave_no_frames),
		cmocka_unit_test(a_handler_may_finish_a_safe_return),
		cmocka_unit_test(the_end_of_that_handler_may_be_in_another_chunk),
		cmocka_unit_test(padding_is_no_frame),
		cmocka_unit_test(calls_that_train_predictors_are_no_frames),
		cmocka_unit_test(a_fault_may_go_on_at_a_fixup),
		cmocka_unit_test(an_iret_to_itself_ends_nothing),
		cmocka_unit_test(a_breakpoint_may_stand_for_any_branch),
		cmocka_unit_test(a_probed_instruction_runs_in_its_functions_frame),
		cmocka_unit_test(a_hook_takes_the_place_of_the_function_that_returns_to_it),
		cmocka_unit_test(a_trampoline_has_its_name_and_may_return_for_its_caller),
		cmocka_unit_test(a_program_may_lie_within_a_trampolines_page),
		cmocka_unit_test(a_signal_handler_runs_on_the_user_frames),
		cmocka_unit_test(a_child_starts_with_its_parents_user_frames),
		cmocka_unit_test(a_fork_that_follows_at_once_is_not_the_childs),
		cmocka_unit_test(threads_without_an_id_share_no_frames),
		cmocka_unit_test(a_thread_that_takes_a_dead_one_s_id_has_none_of_its_frames),
		cmocka_unit_test(sleep_is_the_time_of_the_function_that_halts),
		cmocka_unit_test(a_missing_bpf_program_gets_advice_that_can_help),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
