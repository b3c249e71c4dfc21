/* What a forked child may do with its parent's recording. */
#include <pthread.h>
#include <sys/wait.h>

#include "support/cursors.h"

static void expect_success_of(pid_t child)
{
	int status;

	assert_true(child > 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void a_child_closes_a_recording_that_is_being_read(void **state)
{
	/* A sanitizer's allocator may be locked in the child. */
	need_plain_build();
	write_busy_recording(1, true, 300);
	struct hind_options options = { .size = sizeof(options), .jobs = 3 };

	for (enum hind_kind kind = HIND_BRANCHES; kind <= HIND_CALLS; kind++) {
		AUTO_OPENED *recording = open_recording(scratch("perf.data"), &options);
		AUTO_CURSOR *cursor =
			open_cursor(recording, kind, (struct hind_cursor_options){ 0 });
		/* Every kind of item fits in a sample. */
		struct hind_sample item;
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 1);

		pid_t child = fork();
		if (!child) {
			alarm(300);
			hind_cursor_close(cursor);
			hind_close(recording);
			_exit(0);
		}
		expect_success_of(child);
		assert_int_equal(hind_cursor_read(cursor, &item, 1, sizeof(item), NULL), 1);
	}
}

struct held_survey {
	struct hind_recording *recording;
	pthread_barrier_t barrier;
	bool was_held;
	int status;
};

/* Stops the first time, until the fork is over. */
static int hold_once(void *context, uint64_t done, uint64_t total)
{
	struct held_survey *held = context;

	for (int i = 0; i < 2 && !held->was_held; i++)
		pthread_barrier_wait(&held->barrier);
	held->was_held = true;
	return 0;
}

static void *get_totals(void *context)
{
	struct held_survey *held = context;
	struct hind_totals totals;

	held->status = hind_get_totals(held->recording, NULL, &totals, sizeof(totals), NULL);
	return NULL;
}

static void a_child_closes_a_recording_that_another_thread_surveys(void **state)
{
	need_plain_build();
	write_busy_recording(1, true, 1000);
	struct held_survey held = { 0 };
	struct hind_options options = {
		.size = sizeof(options), .jobs = 3, .progress = hold_once, .context = &held
	};
	AUTO_OPENED *recording = held.recording = open_recording(scratch("perf.data"), &options);
	pthread_t thread;

	pthread_barrier_init(&held.barrier, NULL, 2);
	assert_int_equal(pthread_create(&thread, NULL, get_totals, &held), 0);
	pthread_barrier_wait(&held.barrier);
	pid_t child = fork();
	if (!child) {
		alarm(300);
		hind_close(recording);
		_exit(0);
	}
	pthread_barrier_wait(&held.barrier);
	assert_int_equal(pthread_join(thread, NULL), 0);
	pthread_barrier_destroy(&held.barrier);
	assert_int_equal(held.status, 0);
	expect_success_of(child);
}

static void a_child_uses_the_survey_of_an_idle_recording(void **state)
{
	need_plain_build();
	write_busy_recording(1, true, 300);
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	struct hind_cursor_options window = { .size = sizeof(window) };
	struct hind_totals ours, theirs;

	assert_int_equal(hind_get_totals(recording, NULL, &ours, sizeof(ours), NULL), 0);
	window.start_time = (ours.first_time + ours.last_time) / 2;
	assert_int_equal(hind_get_totals(recording, &window, &ours, sizeof(ours), NULL), 0);
	assert_true(ours.calls > 0);
	pid_t child = fork();
	if (!child) {
		alarm(300);
		_exit(hind_get_totals(recording, &window, &theirs, sizeof(theirs), NULL) ||
		      memcmp(&ours, &theirs, sizeof(ours)) != 0);
	}
	expect_success_of(child);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_closes_a_recording_that_is_being_read),
		cmocka_unit_test(a_child_closes_a_recording_that_another_thread_surveys),
		cmocka_unit_test(a_child_uses_the_survey_of_an_idle_recording),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
