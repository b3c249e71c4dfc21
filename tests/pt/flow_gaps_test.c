/* Traces with something missing, and where decoding goes on. */
#include "support/flow_fixture.h"

#define START "psb mode.64 fup:1000 psbend "
/* jz 0x1002; jz 0x1004; jmp *%rax */
#define TWO_BRANCHES "74 00  74 00  ff e0"

static void overflow_resumes_at_its_fup(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_code(f, 0x2000, TWO_BRANCHES);
	given_packets(f, START "tnt:T ovf fup:2000 tnt:T ovf mtc:1 fup:1002 tnt:T");
	expect_branches(f, "jcc 1000>1002, overflow 1002, begin 2000, jcc 2000>2002, "
			   "overflow 2002, begin 1002, jcc 1002>1004");
}

static void overflow_resumes_when_tracing_starts(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T ovf pge:1000 tnt:T");
	expect_branches(f, "jcc 1000>1002, overflow 1002, begin 1000, jcc 1000>1002");
}

static void overflow_resumes_at_a_psb(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "ovf psb mode.64 fup:1002 psbend tnt:T");
	expect_branches(f, "overflow 1000, begin 1002, jcc 1002>1004");
}

static void overflow_may_cut_a_psb_short(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T psb mode.64 ovf fup:1000 tnt:T");
	expect_branches(f, "jcc 1000>1002, overflow 1002, begin 1000, jcc 1000>1002");
}

static void overflow_may_take_the_target_of_an_interrupt(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "fup:1000 ovf fup:1002 tnt:T");
	expect_branches(f, "overflow 1000, begin 1002, jcc 1002>1004");
}

static void overflow_may_take_a_deferred_tip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:NTT ovf fup:1000 tnt:T");
	expect_branches(f, "jcc 1002>1004, overflow 1004, begin 1000, jcc 1000>1002");
}

static void overflow_resets_the_last_ip(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, "psb mode.64 fup:7f0000001000 psbend ovf fup.32:1000 tnt:T");
	expect_branches(f, "overflow 7f0000001000, begin 1000, jcc 1000>1002");
}

static void overflow_forgets_calls(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "74 05  e8 f9 ff ff ff  c3"); /* jz 0x1007; call 0x1000; ret */
	given_packets(f, START "tnt:NNT ovf fup:1007 tip:1007 tip:1007 tnt:T");
	expect_branches(f, "call 1002>1000, call 1002>1000, jcc 1000>1007, overflow 1007, "
			   "begin 1007, ret 1007>1007, ret 1007>1007, mismatch 1007");
}

static void overflow_ends_a_transaction(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tx.begin fup:1000 tnt:T ovf fup:1002 tnt:T");
	expect_branches(f, "jcc+tx 1000>1002, overflow 1002, begin 1002, jcc 1002>1004");
}

/* As in perf. If the byte stood for a packet, the next mismatch ends the wrong path. */
static void bad_byte_is_reported_and_passed_over(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T bytes:c9 tnt:T");
	expect_branches(f, "jcc 1000>1002, bad-packet 1002, jcc 1002>1004");
	given_packets(f, START "tnt:T bytes:c9 tip:1000 " START "tnt:T");
	expect_branches(f, "jcc 1000>1002, bad-packet 1002, mismatch 1002, begin 1000, "
			   "jcc 1000>1002");
}

static void bad_byte_inside_a_psb_does_not_end_it(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T psb bytes:c9 mode.64 fup:1002 psbend tnt:T");
	expect_branches(f, "jcc 1000>1002, bad-packet 1002, jcc 1002>1004");
}

static void tip_at_a_conditional_branch_is_a_mismatch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T tip:1004 tnt:TT tip:1000 tnt:T");
	expect_branches(f, "jcc 1000>1002, mismatch 1002, begin 1000, jcc 1000>1002");
}

static void outcome_at_an_indirect_branch_is_a_mismatch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:NNT tnt:T tip:1002 tnt:T");
	expect_branches(f, "mismatch 1004, begin 1002, jcc 1002>1004");
}

static void return_that_is_not_taken_is_a_mismatch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  c3"); /* call 0x1006; hlt; ret */
	given_packets(f, START "tnt:N");
	expect_branches(f, "call 1000>1006, mismatch 1006");
}

static void psb_forgets_calls(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e8 01 00 00 00  f4  c3"); /* call 0x1006; hlt; ret */
	given_packets(f, START "psb mode.64 fup:1006 psbend tnt:T");
	expect_branches(f, "call 1000>1006, mismatch 1006");
}

static void psb_off_the_path_is_a_mismatch_and_a_new_start(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "psb mode.64 fup:1002 psbend tnt:T");
	expect_branches(f, "mismatch 1000, begin 1002, jcc 1002>1004");
}

static void interrupt_inside_an_instruction_is_a_mismatch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "66 90  74 00  f4");
	given_packets(f, START "fup:1001 tip:1002 tnt:T");
	expect_branches(f, "mismatch 1002, begin 1002, jcc 1002>1004");
}

static void branches_while_tracing_is_off_are_a_mismatch(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 05  74 00  f4");
	given_packets(f, START "fup:1000 pgd tnt:T pge:1002 tnt:T");
	expect_branches(f, "async+end 1000>0, mismatch 1000, begin 1002, jcc 1002>1004");
}

static void missing_code_is_one_gap(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:NN tip:7f0000005000 tnt:TNT tip.16:5040 tnt:T tip:1000 tnt:T");
	expect_branches(f, "jmp 1004>7f0000005000, no-code 7f0000005000, begin 1000, "
			   "jcc 1000>1002");
}

static void instruction_cut_by_the_end_of_its_file_is_missing(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  e8 00");
	given_packets(f, START "tnt:T");
	expect_branches(f, "no-code 1001");
}

static void endless_loop_is_a_gap(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "eb fe  74 00  f4"); /* jmp 0x1000; jz 0x1004; hlt */
	given_packets(f, START "tnt:T tip:1002 tnt:T");
	expect_branches(f, "jmp 1000>1000, jmp 1000>1000, loop 1000, begin 1002, jcc 1002>1004");
}

static void endless_loop_across_mappings_is_a_gap(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "e9 fb 0f 00 00  74 00  f4"); /* jmp 0x2000; jz 0x1007; hlt */
	given_code(f, 0x2000, "e9 fb ef ff ff");	    /* jmp 0x1000 */
	given_packets(f, START "tnt:T tip:1005 tnt:T");
	expect_branches(
		f,
		"jmp 1000>2000, jmp 2000>1000, jmp 1000>2000, loop 2000, begin 1005, jcc 1005>1007");
}

static void interrupt_leaves_an_endless_loop(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  eb fd");
	given_packets(f, START "fup:1001 pgd");
	expect_branches(f, "async+end 1001>0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		flow_test(overflow_resumes_at_its_fup),
		flow_test(overflow_resumes_when_tracing_starts),
		flow_test(overflow_resumes_at_a_psb),
		flow_test(overflow_may_cut_a_psb_short),
		flow_test(overflow_may_take_the_target_of_an_interrupt),
		flow_test(overflow_may_take_a_deferred_tip),
		flow_test(overflow_resets_the_last_ip),
		flow_test(overflow_forgets_calls),
		flow_test(overflow_ends_a_transaction),
		flow_test(bad_byte_is_reported_and_passed_over),
		flow_test(bad_byte_inside_a_psb_does_not_end_it),
		flow_test(tip_at_a_conditional_branch_is_a_mismatch),
		flow_test(outcome_at_an_indirect_branch_is_a_mismatch),
		flow_test(return_that_is_not_taken_is_a_mismatch),
		flow_test(psb_forgets_calls),
		flow_test(psb_off_the_path_is_a_mismatch_and_a_new_start),
		flow_test(interrupt_inside_an_instruction_is_a_mismatch),
		flow_test(branches_while_tracing_is_off_are_a_mismatch),
		flow_test(missing_code_is_one_gap),
		flow_test(instruction_cut_by_the_end_of_its_file_is_missing),
		flow_test(endless_loop_is_a_gap),
		flow_test(endless_loop_across_mappings_is_a_gap),
		flow_test(interrupt_leaves_an_endless_loop),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
