/* Recordings on threads of their own. ./dev test also runs this under ThreadSanitizer. */
#include <pthread.h>

#include "base/table.h"
#include "support/cursors.h"
#include "support/spe.h"

/* cmocka is not for several threads, so each only keeps its results. */
struct job {
	const char *path, *output;
	uint64_t digest;
	int status;
	struct hind_error err;
};

static int digest_items(struct job *job, struct hind_recording *recording, enum hind_kind kind)
{
	struct hind_cursor_options options = { .size = sizeof(options),
					       .itrace = kind == HIND_SAMPLES ? "i100ig" : NULL };
	AUTO_CURSOR *cursor = NULL;
	int status = hind_cursor_open(recording, kind, &options, &job->err, &cursor);
	if (status < 0)
		return status == HIND_ERR_UNSUPPORTED ? 0 : status;

	/* Every kind of item fits in a sample, and starts with its time. */
	struct hind_sample batch[64];
	ptrdiff_t count;
	while ((count = hind_cursor_read(cursor, batch, 64, sizeof(*batch), &job->err)) > 0) {
		for (ptrdiff_t i = 0; i < count; i++)
			job->digest = hash_pair(job->digest, batch[i].time);
		struct hind_location place;
		int found = kind == HIND_SAMPLES
				    ? hind_resolve(recording, batch->tid, batch->time, batch->ip,
						   &place, 1, sizeof(place), &job->err)
				    : 0;
		TRY(found);
		job->digest += found ? place.dso_offset : 0;
	}
	return (int)count;
}

static int use_everything(struct job *job)
{
	struct hind_options options = { .size = sizeof(options), .jobs = 3 };
	AUTO_OPENED *recording = NULL;

	TRY(hind_open(job->path, &options, &job->err, &recording));
	for (enum hind_kind kind = HIND_BRANCHES; kind <= HIND_GAPS; kind++)
		TRY(digest_items(job, recording, kind));
	return hind_export(recording, "folded", job->output, NULL, &job->err);
}

static void *run_job(void *job)
{
	((struct job *)job)->status = use_everything(job);
	return NULL;
}

static void expect_same_results_side_by_side(const char *path)
{
	struct job jobs[] = { { .path = path, .output = scratch("first") },
			      { .path = path, .output = scratch("second") } };
	struct job alone = { .path = path, .output = scratch("alone") };
	pthread_t threads[COUNT_OF(jobs)];

	/* These come first, so that they also race for whatever is set up only once. */
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, run_job, &jobs[i]), 0);
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);

	assert_ok(use_everything(&alone), &alone.err);
	assert_int_not_equal(alone.digest, 0);
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		assert_ok(jobs[i].status, &jobs[i].err);
		assert_int_equal(jobs[i].digest, alone.digest);
		assert_same_lines(read_file(jobs[i].output, NULL), read_file(alone.output, NULL));
	}
}

static void two_pt_recordings_on_two_threads(void **state)
{
	write_busy_recording(1, true, 300);
	expect_same_results_side_by_side(scratch("perf.data"));
}

static void two_spe_recordings_on_two_threads(void **state)
{
	expect_same_results_side_by_side(spe_random_recording(1, NEOVERSE_N1, 5000));
}

static void two_recordings_of_tracepoints_on_two_threads(void **state)
{
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	write_sched_switch_format(story.writer);
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story, (struct perf_sample){ .raw = (uint8_t[12]){ 0 }, .raw_size = 12 });
	const char *path = story_end(&story);
	for (int round = 0; round < 100; round++)
		expect_same_results_side_by_side(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_pt_recordings_on_two_threads),
		cmocka_unit_test(two_spe_recordings_on_two_threads),
		cmocka_unit_test(two_recordings_of_tracepoints_on_two_threads),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
