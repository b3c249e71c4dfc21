#include "stacks/profile.h"

#include <pthread.h>

#include "decode/feed.h"
#include "profile/perf/profile.h"
#include "stacks/stitch.h"

/* Every worker meets the same functions in the end, so each keeps only its share of these. */
enum { LATENCY_BUDGET = 48 << 20, MOVES_BUDGET = 128 << 20 };

/* A reader's place in the episodes of one CPU or thread. */
struct lane {
	const struct chunk *chunk, *end; /* those still to be taken */
	struct decoded_trail *decoded;
	size_t next_episode;
	uint64_t order; /* of its next episode */
	struct episode_source source;
};

struct profile_pass {
	const struct recording *recording;
	struct profile *profile;
	struct feed *feed;
	struct digest_worker *workers;
	struct latencies pooled; /* what workers had no room for */
	pthread_mutex_t pool_lock;
	struct stitcher stitcher;
	bool stitched; /* to the end, so that the stitcher is freed */
	struct lane *lanes;
	struct lane **heap; /* the lanes that have more, earliest first */
	size_t waiting;
};

static void keep_within_budget(struct profile_pass *pass, struct digest_worker *worker)
{
	unsigned jobs = pass->recording->jobs;

	if (worker->latencies.room * sizeof(struct latency_bucket) > LATENCY_BUDGET / jobs) {
		pthread_mutex_lock(&pass->pool_lock);
		latencies_absorb(&pass->pooled, &worker->latencies);
		pthread_mutex_unlock(&pass->pool_lock);
	}
	if (move_cache_size(&worker->moves) > MOVES_BUDGET / jobs)
		move_cache_forget(&worker->moves);
}

static int summarize_decoded(void *context, unsigned worker, struct decoded_trail *decoded,
			     struct hind_error *err)
{
	struct profile_pass *pass = context;

	if (!decoded->digest && !(decoded->digest = calloc(1, sizeof(struct digest))))
		return fail_memory(err);
	TRY(digest_trail(&pass->workers[worker], &decoded->trail, decoded->chunk, err,
			 decoded->digest));
	keep_within_budget(pass, &pass->workers[worker]);
	return 0;
}

static bool comes_before(const struct lane *a, const struct lane *b)
{
	return a->order != b->order ? a->order < b->order : a < b;
}

static void sift_down(struct profile_pass *pass, size_t hole)
{
	struct lane **heap = pass->heap, *lane = heap[hole];

	for (size_t child; (child = 2 * hole + 1) < pass->waiting; hole = child) {
		child += child + 1 < pass->waiting && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], lane))
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = lane;
}

/* Stitches the lane's next episode. 1 if it has more. */
static int advance(struct profile_pass *pass, struct lane *lane, struct hind_error *err)
{
	if (!lane->decoded) {
		TRY(feed_take(pass->feed, lane->chunk, err, &lane->decoded));
		lane->chunk += lane->decoded->ends_chunk;
		lane->next_episode = 0;
	}

	const struct digest *digest = lane->decoded->digest;
	stitch_episode(&pass->stitcher, digest, &digest->episodes.items[lane->next_episode++],
		       &lane->source);
	TRY(pass->stitcher.status);
	if (lane->next_episode < digest->episodes.count) {
		lane->order = digest->episodes.items[lane->next_episode].order;
		return 1;
	}

	decoded_release(lane->decoded);
	lane->decoded = NULL;
	if (lane->chunk == lane->end || !feed_includes(pass->feed, lane->chunk))
		return 0;
	lane->order = max_u64(lane->order, lane->chunk->time);
	return 1;
}

static void start_lanes(struct profile_pass *pass)
{
	vec_for_each(chunk, &pass->recording->chunks) {
		struct lane *lane = &pass->lanes[chunk->stream->queue];
		if (!lane->chunk && feed_includes(pass->feed, chunk)) {
			*lane = (struct lane){ .chunk = chunk,
					       .order = chunk->time,
					       .source = { .cpu = chunk->part.cpu } };
			pass->heap[pass->waiting++] = lane;
		}
		lane->end = chunk + 1;
	}
	for (size_t i = pass->waiting / 2; i--;)
		sift_down(pass, i);
}

static int start_pass(struct profile_pass *pass, const struct profile_options *options,
		      struct hind_error *err)
{
	static const struct filter everything;
	const struct filter *filter = options->filter ? options->filter : &everything;
	const struct recording *recording = pass->recording;
	struct profile *profile = pass->profile;

	pass->workers = calloc(recording->jobs, sizeof(*pass->workers));
	pass->lanes = calloc(recording->streams.queue_count + 1, sizeof(*pass->lanes));
	pass->heap = calloc(recording->streams.queue_count + 1, sizeof(*pass->heap));
	if (!pass->workers || !pass->lanes || !pass->heap || !call_tree_add_root(&profile->tree))
		return fail_memory(err);
	for (unsigned i = 0; i < recording->jobs; i++)
		pass->workers[i] = (struct digest_worker){
			.recording = recording,
			.filter = filter,
			.sink = pass->stitcher.sink,
			.moves = { .functions = profile->functions,
				   .kernel_start = system_kernel_start(recording->system),
				   .inlined = options->inlined }
		};

	/* A stack depends on all that came before it, so the filter leaves out only the end. */
	struct range from_start = { .first = options->start,
				    .last = filter->times.ranges.count
						    ? vec_last(&filter->times.ranges)->last
						    : END_OF_TIME };
	struct feed_options feeding = {
		.wants = { .visits = true, .precise_time = true, .stacks = true },
		.digester = { .digest = summarize_decoded,
			      .free_digest = digest_destroy,
			      .context = pass,
			      .replaces_trail = true },
		.filter = &(struct filter){ .times = { .ranges = { .items = &from_start,
								   .count = 1 } } },
		.progress = options->progress,
	};
	TRY(feed_open(recording, &feeding, err, &pass->feed));
	start_lanes(pass);
	return 0;
}

static void clear_results(struct profile *profile)
{
	call_tree_free(&profile->tree);
	latencies_free(&profile->latencies);
	tally_free(&profile->tally);
}

int profile_pass_open(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		      struct profile_pass **out)
{
	struct profile_pass *pass = calloc(1, sizeof(*pass));
	if (!pass)
		return fail_memory(err);
	pthread_mutex_init(&pass->pool_lock, NULL);
	pass->recording = recording;
	pass->profile = profile;
	pass->stitcher = (struct stitcher){ .recording = recording,
					    .sink = sink,
					    .tree = &profile->tree,
					    .latencies = &profile->latencies,
					    .hints = profile->hints };
	clear_results(profile);
	profile->times_pauses = pt_setup_times_pauses(&recording->pt);

	int status = start_pass(pass, options, err);
	if (status < 0)
		profile_pass_close(pass);
	else
		*out = pass;
	return status;
}

static int finish_pass(struct profile_pass *pass, struct hind_error *err)
{
	struct profile *profile = pass->profile;

	TRY(feed_tally(pass->feed, err, &profile->tally));
	feed_close(pass->feed);
	pass->feed = NULL;

	pass->stitched = true;
	stitch_finish(&pass->stitcher);
	TRY(pass->stitcher.status);
	latencies_absorb(&profile->latencies, &pass->pooled);
	for (unsigned i = 0; i < pass->recording->jobs; i++)
		latencies_absorb(&profile->latencies, &pass->workers[i].latencies);
	latencies_finish(&profile->latencies);
	if (profile->latencies.failed || profile->hints->failed)
		return fail_memory(err);
	hints_rewind(profile->hints);
	return function_set_check(profile->functions, err);
}

int profile_pass_step(struct profile_pass *pass, struct hind_error *err)
{
	pass->stitcher.err = err;
	if (!pass->waiting)
		return finish_pass(pass, err);

	int more = advance(pass, pass->heap[0], err);
	TRY(more);
	if (!more)
		pass->heap[0] = pass->heap[--pass->waiting];
	sift_down(pass, 0);
	return 1;
}

uint64_t profile_pass_time(const struct profile_pass *pass)
{
	const struct pt_setup *setup = &pass->recording->pt;
	return pass->waiting && !setup->timeless ? pt_setup_time(setup, pass->heap[0]->order) : 0;
}

void profile_pass_close(struct profile_pass *pass)
{
	if (!pass)
		return;
	feed_close(pass->feed);
	if (!pass->stitched) {
		/* So that the open frames are not given out. */
		pass->stitcher.status = HIND_ERR_CANCELLED;
		stitch_finish(&pass->stitcher);
	}
	for (unsigned i = 0; pass->workers && i < pass->recording->jobs; i++)
		digest_worker_free(&pass->workers[i]);
	latencies_free(&pass->pooled);
	pthread_mutex_destroy(&pass->pool_lock);
	free(pass->workers);
	free(pass->lanes);
	free(pass->heap);
	free(pass);
}

static int run_pass(const struct recording *recording, const struct profile_options *options,
		    const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	if (options->rules == STACKS_PERF) {
		clear_results(profile);
		return perf_profile_fill(recording, options, sink, err, profile);
	}

	struct profile_pass *pass;
	int status;
	TRY(profile_pass_open(recording, options, sink, profile, err, &pass));
	do
		status = profile_pass_step(pass, err);
	while (status > 0);
	profile_pass_close(pass);
	return status;
}

int profile_build(const struct recording *recording, const struct profile_options *options,
		  struct hind_error *err, struct profile *out)
{
	out->functions = function_set_create();
	out->hints = calloc(1, sizeof(*out->hints));
	if (!out->functions || !out->hints)
		return fail_memory(err);

	TRY(run_pass(recording, options, NULL, err, out));
	if (out->hints->needed)
		return run_pass(recording, options, NULL, err, out);
	/* So that a replay decides as this pass did. */
	hints_forget(out->hints);
	return 0;
}

int profile_replay(const struct recording *recording, const struct profile_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	return run_pass(recording, options, sink, err, profile);
}

void profile_free(struct profile *profile)
{
	free(profile->event);
	function_set_destroy(profile->functions);
	call_tree_free(&profile->tree);
	latencies_free(&profile->latencies);
	tally_free(&profile->tally);
	hints_destroy(profile->hints);
	*profile = (struct profile){ 0 };
}
