/* A timeline must account for every call, whatever an overview had the room to keep. */
#include "api/survey.h"
#include "support/cursors.h"
#include "support/long_traces.h"

struct call_counts {
	uint64_t all, long_ones, id_sum; /* the last is of the long ones */
};

static struct call_counts count_calls(const struct text *calls, uint64_t resolution)
{
	const struct hind_call *items = (const struct hind_call *)calls->bytes;
	struct call_counts counts = { .all = calls->size / sizeof(*items) };

	for (size_t i = 0; i < counts.all; i++) {
		counts.long_ones += items[i].duration >= resolution;
		counts.id_sum += items[i].duration >= resolution ? items[i].id : 0;
	}
	return counts;
}

static void expect_counts(const struct hind_box *boxes, size_t count, struct call_counts expected)
{
	struct call_counts counts = { 0 };

	for (const struct hind_box *box = boxes; box < boxes + count; box++) {
		bool is_call = box->type == HIND_BOX_CALL;
		counts.all += is_call || box->type == HIND_BOX_SHORT_CALLS ? box->count : 0;
		counts.long_ones += is_call;
		counts.id_sum += box->id;
	}
	assert_int_equal(counts.all, expected.all);
	assert_int_equal(counts.long_ones, expected.long_ones);
	assert_int_equal(counts.id_sum, expected.id_sum);
}

static void every_call_is_drawn_or_counted(void **state)
{
	enum { MOST_BOXES = 300 };
	struct hind_options options = { .size = sizeof(options), .flags = HIND_OPEN_TIMELINE };
	struct hind_error err;

	write_long_ptgen("--cpus 2 --slice 200");
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
	AUTO_TEXT struct text calls = read_all(recording, HIND_CALLS, sizeof(struct hind_call));
	for (uint64_t resolution = 1; resolution < 1 << 22; resolution *= 8) {
		/* It is rounded down. */
		AUTO_CURSOR *cursor = open_cursor(
			recording, HIND_TIMELINE,
			(struct hind_cursor_options){ .resolution = 2 * resolution - 1 });
		AUTO_TEXT struct text boxes = read_to_end(cursor, sizeof(struct hind_box), 100);
		expect_counts((const struct hind_box *)boxes.bytes,
			      boxes.size / sizeof(struct hind_box),
			      count_calls(&calls, resolution));
	}

	struct overview *small;
	AUTO(profile_free) struct profile profile = { 0 };
	box_list boxes = { 0 };
	assert_ok(overview_create(recording->recording,
				  (struct overview_options){ .most_boxes = MOST_BOXES }, &err,
				  &small),
		  &err);
	struct call_sink sink = overview_sink(small, NULL);
	assert_ok(profile_build(recording->recording, &(struct profile_options){ 0 }, &sink, &err,
				&profile),
		  &err);
	struct time_window whole = { .to = END_OF_TIME, .resolution = overview_shortest(small) };
	assert_ok(overview_list(small, &whole, &err, &boxes), &err);
	assert_in_range(boxes.count, MOST_BOXES / 8, MOST_BOXES + overview_track_count(small));
	assert_true(calls.size / sizeof(struct hind_call) > 2 * boxes.count);
	expect_counts(boxes.items, boxes.count, count_calls(&calls, whole.resolution));
	vec_free(&boxes);
	overview_destroy(small);
}

static void a_timeline_must_be_asked_for_at_the_opening(void **state)
{
	struct hind_cursor_options options = { .size = sizeof(options), .resolution = 8 };
	struct hind_cursor *cursor;
	struct hind_error err;

	write_long_walk(1, false);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	assert_int_equal(hind_cursor_open(recording, HIND_TIMELINE, NULL, &err, &cursor),
			 HIND_ERR_ARGUMENT);
	assert_contains(err.message, "HIND_OPEN_TIMELINE");
	assert_int_equal(hind_cursor_open(recording, HIND_CALLS, &options, &err, &cursor),
			 HIND_ERR_ARGUMENT);
	assert_contains(err.message, "resolution");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_is_drawn_or_counted),
		cmocka_unit_test(a_timeline_must_be_asked_for_at_the_opening),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
