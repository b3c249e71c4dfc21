/* Which thread the code around a context switch belongs to. */
#include "support/beside_perf.h"
#include "support/kernel.h"

#define ALL_FIELDS "-i with-kcore --itrace=be --ns -F comm,tid,cpu,time,flags,ip,sym,addr "

/* `first` makes a system call that switches to `second`, which makes one that switches back. Each
 * step ends at the place named, at the time given. */
static const struct step {
	const char *packets, *place;
	unsigned time;
} steps[] = {
	{ "tip:@entry_SYSCALL_64 tip:@schedule", "schedule", 0x1100 },
	{ "tnt:T", "__perf_event_task_sched_out", 0x1200 },
	{ "tnt:N tip:@at.announced", "at.announced", 0x1300 },
	{ "", "at.jump", 0x1310 },
	{ "", "__switch_to", 0x1320 },
	{ "", "at.inside", 0x1330 },
	{ "tnt:T tip:@at.switched", "finish_task_switch", 0x1400 },
	{ "tnt:TN tip:@at.finished tip:@at.served", "at.served", 0x1600 },
	{ "tip:@at.sysret tip:@at.second tnt:T", "second", 0x1700 },
	{ "tip:@entry_SYSCALL_64 tip:@schedule tnt:N tip:@at.announced", "at.jump", 0x1900 },
	{ "tnt:N tip:@at.switched", "at.switched", 0x1a00 },
	{ "tnt:N tip:@at.finished tip:@at.served tip:@at.sysret", "at.sysret", 0x1c00 },
	{ "tip:@at.first tnt:T", "first", 0x1d00 },
};

struct records {
	unsigned out, in, back_out, back_in; /* their times; 0 if lost */
};

static const struct records usual = {
	.out = 0x1180, .in = 0x1500, .back_out = 0x1880, .back_in = 0x1b00
};

static void write_records(struct story *story, struct records records)
{
	if (records.out)
		kernel_switch_out(story, records.out, FIRST_PID, SECOND_PID);
	if (records.in)
		kernel_switch_in(story, records.in, FIRST_PID, SECOND_PID);
	kernel_switch_out(story, records.back_out, SECOND_PID, FIRST_PID);
	kernel_switch_in(story, records.back_in, SECOND_PID, FIRST_PID);
}

/* A chunk starts after step @cut, if there is one. Unless @timed, only PSBs have times. */
static void record_steps(struct records records, size_t cut, bool timed)
{
	struct story story;
	const char *packets = "psb tsc:1000 mode.64 fup:@first psbend";

	kernel_begin(&story, (struct kernel_options){ 0 });
	write_records(&story, records);
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		const struct step *step = &steps[i];
		packets = format("%s %s", packets, step->packets);
		if (i == cut)
			packets = format("%s cut psb tsc:%x mode.64 fup:@%s psbend", packets,
					 step->time, step->place);
		else if (timed)
			packets = format("%s tsc:%x", packets, step->time);
	}
	kernel_trace(&story, packets);
	kernel_end(&story);
}

/* The first instruction of each thread's turn, and any error. */
static const char *turns(const char *arguments)
{
	return run_ok(
		"hindtrace script -i with-kcore --itrace=i1ie -F tid,ip,sym,symoff %s >lines &&"
		"awk '$1 != last { printf \"%%s %%s, \", $1, $3 } { last = $1 }' lines",
		arguments);
}

static const char exact[] = "100 first+0x0, 200 __switch_to+0x0, 100 __switch_to+0x0, ";

static void thread_changes_at_switch_to_wherever_a_chunk_starts(void **state)
{
	for (size_t cut = 0; cut <= COUNT_OF(steps); cut++) {
		record_steps(usual, cut, true);
		assert_string_equal(turns("-j1"), exact);
		assert_string_equal(turns("-j3"), exact);
		record_steps(usual, cut, false);
		assert_string_equal(turns(""), exact);
	}
}

static void switches_are_perfs(void **state)
{
	record_steps(usual, SIZE_MAX, true);
	expect_script_as_perf(ALL_FIELDS);
	record_steps(usual, 2, true);
	expect_script_as_perf(ALL_FIELDS);
}

static void record_may_be_later_than_the_trace_says(void **state)
{
	record_steps(
		(struct records){
			.out = 0x1450, .in = 0x1500, .back_out = 0x1a50, .back_in = 0x1b00 },
		SIZE_MAX, true);
	assert_string_equal(turns(""), exact);
	expect_script_as_perf(ALL_FIELDS);
}

static void one_record_of_a_switch_is_enough(void **state)
{
	record_steps((struct records){ .out = 0,
				       .in = usual.in,
				       .back_out = usual.back_out,
				       .back_in = usual.back_in },
		     3, true);
	assert_string_equal(turns(""), exact);
	record_steps((struct records){ .out = usual.out,
				       .in = 0,
				       .back_out = usual.back_out,
				       .back_in = usual.back_in },
		     3, true);
	assert_string_equal(turns(""), exact);
}

static void switch_with_no_record_does_not_take_a_later_one(void **state)
{
	record_steps(
		(struct records){ .out = 0, .in = 0, .back_out = 0x900000, .back_in = 0x900100 },
		SIZE_MAX, true);
	assert_null(strstr(turns(""), "200"));
}

static void record_first_switch(const char *packets)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	write_records(&story, usual);
	kernel_trace(&story, format("psb tsc:1000 mode.64 fup:@schedule psbend tnt:T %s "
				    "tip:@at.finished tip:@at.sysret tip:@at.second tnt:T",
				    packets));
	kernel_end(&story);
}

static void time_decides_when_an_overflow_hides_the_switch(void **state)
{
	record_first_switch("ovf tsc:1400 fup:@finish_task_switch tnt:N");
	assert_contains(turns(""), "200 finish_task_switch+0x0, ");
	expect_script_as_perf(ALL_FIELDS);
}

static void time_decides_when_the_trace_passes_the_switch_by(void **state)
{
	record_first_switch("tnt:N tip:@finish_task_switch tsc:1400 tnt:T tsc:1600 tnt:N");
	assert_string_equal(turns(""), "100 schedule+0x0, 200 finish_task_switch+0x2, ");
	expect_script_as_perf(ALL_FIELDS);
}

static void interrupt_at_switch_to_does_not_switch_twice(void **state)
{
	record_first_switch("tnt:N tnt:T fup:@__switch_to tip:@asm_timer_interrupt tnt:T "
			    "tip:@__switch_to tnt:TTN");
	assert_string_equal(turns(""), "100 schedule+0x0, 200 __switch_to+0x0, ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thread_changes_at_switch_to_wherever_a_chunk_starts),
		cmocka_unit_test(switches_are_perfs),
		cmocka_unit_test(record_may_be_later_than_the_trace_says),
		cmocka_unit_test(one_record_of_a_switch_is_enough),
		cmocka_unit_test(switch_with_no_record_does_not_take_a_later_one),
		cmocka_unit_test(time_decides_when_an_overflow_hides_the_switch),
		cmocka_unit_test(time_decides_when_the_trace_passes_the_switch_by),
		cmocka_unit_test(interrupt_at_switch_to_does_not_switch_twice),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
