/* The times of branches. A crystal tick is 0x10 TSC ticks here. */
#include "support/flow_fixture.h"

#define LOOP "mode.64 fup:1000 psbend "

static struct fixture *timed_loop(void **state, uint8_t mtc_shift)
{
	struct fixture *f = *state;
	f->setup.traits.counts_cycles = true;
	f->setup.traits.nominal_ratio = 0x10;
	f->setup.rates = (struct pt_clock_rates){ .tsc_ticks = 0x20,
						  .crystal_ticks = 2,
						  .mtc_shift = mtc_shift };
	given_code(f, 0x1000, "75 fe"); /* jnz 0x1000 */
	return f;
}

static void time_never_goes_back(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:5000 " LOOP "tnt:T tsc:6000 tnt:T tsc:5800 tnt:T tsc:7000 tnt:T");
	expect_times(f, "5000, 6000, 6000, 7000");
}

static void tsc_carries_into_the_bits_that_are_not_sent(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:fffffffffffff0 " LOOP "tnt:T tsc:10 tnt:T");
	expect_times(f, "fffffffffffff0, 100000000000010");
}

static void mtc_counts_from_the_crystal_edge_before_the_tsc(void **state)
{
	struct fixture *f = timed_loop(state, 2);
	/* The last MTC was due 1 crystal tick and 3 fast ticks before the TSC. */
	given_packets(f, "psb tsc:5013 tma:41/3 " LOOP "tnt:T mtc:11 tnt:T mtc:12 tnt:T");
	expect_times(f, "5013, 5040, 5080");
}

static void mtc_wraps_and_may_be_dropped(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:5000 tma:12fe/0 " LOOP "mtc:ff tnt:T mtc:0 tnt:T mtc:5 tnt:T");
	expect_times(f, "5010, 5020, 5070");
}

static void long_mtc_period_has_bits_that_the_tma_lacks(void **state)
{
	struct fixture *f = timed_loop(state, 12);
	given_packets(f, "psb tsc:50000 tma:f000/0 " LOOP "mtc:a0 tnt:T mtc:a1 tnt:T");
	expect_times(f, "60000, 70000");
}

static void mtc_before_any_tma_says_nothing(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:5000 " LOOP "mtc:7 tnt:T");
	expect_times(f, "5000");
}

static void cycles_last_as_long_as_the_ratio_says(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:5000 cbr:20 " LOOP "cyc:10 tnt:T cyc:2000 tnt:T "
			 "cbr:8 cyc:10 tnt:T");
	expect_times(f, "5008, 6008, 6028");
}

static void cycles_are_fitted_between_two_mtcs(void **state)
{
	struct fixture *f = timed_loop(state, 4);
	given_packets(f, "psb tsc:5000 tma:0/0 cbr:10 " LOOP
			 "cyc:100 mtc:1 cyc:100 tnt:T cyc:100 mtc:2 tnt:T");
	expect_times(f, "5180, 5200");
}

static void tma_and_ratio_outlast_an_overflow(void **state)
{
	struct fixture *f = timed_loop(state, 4);
	given_packets(f, "psb tsc:5000 tma:0/0 cbr:20 " LOOP
			 "ovf cyc:1 mtc:3 fup:1000 tnt:T cyc:20 tnt:T");
	expect_branches(f, "overflow 1000, begin 1000, jcc 1000>1000, jcc 1000>1000");
	expect_times(f, "5000, 5300, 5300, 5310");
}

static void cycles_count_on_across_a_psb(void **state)
{
	struct fixture *f = timed_loop(state, 0);
	given_packets(f, "psb tsc:5000 cbr:10 " LOOP "cyc:10 tnt:T "
			 "psb tsc:5018 cbr:10 " LOOP "cyc:10 tnt:T");
	expect_times(f, "5010, 5020");
}

static void direct_jump_has_the_time_of_the_branch_before(void **state)
{
	struct fixture *f = *state;
	given_code(f, 0x1000, "eb 00  75 fc"); /* jmp 0x1002; jnz 0x1000 */
	given_packets(f, "psb tsc:5000 " LOOP "tsc:6000 tnt:T tsc:7000 tnt:T");
	expect_times(f, "5000, 6000, 6000, 7000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		flow_test(time_never_goes_back),
		flow_test(tsc_carries_into_the_bits_that_are_not_sent),
		flow_test(mtc_counts_from_the_crystal_edge_before_the_tsc),
		flow_test(mtc_wraps_and_may_be_dropped),
		flow_test(long_mtc_period_has_bits_that_the_tma_lacks),
		flow_test(mtc_before_any_tma_says_nothing),
		flow_test(cycles_last_as_long_as_the_ratio_says),
		flow_test(cycles_are_fitted_between_two_mtcs),
		flow_test(tma_and_ratio_outlast_an_overflow),
		flow_test(cycles_count_on_across_a_psb),
		flow_test(direct_jump_has_the_time_of_the_branch_before),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
