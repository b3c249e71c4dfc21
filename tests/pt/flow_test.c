/* Traces that can be followed. */
#include "support/flow_fixture.h"

#define START "psb mode.64 fup:1000 psbend "

static void conditional_branches_follow_their_outcomes(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  75 fd  0f 05"); /* nop; jnz 0x1000; syscall */
	given_packets(f, START "tnt:TTN pgd");
	expect_branches(f, "jcc 1001>1000, jcc 1001>1000, syscall+end 1003>0");
	expect_instructions(f, 7);
}

static void long_tnt_holds_up_to_47_outcomes(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "74 02  eb fc  0f 05"); /* jz 0x1004; jmp 0x1000; syscall */
	given_packets(f, START "ltnt:NNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNT ltnt: pgd");
	expect_instructions(f, 46 * 2 + 2);
}

static void compressed_return_goes_back_to_caller(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  c3"); /* call 0x1006; hlt; ret */
	given_packets(f, START "tnt:T");
	expect_branches(f, "call 1000>1006, ret 1006>1005");
}

static void uncompressed_return_still_uses_up_its_call(void **state)
{
	struct fixture *f = *state;
	/* call 0x1006; hlt; call 0x100c; hlt; ret; ret */
	given_code(f, 0x1000, "e8 01 00 00 00  f4  e8 01 00 00 00  f4  c3  c3");
	given_packets(f, START "tip:100d tnt:T");
	expect_branches(f, "call 1000>1006, call 1006>100c, ret 100c>100d, ret 100d>1005");
}

static void call_to_the_next_instruction_is_not_returned_to(void **state)
{
	struct fixture *f = *state;
	/* call 0x1006; hlt; call 0x100b; pop %rax; ret */
	given_code(f, 0x1000, "e8 01 00 00 00  f4  e8 00 00 00 00  58  c3");
	given_packets(f, START "tnt:T");
	expect_branches(f, "call 1000>1006, call 1006>100b, ret 100c>1005");
}

static void null_call_is_made_once_and_then_faults(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  ff d0"); /* nop; call *%rax */
	given_packets(f, START "tip:0 fup:0 pgd");
	expect_branches(f, "call 1001>0, async+end 1001>0");
	expect_instructions(f, 2);
}

static void return_crosses_mappings(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000,
		   "e8 fb 0f 00 00  ff d0  0f 05"); /* call 0x2000; call *%rax; syscall */
	given_code(f, 0x2000, "c3");
	given_packets(f, START "tnt:T tip:2000 tnt:T pgd");
	expect_branches(f, "call 1000>2000, ret 2000>1005, call 1005>2000, ret 2000>1007, "
			   "syscall+end 1007>0");
}

static void newest_64_calls_survive_deep_recursion(void **state)
{
	struct fixture *f = *state;
	const char *packets = START;
	given_code(f, 0x1000, "74 05  e8 f9 ff ff ff  c3"); /* jz 0x1007; call 0x1000; ret */
	for (int i = 0; i < 43; i++)
		packets = format("%s tnt:NNNNNN", packets);
	packets = format("%s tnt:T", packets);
	for (int i = 0; i < 16; i++)
		packets = format("%s tnt:TTTT", packets);
	given_packets(f, packets);
	expect_instructions(f, 43 * 6 * 2 + 1 + 64);
}

static void deferred_tips_come_after_the_tnt(void **state)
{
	struct fixture *f = *state;
	/* jz 0x1002; jmp *%rax; call *%rbx; jz 0x1008; hlt; ret */
	given_code(f, 0x1000, "74 00  ff e0  ff d3  74 00  f4  c3");
	const char *branches = "jcc 1000>1002, jmp 1002>1004, call 1004>1009, ret 1009>1006, "
			       "jcc 1006>1008";
	given_packets(f, START "tnt:TTT tip.16:1004 pad tip.16:1009");
	expect_branches(f, branches);
	given_packets(f, START "tnt:TTT mtc:1 cyc:3 tip:1004 tsc:9 tip:1009");
	expect_branches(f, branches);
}

static void far_branch_may_have_a_deferred_tip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "74 00  0f 05  74 00  f4"); /* jz 0x1002; syscall; jz 0x1006; hlt */
	given_packets(f, START "tnt:NT tip:1004");
	expect_branches(f, "syscall 1002>1004, jcc 1004>1006");
}

static void each_ip_form_keeps_the_rest_of_the_last_ip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "ff e0");
	given_code(f, 0xffff812345678000, "ff e0");
	given_code(f, 0xffff812345679000, "ff e0");
	given_code(f, 0xffff812300001000, "ff e0");
	given_code(f, 0xffff000000002000, "ff e0");
	given_packets(f, START "tip:812345678000 tip.16:9000 tip.32:1000 tip.48:2000 tip.64:1000");
	expect_branches(f, "jmp 1000>ffff812345678000, jmp ffff812345678000>ffff812345679000, "
			   "jmp ffff812345679000>ffff812300001000, "
			   "jmp ffff812300001000>ffff000000002000, jmp ffff000000002000>1000");
}

static void psb_resets_the_last_ip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 05");
	given_code(f, 0x7f0000001000, "0f 05");
	given_packets(f, "psb mode.64 psbend pge:7f0000001000 pgd psb psbend pge.16:1000 pgd");
	expect_branches(f, "begin 7f0000001000, syscall+end 7f0000001000>0, "
			   "begin 1000, syscall+end 1000>0");
}

static void suppressed_ip_leaves_the_last_ip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x7f0000001000, "0f 05  0f 05");
	given_packets(f, "psb mode.64 fup:7f0000001000 psbend pgd pge.16:1002 pgd");
	expect_branches(f, "syscall+end 7f0000001000>0, begin 7f0000001002, "
			   "syscall+end 7f0000001002>0");
}

static void psb_may_fall_on_any_instruction(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  90  eb 01  f4  90  75 f8"); /* nop; nop; jmp; hlt; nop; jnz */
	static const char *const places[] = { "1000", "1001", "1002", "1005", "1006" };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		given_packets(f, format(START "tnt:T psb mode.64 fup:%s psbend tnt:N", places[i]));
		expect_branches(f, "jmp 1002>1005, jcc 1006>1000, jmp 1002>1005");
		expect_instructions(f, 10);
	}
}

static void call_before_a_psb_returns_by_tip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  90  c3"); /* call 0x1006; hlt; nop; ret */
	given_packets(f, START "psb mode.64 fup:1007 psbend tip:1005");
	expect_branches(f, "call 1000>1006, ret 1007>1005");
}

static void bytes_before_the_first_psb_are_passed_over(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "74 00  f4");
	given_packets(f, "tnt:TT bytes:ff0282 " START "tnt:T");
	expect_branches(f, "jcc 1000>1002");
}

static void mode_decides_the_length_of_instructions(void **state)
{
	struct fixture *f = *state;
	/* In 64 bits, one mov and a ret. In 32, dec, mov and a jump. In 16, dec, mov and a call. */
	given_code(f, 0x1000, "48 b8 00 00 ff d0 ff e0 00 00 c3");
	given_packets(f, "psb mode.64 fup:1000 psbend tip:2000");
	expect_branches(f, "ret 100a>2000");
	given_packets(f, "psb mode.32 fup:1000 psbend tip:2000");
	expect_branches(f, "jmp 1006>2000");
	given_packets(f, "psb mode.16 fup:1000 psbend tip:2000");
	expect_branches(f, "call 1004>2000");
}

static void mode_changes_at_the_target_of_a_far_branch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "48 90  cb");	/* one nop in 64 bits; lret */
	given_code(f, 0x2000, "48  90  ff 28"); /* dec; nop; ljmp *(%eax) */
	given_packets(f, START "mode.32 tip:2000 mode.64 tip:1000 pgd mode.32 pge:2000 pgd");
	expect_branches(f, "ret 1002>2000, jmp 2002>1000, ret+end 1002>0, begin 2000, "
			   "jmp+end 2002>0");
	expect_instructions(f, 10);
}

static void jump_in_32_bit_code_wraps(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e9 fb df ff ff");
	given_code(f, 0xfffff000, "cd 80");
	given_packets(f, "psb mode.32 fup:1000 psbend pgd");
	expect_branches(f, "jmp 1000>fffff000, int+end fffff000>0");
}

static void interrupt_comes_before_its_instruction(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  90  90  c3"); /* call; hlt; nop; nop; ret */
	given_code(f, 0x2000, "48 cf");				 /* iretq */
	given_packets(f, START "fup:1007 tip:2000 tip:1007 tnt:T");
	expect_branches(f, "call 1000>1006, interrupt 1007>2000, iret 2000>1007, ret 1008>1005");
	expect_instructions(f, 5);
}

static void interrupt_may_hit_the_first_instruction_of_a_handler(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90");
	given_packets(f, START "fup:1000 tip:2000 fup:2000 tip:3000");
	expect_branches(f, "interrupt 1000>2000, interrupt 2000>3000");
	expect_instructions(f, 0);
}

static void interrupt_ends_a_user_mode_trace_and_keeps_its_calls(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  90  c3"); /* call 0x1006; hlt; nop; ret */
	given_packets(f, START "fup:1007 pgd pge:1007 tnt:T");
	expect_branches(f, "call 1000>1006, async+end 1007>0, begin 1007, ret 1007>1005");
}

static void frequency_may_change_inside_an_interrupt(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  90");
	given_packets(f, START "fup:1001 cbr:20 tip:2000");
	expect_events(f, "CBR 1001, interrupt 1001>2000");
}

static void software_interrupt_pairs_with_its_return(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "cc  74 00  f4"); /* int3; jz 0x1003; hlt */
	given_code(f, 0x2000, "48 cf");		/* iretq */
	given_packets(f, START "tip:2000 tip:1001 tnt:T");
	expect_branches(f, "int 1000>2000, iret 2000>1001, jcc 1001>1003");
	given_packets(f, START "pgd pge:1001 tnt:T");
	expect_branches(f, "int+end 1000>0, begin 1001, jcc 1001>1003");
}

static void return_right_after_a_system_call(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 05  c3");
	given_packets(f, START "pgd pge:1002 tip:2000");
	expect_branches(f, "syscall+end 1000>0, begin 1002, ret 1002>2000");
}

static void trace_ends_at_the_direct_branch_to_its_ip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "eb 00  e9 f9 0f 00 00"); /* jmp 0x1002; jmp 0x2000 */
	given_packets(f, START "pgd:2000");
	expect_branches(f, "jmp 1000>1002, jmp+end 1002>2000");
}

static void trace_ends_at_a_conditional_branch_with_no_outcome(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "74 7e");
	given_packets(f, START "pgd:1080");
	expect_branches(f, "jcc+end 1000>1080");
}

static void transaction_commits(void **state)
{
	struct fixture *f = *state;
	/* xbegin 0x100d; jz 0x1008; xend; jz 0x100d; hlt */
	given_code(f, 0x1000, "c7 f8 07 00 00 00  74 00  0f 01 d5  74 00  f4");
	given_packets(f, START "tx.begin fup:1000 tnt:T tx.commit fup:1008 tnt:T");
	expect_events(f, "MODE.TSX 1000, jcc+tx 1006>1008, MODE.TSX 1008, jcc 100b>100d");
	given_packets(f, START "tx.begin fup:1000 psb mode.64 tx.begin fup:1006 psbend tnt:T");
	expect_branches(f, "jcc+tx 1006>1008");
}

static void transaction_aborts(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "c7 f8 02 00 00 00  90  90  74 00  f4"); /* xbegin 0x1008; ...; jz */
	given_packets(f, START "tx.begin fup:1000 tx.abort fup:1007 tip:1008 tnt:T");
	expect_branches(f, "abort 1007>1008, jcc 1008>100a");
	given_packets(f, START "tx.begin fup:1000 tx.abort fup:1007 pgd pge:1008 tnt:T");
	expect_branches(f, "abort+end 1007>0, begin 1008, jcc 1008>100a");
}

static void fup_of_a_note_is_no_interrupt(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  f3 48 0f ae e0  f4  ff e0"); /* nop; ptwrite; hlt; jmp *%rax */
	given_packets(f, START "ptw.ip:7 fup:1001 exstop.ip fup:1007 tip:2000");
	expect_branches(f, "jmp 1007>2000");
	expect_instructions(f, 4);
}

static void status_packets_change_nothing(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 22 d8  74 00  f4"); /* mov %rax, %cr3; jz 0x1005; hlt */
	given_packets(f, "psb pip:5000 vmcs:7000 mode.64 fup:1000 psbend pad pip:6000 pad tnt:T");
	expect_events(f, "jcc 1003>1005");
}

static void trace_ends_at_a_write_to_cr3(void **state)
{
	struct fixture *f = *state;
	/* mov $0xd8220f, %eax; jmp 0x1007; mov %r8, %cr3; mov %rax, %cr3; sysretq */
	given_code(f, 0x1000, "b8 0f 22 d8 00  eb 00  41 0f 22 d8  0f 22 d8  48 0f 07");
	given_packets(f, START "pgd");
	expect_instructions(f, 3);
	given_packets(f, START "pip:6000 pgd");
	expect_instructions(f, 4);
	given_packets(f, START "pip:6000 pip:7000 pgd");
	expect_branches(f, "jmp 1005>1007, sysret+end 100e>0");
}

static void a_write_to_cr3_explains_only_one_pip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 22 d8  f4"); /* mov %rax, %cr3; hlt */
	given_packets(f, START "pip:a000 pip:b000");
	expect_branches(f, "no-code 1004");
	expect_instructions(f, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		flow_test(conditional_branches_follow_their_outcomes),
		flow_test(long_tnt_holds_up_to_47_outcomes),
		flow_test(compressed_return_goes_back_to_caller),
		flow_test(uncompressed_return_still_uses_up_its_call),
		flow_test(call_to_the_next_instruction_is_not_returned_to),
		flow_test(null_call_is_made_once_and_then_faults),
		flow_test(return_crosses_mappings),
		flow_test(newest_64_calls_survive_deep_recursion),
		flow_test(deferred_tips_come_after_the_tnt),
		flow_test(far_branch_may_have_a_deferred_tip),
		flow_test(each_ip_form_keeps_the_rest_of_the_last_ip),
		flow_test(psb_resets_the_last_ip),
		flow_test(suppressed_ip_leaves_the_last_ip),
		flow_test(psb_may_fall_on_any_instruction),
		flow_test(call_before_a_psb_returns_by_tip),
		flow_test(bytes_before_the_first_psb_are_passed_over),
		flow_test(mode_decides_the_length_of_instructions),
		flow_test(mode_changes_at_the_target_of_a_far_branch),
		flow_test(jump_in_32_bit_code_wraps),
		flow_test(interrupt_comes_before_its_instruction),
		flow_test(interrupt_may_hit_the_first_instruction_of_a_handler),
		flow_test(interrupt_ends_a_user_mode_trace_and_keeps_its_calls),
		flow_test(frequency_may_change_inside_an_interrupt),
		flow_test(software_interrupt_pairs_with_its_return),
		flow_test(return_right_after_a_system_call),
		flow_test(trace_ends_at_the_direct_branch_to_its_ip),
		flow_test(trace_ends_at_a_conditional_branch_with_no_outcome),
		flow_test(transaction_commits),
		flow_test(transaction_aborts),
		flow_test(fup_of_a_note_is_no_interrupt),
		flow_test(status_packets_change_nothing),
		flow_test(trace_ends_at_a_write_to_cr3),
		flow_test(a_write_to_cr3_explains_only_one_pip),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
