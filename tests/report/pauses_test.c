/* The recorder's time and time off the processor, against what was put into the trace. */
#include <inttypes.h>

#include "support/cursors.h"
#include "support/emulation.h"
#include "support/machine.h"
#include "support/retrace.h"

#define PAUSED "-i paused.data"
#define REQUEST "report " PAUSED " --function timed_request"

static struct retraced record_requests(struct retrace_options options)
{
	need_emulation();
	run_ok("test -e timed.data || { cc -O0 -static -o timed " SOURCE_DIR
	       "/tests/programs/timed_calls.c && " RECORD " -o timed.data ./timed; }");
	options.translates = true;
	return retrace("timed.data", "paused.data", options);
}

static void only_record_requests(struct retrace_options options)
{
	struct retraced truth = record_requests(options);
	retraced_free(&truth);
}

/* The first number under @key after @place in some JSON. */
static uint64_t number_after(const char *json, const char *place, const char *key)
{
	const char *label = format("\"%s\": ", key), *at = strstr(json, place);
	if (!at || !(at = strstr(at, label)))
		fail_test("no %s after %s in:\n%s", key, place, json);
	return strtoull(at + strlen(label), NULL, 10);
}

static uint64_t sum_of(const char *json, const char *key)
{
	const char *label = format("\"%s\": ", key);
	uint64_t sum = 0;

	for (const char *at = json; (at = strstr(at, label)); at++)
		sum += strtoull(at + strlen(label), NULL, 10);
	return sum;
}

static void expect_sums(const char *json, const struct retraced_function *expected)
{
	assert_int_equal(sum_of(json, "self_ns"), expected->self);
	assert_int_equal(sum_of(json, "recorder_ns"), expected->paused.recorder);
	assert_int_equal(sum_of(json, "off_cpu_ns"), expected->paused.off_cpu);
}

static const char *row_of(const char *json, const char *function)
{
	const char *row = strstr(json, format("\"function\": \"%s\"", function));
	assert_non_null(row);
	return format("%.*s", (int)strcspn(row, "\n"), row);
}

static void no_time_is_lost_or_counted_twice(void **state)
{
	for (uint64_t seed = 0; seed < rounds_or(4); seed++) {
		AUTO_RETRACED truth =
			record_requests((struct retrace_options){ .seed = seed,
								  .stamps_at_calls = seed % 2,
								  .pause_one_in = 1 + seed / 2 * 5,
								  .pauses_in_blocks = true });
		const char *table = run_ok("hindtrace report --json -j 1 " PAUSED);
		const char *tree = run_ok("hindtrace report --json --tree " PAUSED);
		const char *info = run_ok("hindtrace info --json " PAUSED);

		expect_sums(table, &truth.all);
		expect_sums(tree, &truth.all);
		expect_sums(run_ok("hindtrace report --json --inline " PAUSED), &truth.all);
		assert_same_lines(run_ok("hindtrace report --json -j 3 " PAUSED), table);
		assert_int_equal(number_after(tree, "", "total_ns"),
				 truth.all.self + truth.all.paused.off_cpu);
		assert_int_equal(sum_of(info, "recorder_ns"), truth.all.paused.recorder);
		assert_int_equal(sum_of(info, "off_cpu_ns"), truth.all.paused.off_cpu);
		assert_int_equal(sum_of(info, "last_time_ns") - sum_of(info, "first_time_ns"),
				 truth.all.self + pause_times_sum(truth.all.paused));

		vec_for_each(function, &truth.functions) {
			if (strncmp(function->name, "timed_", 6) != 0)
				continue;
			const char *row = row_of(table, function->name);
			assert_int_equal(sum_of(row, "recorder_ns"), function->paused.recorder);
			assert_int_equal(sum_of(row, "off_cpu_ns"), function->paused.off_cpu);
		}
	}
}

static void stamps_at_calls_give_each_function_its_own_time(void **state)
{
	for (unsigned round = 0; round < 3; round++) {
		AUTO_RETRACED truth =
			record_requests((struct retrace_options){ .seed = round,
								  .stamps_at_calls = true,
								  .pause_one_in = round * round,
								  .idle_threads = 256,
								  .pauses_in_blocks = true });
		const char *table = run_ok("hindtrace report --json " PAUSED);
		size_t checked = 0;

		vec_for_each(function, &truth.functions) {
			if (strncmp(function->name, "timed_", 6) != 0)
				continue;
			expect_sums(row_of(table, function->name), function);
			checked++;
		}
		assert_int_equal(checked, 5);
	}
}

static void the_slowest_call_waited_and_was_not_being_translated(void **state)
{
	only_record_requests((struct retrace_options){ .stamps_at_calls = true });
	const char *json = run_ok("hindtrace " REQUEST " --json --limit 20");
	uint64_t slowest = number_after(json, "\"slowest\"", "duration_ns");
	uint64_t typical = number_after(json, "\"typical\"", "duration_ns");
	uint64_t start = number_after(json, "\"slowest\"", "start_ns");
	uint64_t end = number_after(json, "\"slowest\"", "end_ns");
	uint64_t recorder = number_after(json, "\"slowest\"", "recorder_ns");

	assert_in_range(slowest - typical, SYSTEM_CALL_NS, SYSTEM_CALL_NS + 200);
	assert_int_equal(number_after(json, "", "max_ns"), slowest);
	assert_int_equal(number_after(json, "", "min_ns"), typical);
	assert_int_equal(number_after(json, "\"slowest\"", "off_cpu_ns"), SYSTEM_CALL_OFF_CPU_NS);
	assert_true(recorder >= TRANSLATION_NS);
	assert_int_equal(end - start, slowest + recorder);

	const char *wait = row_of(strstr(json, "slowest_against_typical"), "timed_wait");
	assert_int_equal(sum_of(wait, "slowest_off_cpu_ns"), SYSTEM_CALL_OFF_CPU_NS);
	assert_int_equal(sum_of(wait, "slowest_self_ns") + SYSTEM_CALL_OFF_CPU_NS,
			 sum_of(wait, "extra_ns"));
	assert_null(strstr(strstr(json, "slowest_against_typical"), "timed_leaf"));

	const char *range =
		format("--time %" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64,
		       start / 1000000000, start % 1000000000, end / 1000000000, end % 1000000000);
	const char *part = run_ok("hindtrace report --json " PAUSED " %s --tid %" PRIu64, range,
				  number_after(json, "\"slowest\"", "tid"));
	assert_int_equal(sum_of(part, "recorder_ns"), recorder);
	assert_int_equal(sum_of(part, "off_cpu_ns"), SYSTEM_CALL_OFF_CPU_NS);
	assert_in_range(sum_of(part, "self_ns") + SYSTEM_CALL_OFF_CPU_NS, slowest - 500,
			slowest + 500);
}

static void only_a_translated_recording_has_the_columns(void **state)
{
	only_record_requests((struct retrace_options){ 0 });

	assert_contains(run_ok("hindtrace report --csv " PAUSED),
			",max_ns,recorder_ns,off_cpu_ns\n");
	assert_contains(run_ok("hindtrace report --csv --tree " PAUSED),
			",calls,recorder_ns,off_cpu_ns\n");
	assert_contains(run_ok("hindtrace report --sort off_cpu_ns " PAUSED),
			"The recorder took another");
	assert_contains(run_ok("hindtrace " REQUEST), "slowest off CPU");
	assert_contains(run_ok("hindtrace info " PAUSED), "real: the program ran on the processor");
	assert_contains(run_ok("hindtrace report --stacks perf " PAUSED),
			"include the recorder's own");

	static const char *const without[] = {
		"report --csv --stacks perf -i paused.data",
		"report --csv -i timed.data",
		"report --json --tree -i timed.data",
		"report --json --function timed_request -i timed.data",
		"info --json -i timed.data",
		"export --format csv --table calls -o - -i timed.data",
	};
	for (size_t i = 0; i < COUNT_OF(without); i++)
		assert_null(strstr(run_ok("hindtrace %s", without[i]), "off_cpu"));
	assert_int_equal(run("hindtrace report --sort off_cpu_ns -i timed.data").status, 2);
}

static uint64_t folded_time(const char *pattern)
{
	return strtoull(run_ok("hindtrace export --format folded --weight time " PAUSED
			       " | awk '/%s/ { sum += $NF } END { printf \"%%.0f\", sum }'",
			       pattern),
			NULL, 10);
}

static void exports_agree(void **state)
{
	AUTO_RETRACED truth =
		record_requests((struct retrace_options){ .seed = 1, .pause_one_in = 9 });
	struct pause_times paused = truth.all.paused;

	assert_int_equal(folded_time("^.recorder. "), paused.recorder);
	assert_int_equal(folded_time(";.off CPU. "), paused.off_cpu);
	assert_int_equal(folded_time(" "), truth.all.self + pause_times_sum(paused));

	run_ok("hindtrace export --format csv --table calls -o calls.csv " PAUSED);
	assert_string_equal(run_ok("awk -F, 'NR > 1 && $13 - $12 != $14 + $19' calls.csv"), "");
	assert_string_equal(
		run_ok("awk -F, 'NR == 1 || $10 == 0 { print $14, $19, $20 }' calls.csv"),
		format("duration_ns recorder_ns off_cpu_ns\n%" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		       truth.all.self + paused.off_cpu, paused.recorder, paused.off_cpu));

	run_ok("hindtrace export -o calls.pftrace " PAUSED " && grep -q 'off CPU' calls.pftrace");
	assert_contains(
		run_expecting(0, "hindtrace export -o calls.pftrace --max-size 8K " PAUSED).err,
		"pauses unmarked");
	assert_in_range(strtoull(run_ok("wc -c <calls.pftrace"), NULL, 10), 4 << 10, 8 << 10);
}

static void the_library_gives_the_pauses_within_each_call(void **state)
{
	AUTO_RETRACED truth = record_requests(
		(struct retrace_options){ .seed = 2, .stamps_at_calls = true, .pause_one_in = 30 });
	AUTO_OPENED *recording = open_recording(scratch("paused.data"), NULL);
	AUTO_TEXT struct text pauses = read_all(recording, HIND_PAUSES, sizeof(struct hind_pause));
	AUTO_TEXT struct text calls = read_all(recording, HIND_CALLS, sizeof(struct hind_call));
	struct pause_times all = { 0 };
	uint64_t total = 0;

	for_each_item(struct hind_pause, pause, pauses)
		pause_times_add(&all, (struct pause_times){ .recorder = pause->recorder_time,
							    .off_cpu = pause->off_cpu_time });
	assert_memory_equal(&all, &truth.all.paused, sizeof(all));

	for_each_item(struct hind_call, call, calls) {
		if (strcmp(call->function, "timed_request") != 0)
			continue;
		total += call->duration;
		for_each_item(struct hind_pause, pause, pauses)
			if (pause->end_time > call->time &&
			    pause->end_time <= call->time + call->duration)
				total -= pause->recorder_time;
	}
	assert_int_equal(total,
			 number_after(run_ok("hindtrace " REQUEST " --json"), "", "total_ns"));

	AUTO_OPENED *emulated = open_recording(scratch("timed.data"), NULL);
	AUTO_TEXT struct text none = read_all(emulated, HIND_PAUSES, sizeof(struct hind_pause));
	assert_int_equal(none.size, 0);
}

static void script_has_the_times_that_perf_has(void **state)
{
	need_perf();
	for (unsigned round = 0; round < 2; round++) {
		only_record_requests((struct retrace_options){
			.seed = round, .stamps_at_calls = round, .pause_one_in = 2000 });
		const char *options = PAUSED " --itrace=be --ns -F time,flags,ip,addr";
		assert_same_lines(run_ok("hindtrace script %s", options),
				  run_ok("perf script %s", options));
	}
}

/* Runs, and pauses for @length with a note of @noted, three times. The trace is saved from the PSB
 * in the first pause to just after the note of the last. */
static void write_snapshot(uint64_t length, uint64_t noted)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(
		&machine, (struct machine_options){ .snapshots = true, .psb_period = 1 << 20 }, 0);
	struct pt_encoder *encoder = &machine.cpus[0].encoder;
	size_t first = encoder->out.size;

	perf_write_string_feature(machine.writer, FEATURE_CPUDESC, TRANSLATOR_DESCRIPTION " 1");
	pt_encode_maintenance(encoder, pause_payload(PAUSE_TRANSLATING, noted));
	encoder->until_psb = 0;
	for (int i = 0; i < 2; i++) {
		walker->now = encoder->now + length;
		machine_run(&machine, 0, walker, 100);
		pt_encode_maintenance(encoder, pause_payload(PAUSE_TRANSLATING, noted));
	}
	machine_save(&machine, 0, first, encoder->out.size);
	machine_end(&machine);
}

static void a_pause_counts_only_if_both_its_ends_are_seen(void **state)
{
	write_snapshot(10000, 7000);
	assert_int_equal(sum_of(run_ok("hindtrace report --json"), "recorder_ns"), 7000);
	assert_int_equal(sum_of(run_ok("hindtrace info --json"), "recorder_ns"), 7000);
}

static void a_note_is_cut_to_the_length_of_its_pause(void **state)
{
	write_snapshot(10000, UINT64_MAX);
	const char *table = run_ok("hindtrace report --json"),
		   *info = run_ok("hindtrace info --json");

	assert_in_range(sum_of(table, "recorder_ns"), 10000, 13000);
	assert_int_equal(sum_of(table, "recorder_ns"), sum_of(info, "recorder_ns"));
	assert_in_range(sum_of(table, "self_ns"), 1,
			sum_of(info, "last_time_ns") - sum_of(info, "first_time_ns"));
}

static const char *dump_notes(const char *processor)
{
	AUTO_MACHINE struct machine machine;

	machine_begin_walk(&machine, (struct machine_options){ 0 }, 0);
	perf_write_string_feature(machine.writer, FEATURE_CPUDESC, processor);
	for (unsigned note = PAUSE_TRANSLATING; note <= SWITCH_AFTER + 1; note++)
		pt_encode_maintenance(&machine.cpus[0].encoder, pause_payload(note, 0x80));
	machine_save_and_end(&machine);
	return run_ok("hindtrace dump | grep -o 'MNT.*'");
}

static void dump_explains_only_the_translators_notes(void **state)
{
	assert_same_lines(dump_notes(TRANSLATOR_DESCRIPTION " 1"),
			  "MNT 0x100000000000080 (translating for 128 ticks)\n"
			  "MNT 0x200000000000080 (ring full for 128 ticks)\n"
			  "MNT 0x300000000000080 (off CPU for 128 ticks)\n"
			  "MNT 0x400000000000080 (futex address 0x80)\n"
			  "MNT 0x500000000000080 (futex operation 0x80)\n"
			  "MNT 0x600000000000080 (stack pointer loaded from 0x80)\n"
			  "MNT 0x700000000000080 (stack pointer was 0x80)\n"
			  "MNT 0x800000000000080 (stack pointer is 0x80)\n"
			  "MNT 0x900000000000080 (unknown note)\n");
	assert_contains(dump_notes("Intel(R) Xeon(R)"), "MNT 0x100000000000080\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_time_is_lost_or_counted_twice),
		cmocka_unit_test(stamps_at_calls_give_each_function_its_own_time),
		cmocka_unit_test(the_slowest_call_waited_and_was_not_being_translated),
		cmocka_unit_test(only_a_translated_recording_has_the_columns),
		cmocka_unit_test(exports_agree),
		cmocka_unit_test(the_library_gives_the_pauses_within_each_call),
		cmocka_unit_test(script_has_the_times_that_perf_has),
		cmocka_unit_test(a_pause_counts_only_if_both_its_ends_are_seen),
		cmocka_unit_test(a_note_is_cut_to_the_length_of_its_pause),
		cmocka_unit_test(dump_explains_only_the_translators_notes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
