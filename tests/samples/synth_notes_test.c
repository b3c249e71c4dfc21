/* The samples for what a trace reports besides the flow. Each has a value that is written down
 * here, and the whole text must be perf's. */
#include "support/beside_perf.h"
#include "support/rare_trace.h"
#include "support/test.h"

#define START "psb tsc:1000 cbr:14 mode.64 psbend pge:401000 "
#define START_WITH_INTERRUPTS_ON "psb tsc:1000 cbr:14 bytes:9905 psbend pge:401000 "
#define FIELDS " --ns -F time,event,flags,ip,addr,synth"

/* Ten one-byte instructions, a conditional branch back to them, and a system call. */
static const char loop[] = ".rept 10; nop; .endr; jz _start; syscall";

static void expect_line(const char *arguments, const char *part)
{
	assert_contains(run_ok("hindtrace script %s | tr -s ' '", arguments), part);
}

static void ptwrite_has_its_value_and_its_address(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets =
			START "ptw.ip:6f6c6c6568 fup:401002 tnt:T tsc:2000 ptw:1234 tnt:N pgd" });
	expect_line("--itrace=w" FIELDS, "ptwrite: IP: 1 payload: 0x6f6c6c6568 hello 0 401002\n");
	expect_line("--itrace=w --json", "\"synth\":{\"exact_ip\":false,\"payload\":\"0x1234\"}");
	expect_script_as_perf("--itrace=bw" FIELDS);
	expect_script_as_perf("--itrace=i1iwg -F +insn");
	expect_script_as_perf("");
}

static void emulated_ptwrite_is_read_from_64_branches(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = "jmp 1f; ud2; .ascii \"perf,ptwrite  \"; 1: .rept 64; jc 2f; nop; 2:; .endr; syscall",
		.packets = START
		"tnt:TNNNNN ltnt:NNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNN tnt:NNNNNN tnt:NNNNNN "
		"tnt:NNTTNT pgd" });
	expect_line("--itrace=w" FIELDS, "IP: 0 payload: 0x800000000000000d 0 401012\n");
	expect_script_as_perf("--itrace=bw" FIELDS);
}

/* Periods begin at 0x1000, 0x1400 and so on. Tracing is on at 0x1400 but runs nothing, and then
 * goes on within that period, so the step to the next one is taken for time with tracing off. */
static void a_period_that_begins_at_an_interrupt_has_perfs_samples(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets = START "tnt:T fup:401000 pgd tsc:1400 pge:401000 fup:401000 pgd "
				 "tsc:1410 pge:401000 tnt:T tsc:1800 tnt:T tsc:1c00 tnt:N pgd" });
	assert_string_equal(run_ok("hindtrace script --itrace=i1024t -F period | xargs"), "34\n");
	expect_script_as_perf("--itrace=i1024t --ns -F time,period,ip");
}

static void transactions_begin_commit_and_abort(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets =
			START "tx.begin fup:401001 tnt:T tx.commit fup:401003 tx.begin fup:401005 "
			      "tx.abort fup:401007 tip:40100c pgd" });
	expect_line("--itrace=x" FIELDS, "transactions: tx abrt 40100c 401007\n");
	expect_script_as_perf("--itrace=bx" FIELDS);
	expect_script_as_perf("--itrace=i1ix" FIELDS);
	expect_script_as_perf("--itrace=xl -F event,ip,brstack");
}

static void power_events_wait_for_their_address(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets = START
		"bytes:02c22000000001000000 bytes:02220021 exstop.ip fup:401004 tsc:3000 "
		"bytes:02a21204000000 tnt:T cbr:1e exstop tnt:N pgd",
		.config = RARE_POWER_EVENTS });
	expect_line("--itrace=p" FIELDS, "mwait: hints: 0x20 extensions: 0x1 0 401004\n");
	expect_line("--itrace=p" FIELDS, "pwre: hw: 0 cstate: 2 sub-cstate: 1 0 401004\n");
	expect_line("--itrace=p" FIELDS, "cbr: 30 freq: 3000 MHz (300%)");
	expect_script_as_perf("--itrace=bp" FIELDS);
	expect_script_as_perf("--call-ret-trace");
}

static void event_trace_tells_of_interrupts_and_their_flag(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets = START_WITH_INTERRUPTS_ON
		"bytes:9901 fup:401001 tnt:T bytes:9905 fup:401002 "
		"bytes:025300efbe000000000000 bytes:0213010e fup:401004 bytes:9901 tip:401008 "
		"bytes:02138200 fup:401009 tnt:N bytes:9905 tip:401000 tnt:N pgd",
		.config = RARE_EVENT_TRACE });
	expect_line("--itrace=I" FIELDS, "cfe: INTR IP: 1 vector: 14 PFA: 0xbeef");
	expect_line("--itrace=I" FIELDS, "iflag: t IFLAG: 1->0 non branch");
	expect_script_as_perf("--itrace=bI" FIELDS);
	expect_script_as_perf("--itrace=i1iI" FIELDS);
}

static void pebs_records_become_samples_of_their_event(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets = START "bytes:026304 bytes:040310400000000000 bytes:140018000000000000 "
				 "bytes:026301 bytes:141100000000000000 bytes:1c2200000000000000 "
				 "bytes:026305 bytes:0400d0000000000000 bytes:142a00000000000000 "
				 "bytes:026308 bytes:040a10400000000000 bytes:0c0010400000000000 "
				 "bytes:140500000000000080 bytes:02b3 fup:401005 tnt:N pgd",
		.other = { .type = EVENT_RAW,
			   .sample_period = 1000,
			   .sample_type = SAMPLE_ADDR | SAMPLE_WEIGHT | SAMPLE_REGS_INTR |
					  SAMPLE_BRANCH_STACK,
			   .aux_output = true,
			   .sample_regs_intr = 5 } });
	const char *fields = "--itrace=o --ns -F time,period,event,ip,addr,weight,iregs,brstack";
	expect_line(fields, "0.000006144: 1000 other: d000 42 401003 ABI:2 AX:0x11 CX:0x22 "
			    "0x40100a/0x401000/M/-/-/5/ \n");
	expect_script_as_perf(fields);
}

static void a_trace_without_tnt_gives_the_addresses_in_its_packets(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = loop,
		.packets = START "tip:401004 fup:401006 tip:401008 ovf fup:401002 pgd:401100",
		.config = RARE_NO_TNT });
	assert_string_equal(run_ok("hindtrace script --itrace=i -F ip | xargs"),
			    "401000 401004 401006 401008 401002\n");
	expect_script_as_perf("--itrace=ibe" FIELDS);
}

static void a_pipe_gives_the_same_samples_as_a_file(void **state)
{
	(void)state;
	struct rare_trace trace = { .code = loop,
				    .packets = START "ptw.ip:5 fup:401002 tnt:TTN pgd" };
	rare_trace_write(&trace);
	const char *expected = run_ok("hindtrace script --itrace=i3ibwpl -F +brstack");
	assert_contains(expected, "payload: 0x5");

	trace.pipe = true;
	rare_trace_write(&trace);
	assert_string_equal(
		run_ok("cat perf.data | hindtrace script -i - --itrace=i3ibwpl -F +brstack"),
		expected);
}

static void aux_samples_of_real_hardware_give_perfs_ptwrites(void **state)
{
	(void)state;
	const char *input = format("-f -i %s --symfs . ",
				   shared_file("recordings/pt/geminilake-aux-sample-ptwrite.data"));

	assert_string_equal(run_ok("hindtrace script %s --itrace=w | grep -c ptwrite:", input),
			    "85859\n");
	expect_script_as_perf(format("%s --ns", input));
	expect_script_as_perf(format("%s --itrace=Zw", input));
	assert_contains(run_expecting(0, "hindtrace report %s", input).err, "without branches");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ptwrite_has_its_value_and_its_address),
		cmocka_unit_test(emulated_ptwrite_is_read_from_64_branches),
		cmocka_unit_test(a_period_that_begins_at_an_interrupt_has_perfs_samples),
		cmocka_unit_test(transactions_begin_commit_and_abort),
		cmocka_unit_test(power_events_wait_for_their_address),
		cmocka_unit_test(event_trace_tells_of_interrupts_and_their_flag),
		cmocka_unit_test(pebs_records_become_samples_of_their_event),
		cmocka_unit_test(a_trace_without_tnt_gives_the_addresses_in_its_packets),
		cmocka_unit_test(a_pipe_gives_the_same_samples_as_a_file),
		cmocka_unit_test(aux_samples_of_real_hardware_give_perfs_ptwrites),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
