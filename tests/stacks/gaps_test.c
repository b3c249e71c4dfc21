/* Stacks where the trace starts late, has holes or is odd, from packets written by hand. */
#include "support/emulation.h"
#include "support/packets.h"

/* Each function starts at a round address, and a call takes 5 bytes. */
static const char code[] =
	".macro function name, at\n.org \\at\n.globl \\name\n.type \\name,@function\n\\name:\n.endm\n"
	"function outer, 0x00\ncall middle\nnop\nhlt\n.size outer,0x10\n"
	"function middle, 0x10\ncall inner\nret\n.size middle,0x10\n"
	"function inner, 0x20\njz 1f\ncall inner\n1: ret\n.size inner,0x10\n"
	"function trap, 0x30\nint3\ncall inner\nhlt\n.size trap,0x10\n"
	"function other, 0x40\nnop\ncall inner\nhlt\n.size other,0x10\n";

#define START "psb mode.64 psbend "
#define STOP(ip) " fup:" #ip " pgd"

static void given(const char *words)
{
	AUTO_TEXT struct text packets = { 0 };

	need_emulation();
	write_text("code.s", code);
	run_ok("gcc -nostdlib -static -Wl,-Ttext=0x10000,-e,0 -o program code.s");
	append_packets(&packets, words);
	write_file(scratch("trace"), packets.bytes, packets.size);
}

static void expect_paths(const char *expected)
{
	assert_same_lines(
		run_ok("hindtrace export --format folded --raw trace --image program | sort"),
		expected);
}

static void expect_calls(const char *expected)
{
	assert_same_lines(
		run_ok("hindtrace report --csv --raw trace --image program | cut -d, -f1,3-5 | sed 1d | sort"),
		expected);
}

static void callers_are_learnt_from_later_returns(void **state)
{
	given("psb mode.64 fup:10027 psbend tip:10015 tip:10005" STOP(10006));
	expect_paths("outer 1\nouter;middle 1\nouter;middle;inner 1\n");
	expect_calls("inner,0,1,1\nmiddle,0,1,2\nouter,0,1,3\n");
}

static void recursion_is_counted_once(void **state)
{
	given(START "pge:10000 tnt:NNTTTT tnt:T" STOP(10006));
	expect_calls("inner,3,8,8\nmiddle,1,2,10\nouter,1,2,12\n");
}

static void an_overflow_keeps_the_frames_that_fit(void **state)
{
	/* Five deep before it, and two deep after. */
	given(START "pge:10000 tnt:NNNNN ovf fup:10027 tip:10027 tip:10015 tip:10005" STOP(10006));
	expect_paths("outer 2\n"
		     "outer;middle 2\n"
		     "outer;middle;inner 3\n"
		     "outer;middle;inner;inner 3\n"
		     "outer;middle;inner;inner;inner 2\n"
		     "outer;middle;inner;inner;inner;inner 2\n"
		     "outer;middle;inner;inner;inner;inner;inner 1\n");
}

static void more_returns_than_calls_add_frames_under_them(void **state)
{
	given(START "pge:10000 tnt:N ovf fup:10027 tip:10027 tip:10027 tip:10015" STOP(10015));
	expect_paths("outer 1\n"
		     "outer;middle 1\n"
		     "outer;middle;inner 2\n"
		     "outer;middle;inner;inner 1\n"
		     "outer;middle;inner;inner;inner 1\n");
}

static void frames_that_do_not_fit_end_at_the_gap(void **state)
{
	given(START "pge:10000 tnt:T ovf fup:10027 tip:10046" STOP(10046));
	expect_paths("other;inner 1\nouter 1\nouter;middle 1\nouter;middle;inner 1\n");
}

static void a_root_that_one_gap_hid_comes_back_after_the_next(void **state)
{
	given(START "pge:10000 tnt:T ovf fup:10041 tnt:T ovf fup:10027 tip:10015" STOP(10015));
	expect_paths("other 1\nother;inner 1\nouter 1\nouter;middle 1\nouter;middle;inner 2\n");
}

static void a_time_that_goes_back_is_counted_and_not_followed(void **state)
{
	given("psb tsc:1000 mode.64 psbend pge:10000 tsc:2000 tnt:T tsc:1800 tnt:T "
	      "psb tsc:1400 mode.64 fup:10015 psbend tsc:3000 tip:10005" STOP(10006));
	assert_contains(run_ok("hindtrace info --json --raw trace --image program"),
			"\"time_reversals\": 2,");
	assert_contains(run_ok("hindtrace info --raw trace --image program"),
			"The clock went back 2 times");
	assert_contains(
		run_expecting(
			0, "hindtrace export --format perfetto -o out --raw trace --image program")
			.err,
		"the clock went back 2 times");
	assert_same_lines(run_ok("hindtrace report --csv --raw trace --image program | "
				 "awk -F, 'NR > 1 && $7 >= 0 && $7 <= 8192 { print $1 }' | sort"),
			  "inner\nmiddle\nouter\n");
}

static void a_breakpoint_leaves_no_frame(void **state)
{
	given(START "pge:10030 pgd pge:10031 tnt:TT" STOP(10036));
	expect_paths("trap 2\ntrap;inner 2\n");
}

static void a_call_out_of_an_address_filter_returns(void **state)
{
	given(START "pge:10000 pgd:10020 pge:10015 tip:10005" STOP(10006));
	expect_calls("inner,1,0,0\nmiddle,1,2,2\nouter,1,2,4\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_are_learnt_from_later_returns),
		cmocka_unit_test(recursion_is_counted_once),
		cmocka_unit_test(an_overflow_keeps_the_frames_that_fit),
		cmocka_unit_test(more_returns_than_calls_add_frames_under_them),
		cmocka_unit_test(frames_that_do_not_fit_end_at_the_gap),
		cmocka_unit_test(a_root_that_one_gap_hid_comes_back_after_the_next),
		cmocka_unit_test(a_time_that_goes_back_is_counted_and_not_followed),
		cmocka_unit_test(a_breakpoint_leaves_no_frame),
		cmocka_unit_test(a_call_out_of_an_address_filter_returns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
