#include "base/table.h"
#include "support/cursors.h"
#include "support/ptgen.h"

static size_t count_of(struct text calls)
{
	return calls.size / sizeof(struct hind_call);
}

/* Fails unless they are in order of return, and each comes once and before its caller. */
static void expect_order(struct text calls)
{
	AUTO(table_free) struct table seen = { 0 };
	uint64_t end = 0;

	for_each_item(struct hind_call, call, calls) {
		assert_true(call->time + call->duration >= end);
		end = call->time + call->duration;
		assert_int_equal(table_number(&seen, call->parent_id, 0), 0);
		assert_int_equal(table_number(&seen, call->id, 0), 0);
		assert_int_not_equal(table_intern(&seen, call->id, 0), 0);
	}
}

static void expect_rows_of_the_calls_table(const char *name)
{
	AUTO_OPENED *recording = open_recording(scratch(name), NULL);
	AUTO_TEXT struct text calls = read_all(recording, HIND_CALLS, sizeof(struct hind_call));

	expect_order(calls);
	assert_true(count_of(calls) > 100);
	assert_string_equal(
		run_ok("hindtrace export -i %s --format csv --table calls | wc -l", name),
		format("%zu\n", count_of(calls) + 1));
}

static void calls_of_all_threads_come_in_order_of_return(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		write_busy_recording(seed, seed % 2, 300);
		expect_rows_of_the_calls_table("perf.data");
	}
}

static void the_same_holds_with_gaps_and_without_times(void **state)
{
	ptgen_sample("--ovf 20000 --irq 5000 --cpus 3 --slice 20");
	expect_rows_of_the_calls_table("sample.data");
	ptgen_sample("--timeless");
	expect_rows_of_the_calls_table("sample.data");
}

static void a_function_has_its_calls_and_their_costs(void **state)
{
	record_subject();
	AUTO_OPENED *recording = open_recording(scratch("subject.data"), NULL);
	AUTO_CURSOR *cursor = open_cursor(recording, HIND_CALLS,
					  (struct hind_cursor_options){ .function = "work" });
	AUTO_TEXT struct text calls = read_to_end(cursor, sizeof(struct hind_call), 3);
	const struct hind_call *first = (const struct hind_call *)calls.bytes;
	uint64_t rounds[2] = { 0 };

	assert_int_equal(count_of(calls), 10);
	for_each_item(struct hind_call, call, calls) {
		uint64_t expected = rounds[call->tid == call->pid] += 1000;
		assert_ptr_equal(call->function, first->function);
		assert_string_equal(call->function, "work");
		assert_string_equal(call->dso, "subject");
		assert_int_equal(call->flags, 0);
		assert_in_range(call->branches, expected - 1, expected + 3);
		assert_in_range(call->instructions, 3 * expected, 10 * expected);
		assert_true(call->duration > 0);
	}
}

static bool is_same_call(const struct hind_call *a, const struct hind_call *b)
{
	return a->time == b->time && a->duration == b->duration && a->tid == b->tid &&
	       a->function == b->function && a->instructions == b->instructions;
}

static void calls_that_start_after_a_seek_are_the_same(void **state)
{
	ptgen_sample("--psb 1024 --cpus 2");
	AUTO_OPENED *recording = open_recording(scratch("sample.data"), NULL);
	AUTO_CURSOR *cursor = open_cursor(recording, HIND_CALLS, (struct hind_cursor_options){ 0 });
	AUTO_TEXT struct text all = read_to_end(cursor, sizeof(struct hind_call), 100);
	const struct hind_call *whole = (const struct hind_call *)all.bytes;
	uint64_t time = whole[count_of(all) * 3 / 4].time;

	assert_int_equal(hind_cursor_seek(cursor, time, NULL), 0);
	AUTO_TEXT struct text rest = read_to_end(cursor, sizeof(struct hind_call), 100);
	expect_order(rest);

	size_t at = 0, matched = 0, expected = 0;
	for_each_item(struct hind_call, call, rest) {
		assert_true(call->time + call->duration >= time);
		if (call->time < time || call->flags)
			continue;
		while (at < count_of(all) && !is_same_call(&whole[at], call))
			at++;
		assert_true(at++ < count_of(all));
		matched++;
	}
	for_each_item(struct hind_call, call, all)
		expected += call->time >= time && !call->flags;
	assert_true(matched > 100);
	assert_int_equal(matched, expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_of_all_threads_come_in_order_of_return),
		cmocka_unit_test(the_same_holds_with_gaps_and_without_times),
		cmocka_unit_test(a_function_has_its_calls_and_their_costs),
		cmocka_unit_test(calls_that_start_after_a_seek_are_the_same),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
