#include "support/rare_trace.h"
#include "support/test.h"

/* _start calls f, which loops once and is sampled. */
static struct rare_trace sampled_call(uint64_t sample_type)
{
	return (struct rare_trace){
		.code = "call f; syscall; f: nop; jz f; nop; nop; ret",
		.packets = "psb tsc:1000 mode.64 psbend pge:401000 tnt:TN fup:40100b pgd",
		.other = { .type = EVENT_RAW,
			   .sample_period = 1,
			   .sample_type = sample_type,
			   .aux_sample_size = sample_type & SAMPLE_AUX ? 4096 : 0 },
		.sample = { .ip = 0x40100b, .time = 0x2000 },
	};
}

static void expect_chains_in(const char *command)
{
	assert_string_equal(
		run_ok("%s -F ip,brstack | xargs", command),
		"1005 0x401008/0x401007/-/-/-/0/ 0x401000/0x401007/-/-/-/0/ 0x0/0x401000/-/-/-/0/\n");
}

static void chains_from_the_trace_are_stored_in_files_and_pipes(void **state)
{
	(void)state;
	static const uint64_t sample_types[] = { SAMPLE_PERIOD, SAMPLE_AUX };

	for (size_t i = 0; i < COUNT_OF(sample_types); i++) {
		struct rare_trace trace = sampled_call(sample_types[i]);
		rare_trace_write(&trace);
		expect_chains_in("hindtrace script --itrace=GL");
		run_ok("hindtrace inject --itrace=GL -i perf.data -o out.data");
		expect_chains_in("hindtrace script -i out.data");
		expect_chains_in(
			"cat perf.data | hindtrace inject --itrace=GL | hindtrace script -i -");
	}
	need_perf();
	expect_chains_in("perf script --itrace=GL");
	expect_chains_in("perf script -i out.data");
	assert_contains(
		run_ok("hindtrace inject --itrace=L -i perf.data | perf script -i - -F brstack"),
		" 0x401008/0x401007/");
}

static void strip_leaves_only_what_was_synthesized(void **state)
{
	(void)state;
	struct rare_trace trace = sampled_call(SAMPLE_PERIOD);
	rare_trace_write(&trace);

	const char *events = "-i perf.data | hindtrace script -i - -F event | xargs";
	assert_string_equal(run_ok("hindtrace inject --itrace=p %s", events), "psb: other:\n");
	assert_string_equal(run_ok("hindtrace inject --itrace=p --strip %s", events), "psb:\n");
}

static void records_that_named_no_event_get_an_id(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = "nop; syscall",
		.packets = "psb tsc:1000 mode.64 psbend pge:401000 ptw.ip:41 fup:401000 pgd",
		.anonymous = true });
	run_ok("hindtrace inject --itrace=bw -i perf.data -o out.data");

	const char *expected = run_ok("hindtrace script --itrace=bw --show-task-events");
	assert_contains(expected, "payload: 0x41 A");
	assert_string_equal(run_ok("hindtrace script -i out.data --show-task-events"), expected);
	need_perf();
	assert_string_equal(run_ok("perf script -i out.data --show-task-events"), expected);
}

static void copies_of_a_recording_are_private(void **state)
{
	(void)state;
	struct rare_trace trace = sampled_call(SAMPLE_PERIOD);
	rare_trace_write(&trace);

	run_ok("umask 022; hindtrace inject --itrace=b -i perf.data -o private.data; "
	       "hindtrace archive; hindtrace inject --itrace=b -i perf.data >redirected.data");
	assert_string_equal(run_ok("stat -c %%a private.data perf.data.tar.zst redirected.data"),
			    "600\n600\n644\n");
	need_program("zstd");
	assert_string_equal(run_ok("tar -tvf perf.data.tar.zst | cut -c1-10 | uniq"),
			    "-rw-------\n");
}

static void wrong_usage_writes_nothing(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "-o new.data", "--itrace=i100usle" },
		{ "--itrace=b -o ./perf.data", "is the input" },
		{ "--itrace=b -j -o new.data", "--jobs" },
		{ "--itrace=i5x -o new.data", "unit" },
		{ "--itrace=g2000 -o new.data", "from 1 to 1024" },
		{ "--itrace=s -o new.data", "s1000" },
		{ "--itrace=e- -o new.data", "a flag must follow" },
		{ "--itrace=i99999999999999999ms -o new.data", "too large" },
		{ "--itrace=K -o new.data", "'K'" },
	};
	struct rare_trace trace = sampled_call(SAMPLE_PERIOD);
	rare_trace_write(&trace);
	run_ok("cp perf.data copy");

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = run("hindtrace inject -i perf.data %s", cases[i][0]);
		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i][1]);
		run_ok("cmp perf.data copy && test ! -e new.data");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chains_from_the_trace_are_stored_in_files_and_pipes),
		cmocka_unit_test(strip_leaves_only_what_was_synthesized),
		cmocka_unit_test(records_that_named_no_event_get_an_id),
		cmocka_unit_test(copies_of_a_recording_are_private),
		cmocka_unit_test(wrong_usage_writes_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
