/* Filters that cannot be met, options of other sizes, and a first pass that is cancelled. */
#include "support/cursors.h"
#include "support/long_traces.h"
#include "support/story.h"

static int status_of(struct hind_recording *recording, enum hind_kind kind,
		     struct hind_cursor_options options)
{
	AUTO_CURSOR *cursor = NULL;

	options.size = sizeof(options);
	return hind_cursor_open(recording, kind, &options, NULL, &cursor);
}

#define STATUS(kind, ...) status_of(recording, kind, (struct hind_cursor_options){ __VA_ARGS__ })

static void options_that_make_no_sense_are_refused(void **state)
{
	write_busy_recording(1, true, 50);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	AUTO_CURSOR *threads =
		open_cursor(recording, HIND_THREADS, (struct hind_cursor_options){ 0 });
	struct hind_totals totals;

	assert_int_equal(STATUS(HIND_CALLS, .start_time = 2, .end_time = 1), HIND_ERR_ARGUMENT);
	assert_int_equal(STATUS(HIND_CALLS, .tid_count = 1), HIND_ERR_ARGUMENT);
	assert_int_equal(STATUS(HIND_GAPS, .cpus = (int32_t[]){ 0, -1 }, .cpu_count = 2),
			 HIND_ERR_ARGUMENT);
	assert_int_equal(STATUS(HIND_FUNCTIONS, .max_paths = 1), HIND_ERR_ARGUMENT);
	assert_int_equal(STATUS(HIND_THREADS, .end_time = 1), HIND_ERR_ARGUMENT);
	assert_int_equal(hind_cursor_seek(threads, 1, NULL), HIND_ERR_ARGUMENT);
	assert_int_equal(hind_get_totals(recording, NULL, &totals, sizeof(totals) - 8, NULL),
			 HIND_ERR_ARGUMENT);
}

static void a_filter_on_what_was_not_recorded_is_refused(void **state)
{
	static const int32_t first[] = { 0 };
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type &= ~(uint64_t)(SAMPLE_TIME | SAMPLE_CPU);
	story_begin(&story, &event);
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story, (struct perf_sample){ .ip = 1 });
	AUTO_OPENED *recording = open_recording(story_end(&story), NULL);
	assert_int_equal(STATUS(HIND_SAMPLES, .start_time = 5), HIND_ERR_UNSUPPORTED);
	assert_int_equal(STATUS(HIND_PATHS, .cpus = first, .cpu_count = 1), HIND_ERR_UNSUPPORTED);
	assert_int_equal(STATUS(HIND_PATHS, .tids = first, .tid_count = 1), 0);

	record_subject();
	hind_close(recording);
	recording = NULL;
	recording = open_recording(scratch("subject.data"), NULL);
	assert_int_equal(STATUS(HIND_CALLS, .cpus = first, .cpu_count = 1), HIND_ERR_UNSUPPORTED);
}

static void nothing_is_left_after_a_seek_past_the_end_time(void **state)
{
	write_busy_recording(1, true, 300);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	struct hind_totals whole;
	struct hind_sample item; /* every kind of item fits in one */

	assert_int_equal(hind_get_totals(recording, NULL, &whole, sizeof(whole), NULL), 0);
	struct hind_cursor_options half = { .end_time = (whole.first_time + whole.last_time) / 2 };
	static const enum hind_kind kinds[] = { HIND_BRANCHES, HIND_CALLS, HIND_FUNCTIONS };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		AUTO_CURSOR *cursor = open_cursor(recording, kinds[i], half);
		assert_int_equal(hind_cursor_seek(cursor, half.end_time + 1, NULL), 0);
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 0);
		assert_int_equal(hind_cursor_seek(cursor, 0, NULL), 0);
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 1);
	}
}

static void options_from_before_the_filters_still_work(void **state)
{
	write_busy_recording(1, true, 100);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	AUTO_TEXT struct text expected = read_all(recording, HIND_CALLS, sizeof(struct hind_call));
	struct hind_cursor_options old;
	AUTO_CURSOR *cursor = NULL;

	/* What follows an old caller's structure is not ours to read. */
	memset(&old, 0xff, sizeof(old));
	old.size = offsetof(struct hind_cursor_options, tids);
	old.itrace = old.function = NULL;
	assert_int_equal(hind_cursor_open(recording, HIND_CALLS, &old, NULL, &cursor), 0);
	AUTO_TEXT struct text calls = read_to_end(cursor, sizeof(struct hind_call), 100);
	assert_true(calls.size && calls.size == expected.size);
	assert_memory_equal(calls.bytes, expected.bytes, calls.size);
}

static void totals_of_a_later_version_end_in_zeros(void **state)
{
	write_busy_recording(1, true, 50);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	struct {
		struct hind_totals known;
		uint64_t more;
	} later = { .more = 1 };

	assert_int_equal(hind_get_totals(recording, NULL, &later.known, sizeof(later), NULL), 0);
	assert_true(later.known.calls > 0);
	assert_int_equal(later.more, 0);
}

struct countdown {
	uint64_t calls, cancels_at;
};

static int count_down(void *context, uint64_t done, uint64_t total)
{
	struct countdown *countdown = context;
	return ++countdown->calls == countdown->cancels_at;
}

static uint64_t digest_of_calls(struct hind_cursor *cursor)
{
	AUTO_TEXT struct text calls = read_to_end(cursor, sizeof(struct hind_call), 100);
	uint64_t digest = 0;

	for_each_item(struct hind_call, call, calls)
		digest = 31 * digest + call->id + call->parent_id + call->duration + call->flags;
	assert_true(calls.size > 0);
	return digest;
}

static void a_cancelled_first_pass_is_made_again(void **state)
{
	write_long_ptgen("--cpus 2 --slice 200 --ovf 60000");
	struct countdown countdown = { 0 };
	struct hind_options options = { .size = sizeof(options),
					.progress = count_down,
					.context = &countdown };
	AUTO_OPENED *undisturbed = open_recording(scratch("perf.data"), &options);
	struct hind_totals expected, totals = { 0 };
	struct hind_call call;

	assert_int_equal(hind_get_totals(undisturbed, NULL, &expected, sizeof(expected), NULL), 0);
	uint64_t reports = countdown.calls;
	struct hind_cursor_options late = {
		.start_time = (expected.first_time + expected.last_time) / 2
	};
	AUTO_CURSOR *reference = open_cursor(undisturbed, HIND_CALLS, late);
	uint64_t digest = digest_of_calls(reference);

	/* In the first pass, in the one with hints, and at the very end. */
	const uint64_t places[] = { 1, reports / 4, reports * 3 / 4, reports };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
		AUTO_CURSOR *cursor = open_cursor(recording, HIND_CALLS, late);
		countdown = (struct countdown){ .cancels_at = places[i] };
		assert_int_equal(hind_get_totals(recording, NULL, &totals, sizeof(totals), NULL),
				 HIND_ERR_CANCELLED);
		countdown.calls = 0;
		for (int read = 0; read < 2; read++)
			assert_int_equal(hind_cursor_read(cursor, &call, 1, sizeof(call), NULL),
					 HIND_ERR_CANCELLED);

		assert_int_equal(hind_cursor_seek(cursor, late.start_time, NULL), 0);
		assert_int_equal(digest_of_calls(cursor), digest);
		assert_int_equal(hind_get_totals(recording, NULL, &totals, sizeof(totals), NULL),
				 0);
		assert_memory_equal(&totals, &expected, sizeof(totals));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_that_make_no_sense_are_refused),
		cmocka_unit_test(a_filter_on_what_was_not_recorded_is_refused),
		cmocka_unit_test(nothing_is_left_after_a_seek_past_the_end_time),
		cmocka_unit_test(options_from_before_the_filters_still_work),
		cmocka_unit_test(totals_of_a_later_version_end_in_zeros),
		cmocka_unit_test(a_cancelled_first_pass_is_made_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
