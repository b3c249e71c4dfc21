/* Recordings on threads of their own, and one that threads share. ./dev test --all also runs this
 * under ThreadSanitizer. */
#include <pthread.h>

#include "base/table.h"
#include "support/cursors.h"
#include "support/long_traces.h"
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

/* What one of the threads that share a recording does, starting at another step than the others. */
enum { EXPORT_STEP, TOTALS_STEP = HIND_PATHS + 1, STEPS };

struct sharer {
	struct hind_recording *recording;
	const char *output;
	uint64_t start_time;
	uint64_t digests[STEPS];
	unsigned first_step;
	int status;
	struct hind_error err;
};

/* Every kind of item fits in the first. */
union any_item {
	struct hind_sample sample;
	struct hind_branch branch;
	struct hind_call call;
	struct hind_thread thread;
	struct hind_function function;
	struct hind_path path;
};

static uint64_t hash_name(const char *name)
{
	return name ? hash_bytes(name, strlen(name)) : 0;
}

static uint64_t digest_of(const union any_item *item, enum hind_kind kind)
{
	switch (kind) {
	case HIND_CALLS:
		return hash_name(item->call.function) + item->call.id + item->call.duration;
	case HIND_THREADS:
		return hash_name(item->thread.name) + item->thread.instructions;
	case HIND_FUNCTIONS:
		return hash_name(item->function.function) + item->function.key +
		       item->function.source_key + item->function.total.time +
		       item->function.p99_time + item->function.self.samples;
	case HIND_PATHS:
		return hash_name(item->path.function) + item->path.parent_id +
		       item->path.total.instructions + item->path.total.samples;
	default:
		return item->sample.time;
	}
}

static int resolve_into(struct sharer *sharer, int32_t tid, uint64_t time, uint64_t ip,
			uint64_t *digest)
{
	struct hind_location place = { 0 };

	TRY(hind_resolve(sharer->recording, tid, time, ip, &place, 1, sizeof(place), &sharer->err));
	*digest += hash_name(place.function) + place.line +
		   hash_name(hind_thread_name(sharer->recording, tid, time));
	return 0;
}

static int read_shared(struct sharer *sharer, enum hind_kind kind, uint64_t *digest)
{
	enum { BATCH = 64, MOST_BATCHES = 300 };
	struct hind_cursor_options options = {
		.size = sizeof(options),
		.itrace = kind == HIND_SAMPLES ? "i1000ig" : NULL,
		.start_time = kind == HIND_THREADS ? 0 : sharer->start_time,
	};
	AUTO_CURSOR *cursor = NULL;
	int status = hind_cursor_open(sharer->recording, kind, &options, &sharer->err, &cursor);
	if (status < 0)
		return status == HIND_ERR_UNSUPPORTED ? 0 : status;

	union any_item batch[BATCH];
	for (int left = MOST_BATCHES; left; left--) {
		ptrdiff_t count =
			hind_cursor_read(cursor, batch, BATCH, sizeof(*batch), &sharer->err);
		if (count <= 0)
			return (int)count;
		for (ptrdiff_t i = 0; i < count; i++)
			*digest = hash_pair(*digest, digest_of(&batch[i], kind));
		if (kind == HIND_BRANCHES)
			TRY(resolve_into(sharer, batch->branch.tid, batch->branch.time,
					 batch->branch.to_ip, digest));
		if (kind == HIND_SAMPLES)
			TRY(resolve_into(sharer, batch->sample.tid, batch->sample.time,
					 batch->sample.ip, digest));
	}
	return 0;
}

static int take_step(struct sharer *sharer, unsigned step)
{
	struct hind_totals totals;

	if (step == EXPORT_STEP)
		return hind_export(sharer->recording, "folded", sharer->output,
				   (const char *[]){ "inline", NULL }, &sharer->err);
	if (step != TOTALS_STEP)
		return read_shared(sharer, step, &sharer->digests[step]);
	TRY(hind_get_totals(sharer->recording, NULL, &totals, sizeof(totals), &sharer->err));
	sharer->digests[step] = hash_bytes(&totals, sizeof(totals));
	return 0;
}

static void *share(void *context)
{
	struct sharer *sharer = context;

	for (unsigned i = 0; i < STEPS && !sharer->status; i++)
		sharer->status = take_step(sharer, (sharer->first_step + i) % STEPS);
	return NULL;
}

static void expect_same_results_when_shared(const char *path)
{
	static const unsigned first_steps[] = { EXPORT_STEP, HIND_BRANCHES, HIND_CALLS,
						HIND_FUNCTIONS };
	struct hind_options options = { .size = sizeof(options), .jobs = 2 };
	AUTO_OPENED *own = open_recording(path, &options), *shared = open_recording(path, &options);
	struct sharer sharers[COUNT_OF(first_steps)];
	pthread_t threads[COUNT_OF(first_steps)];
	struct hind_totals whole;

	assert_int_equal(hind_get_totals(own, NULL, &whole, sizeof(whole), NULL), 0);
	struct sharer alone = { .recording = own,
				.output = scratch("alone"),
				.start_time = (whole.first_time + whole.last_time) / 2 };
	for (size_t i = 0; i < COUNT_OF(sharers); i++) {
		sharers[i] = (struct sharer){ .recording = shared,
					      .output = scratch(format("shared%zu", i)),
					      .first_step = first_steps[i],
					      .start_time = alone.start_time };
		assert_int_equal(pthread_create(&threads[i], NULL, share, &sharers[i]), 0);
	}
	for (size_t i = 0; i < COUNT_OF(sharers); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);

	share(&alone);
	assert_ok(alone.status, &alone.err);
	assert_int_not_equal(alone.digests[HIND_PATHS], 0);
	for (size_t i = 0; i < COUNT_OF(sharers); i++) {
		assert_ok(sharers[i].status, &sharers[i].err);
		assert_memory_equal(sharers[i].digests, alone.digests, sizeof(alone.digests));
		run_ok("cmp '%s' '%s'", sharers[i].output, alone.output);
	}
}

static void threads_share_a_trace_with_checkpoints_and_hints(void **state)
{
	write_long_ptgen("--cpus 2 --slice 200 --ovf 60000");
	expect_same_results_when_shared(scratch("perf.data"));
}

static void threads_share_a_translated_recording(void **state)
{
	write_long_translated();
	expect_same_results_when_shared(scratch("perf.data"));
}

static void threads_share_an_spe_recording(void **state)
{
	expect_same_results_when_shared(spe_random_recording(1, NEOVERSE_N1, 5000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_pt_recordings_on_two_threads),
		cmocka_unit_test(two_spe_recordings_on_two_threads),
		cmocka_unit_test(two_recordings_of_tracepoints_on_two_threads),
		cmocka_unit_test(threads_share_a_trace_with_checkpoints_and_hints),
		cmocka_unit_test(threads_share_a_translated_recording),
		cmocka_unit_test(threads_share_an_spe_recording),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
