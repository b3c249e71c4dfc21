/* Processors' errata, address filters and guests. */
#include "support/flow_fixture.h"

#define START "psb mode.64 fup:1000 psbend "
/* jz 0x1002; jz 0x1004; jmp *%rax */
#define TWO_BRANCHES "74 00  74 00  ff e0"

static void given_cpu(struct fixture *f, const char *model)
{
	assert_true(pt_errata_of(model, &f->setup.errata));
}

static void given_filter(struct fixture *f, const char *text)
{
	assert_true(address_filter_parse(text, &f->setup.filter));
}

static void models_are_read_in_both_forms(void **state)
{
	static const char *const wrong[] = {
		"", "6", "6/", "6/x", "6/85/4/1", "AuthenticAMD,25,1,1"
	};
	unsigned errata;

	assert_true(pt_errata_of("GenuineIntel,6,79,1", &errata));
	assert_int_equal(errata, ERRATUM_BDM64);
	assert_true(pt_errata_of("6/92", &errata));
	assert_int_equal(errata, ERRATUM_APL11 | ERRATUM_APL12);
	assert_true(pt_errata_of("15/92/0", &errata));
	assert_int_equal(errata, 0);
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(pt_errata_of(wrong[i], &errata));
}

static void bdm70_psb_has_a_fup_before_tracing_starts(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 05  74 00  f4");
	given_packets(f, START "pgd psb mode.64 fup:1002 psbend pge:1002 tnt:T");
	expect_branches(f, "syscall+end 1000>0, begin 1002, jcc 1002>1004");
}

static void bdm64_branch_before_an_abort_is_wrong(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tx.begin fup:1000 tnt:N tx.abort fup:1004 tip:1000");
	expect_branches(f, "mismatch 1002, begin 1000");
	given_cpu(f, "6/61");
	expect_branches(f, "abort 1004>1000");
}

static void skd007_overflow_hides_in_a_cyc(void **state)
{
	struct fixture *f = *state;
	given_cpu(f, "6/94");
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "tnt:T bytes:0f ovf fup:1000 tnt:T");
	expect_branches(f, "jcc 1000>1002, overflow 1002, begin 1000, jcc 1000>1002");
}

static void skd010_overflow_has_no_fup(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "ovf tnt:TT tip:1002 tnt:T");
	expect_branches(f, "overflow 1000, mismatch 0, begin 1002, jcc 1002>1004");
	given_cpu(f, "6/94");
	expect_branches(f, "overflow 1000, begin 1002, jcc 1002>1004");
}

static void skd022_vm_entry_sends_a_fup(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "90  0f 01 c3"); /* nop; vmresume */
	given_packets(f, START "fup:1001 pgd");
	expect_branches(f, "async+end 1001>0");
	given_cpu(f, "6/85");
	expect_branches(f, "vmentry+end 1001>0");
}

static void apl11_overflow_is_followed_by_an_end(void **state)
{
	struct fixture *f = *state;
	given_cpu(f, "6/122");
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "ovf pgd:1004 pge:1002 tnt:T");
	expect_branches(f, "overflow 1000, begin 1002, jcc 1002>1004");
}

static void apl12_overflow_has_a_fup_while_tracing_is_off(void **state)
{
	struct fixture *f = *state;
	given_cpu(f, "6/92");
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "ovf fup:1004 pge:1002 ovf fup:1004 psb psbend pge:1002 "
			       "ovf fup:1000 tnt:T");
	expect_branches(f, "overflow 1000, begin 1002, overflow 1002, begin 1002, overflow 1002, "
			   "begin 1000, jcc 1000>1002");
}

static void skz84_tma_is_a_byte_too_long(void **state)
{
	struct fixture *f = *state;
	given_cpu(f, "6/143");
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, START "bytes:0273010101010006 tnt:N tma:1/1 tnt:T");
	expect_branches(f, "jcc 1002>1004");
}

static void skl014_jump_leaves_the_filter_with_no_ip(void **state)
{
	struct fixture *f = *state;
	given_filter(f, "filter 0x1000/0x10");
	given_code(f, 0x1000, "eb 00  e9 f9 0f 00 00"); /* jmp 0x1002; jmp 0x2000 */
	given_code(f, 0x2000, "0f 05");
	given_packets(f, START "pgd");
	expect_branches(f, "jmp 1000>1002, jmp+end 1002>2000");

	given_filter(f, "filter 0x1000/0x10, filter 0x2000 / 2");
	expect_branches(f, "jmp 1000>1002, jmp 1002>2000, syscall+end 2000>0");
	given_filter(f, "tracestop 0x1002/1");
	expect_branches(f, "jmp+end 1000>1002");
}

static void conditional_branch_leaves_the_filter_with_no_ip(void **state)
{
	struct fixture *f = *state;
	given_filter(f, "filter 0x1000/0x10");
	given_code(f, 0x1000, "74 7e");
	given_packets(f, START "pgd");
	expect_branches(f, "jcc+end 1000>1080");
}

static void filter_that_is_not_perfs_is_refused(void **state)
{
	static const char too_many[] =
		"stop 1 stop 1 stop 1 stop 1 stop 1 stop 1 stop 1 stop 1 stop 1";
	static const char *const wrong[] = { "0x10/4", "filter", "filter main", "filter 1/",
					     too_many };
	struct address_filter filter;
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(address_filter_parse(wrong[i], &filter));
}

static void note_while_tracing_is_off_starts_nothing(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, TWO_BRANCHES);
	given_packets(f, "psb mode.64 psbend exstop.ip fup:1000 pge:1002 tnt:T");
	expect_branches(f, "begin 1002, jcc 1002>1004");
}

static void guest_is_one_gap_although_the_host_has_code_there(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "0f 01 c3  74 00  f4"); /* vmresume; jz 0x1005; hlt */
	given_packets(f, START "pip.guest:9000 tip:1003 tnt:T "
			       "psb pip.guest:9000 mode.64 fup:1003 psbend tip.16:1000 "
			       "fup.16:1000 pip:5000 tip.16:1003 tnt:T");
	expect_branches(f, "vmentry 1000>0, no-code 1003, begin 1003, jcc 1003>1005");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		flow_test(models_are_read_in_both_forms),
		flow_test(bdm70_psb_has_a_fup_before_tracing_starts),
		flow_test(bdm64_branch_before_an_abort_is_wrong),
		flow_test(skd007_overflow_hides_in_a_cyc),
		flow_test(skd010_overflow_has_no_fup),
		flow_test(skd022_vm_entry_sends_a_fup),
		flow_test(apl11_overflow_is_followed_by_an_end),
		flow_test(apl12_overflow_has_a_fup_while_tracing_is_off),
		flow_test(skz84_tma_is_a_byte_too_long),
		flow_test(skl014_jump_leaves_the_filter_with_no_ip),
		flow_test(conditional_branch_leaves_the_filter_with_no_ip),
		flow_test(filter_that_is_not_perfs_is_refused),
		flow_test(note_while_tracing_is_off_starts_nothing),
		flow_test(guest_is_one_gap_although_the_host_has_code_there),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
