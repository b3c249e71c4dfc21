#include "decode/feed.h"

enum { AHEAD_PER_WORKER = 2, MOST_AHEAD = 48 };

struct chunk_state {
	struct decoded_trail *coming; /* being decoded, or waiting to be taken */
	bool included, requested;
};

struct feed_worker {
	struct tally tally;
	struct trail trail; /* decoded into when only the summary is kept */
};

struct feed {
	struct decoder decoder;
	struct feed_options options;
	struct feed_worker *workers;
	struct chunk_state *states;

	VEC(const struct chunk *) schedule; /* the included chunks, by time */
	size_t next_scheduled;
	unsigned ahead, most_ahead;
	uint64_t bytes_taken, bytes_included;

	VEC(struct decoded_trail *) trails;
	struct decoded_trail *spare;
};

static struct chunk_state *state_of(const struct feed *feed, const struct chunk *chunk)
{
	return &feed->states[chunk - feed->decoder.recording->chunks.items];
}

static bool is_wanted(const struct feed *feed, const struct chunk *chunk)
{
	const struct recording *recording = feed->decoder.recording;
	const struct chunk *end = recording->chunks.items + recording->chunks.count;
	const struct range_set *times = &feed->options.filter->times;
	if (recording->trace.timeless)
		return true;
	/* As in perf, other CPUs take no turns, which would change the order of lines. */
	if (!filter_accepts_cpu(feed->options.filter, chunk->part.cpu))
		return false;
	if (!times->ranges.count)
		return true;

	/* A time that perf guesses can run on into the next chunk. */
	const struct chunk *later = chunk + (end - chunk > 2 ? 2 : 0);
	bool bounded = later != chunk && later->stream->queue == chunk->stream->queue;
	uint64_t first = trace_time(&recording->trace, chunk->time);
	uint64_t last = bounded ? trace_time(&recording->trace, later->time) : END_OF_TIME;

	vec_for_each(range, &times->ranges)
		if (first <= range->last && last >= range->first)
			return true;
	return false;
}

static int by_time(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;
	return a->time != b->time ? compare_u64(a->time, b->time) : (a > b) - (a < b);
}

static int plan(struct feed *feed, const struct recording *recording, struct hind_error *err)
{
	TRY(decoder_init(&feed->decoder, recording, feed->options.wants, err));
	feed->workers = calloc(feed->decoder.worker_count, sizeof(*feed->workers));
	feed->states = calloc(recording->chunks.count + 1, sizeof(*feed->states));
	if (!feed->workers || !feed->states)
		return fail_memory(err);
	feed->most_ahead = min_u64(AHEAD_PER_WORKER * feed->decoder.worker_count, MOST_AHEAD);

	vec_for_each(chunk, &recording->chunks) {
		if (!is_wanted(feed, chunk))
			continue;
		if (!vec_push(&feed->schedule, chunk))
			return fail_memory(err);
		state_of(feed, chunk)->included = true;
		feed->bytes_included += chunk_size(chunk);
	}
	vec_sort(&feed->schedule, by_time);
	return 0;
}

int feed_open(const struct recording *recording, const struct feed_options *options,
	      struct hind_error *err, struct feed **out)
{
	struct feed *feed = calloc(1, sizeof(*feed));
	if (!feed)
		return fail_memory(err);
	feed->options = *options;

	int status = plan(feed, recording, err);
	if (status < 0)
		feed_close(feed);
	else
		*out = feed;
	return status;
}

void feed_close(struct feed *feed)
{
	if (!feed)
		return;
	unsigned workers = feed->workers ? feed->decoder.worker_count : 0;
	decoder_deinit(&feed->decoder);

	vec_for_each(decoded, &feed->trails) {
		if ((*decoded)->summary)
			feed->options.summarizer.free_summary((*decoded)->summary);
		decoder_abandon((*decoded)->flow);
		trail_free(&(*decoded)->trail);
		free(*decoded);
	}
	for (unsigned i = 0; i < workers; i++) {
		tally_free(&feed->workers[i].tally);
		trail_free(&feed->workers[i].trail);
	}
	vec_free(&feed->trails);
	vec_free(&feed->schedule);
	free(feed->workers);
	free(feed->states);
	free(feed);
}

struct thread_pool *feed_pool(const struct feed *feed)
{
	return feed->decoder.pool;
}

bool feed_includes(const struct feed *feed, const struct chunk *chunk)
{
	return state_of(feed, chunk)->included;
}

static int decode_trail(struct decoded_trail *decoded, unsigned worker)
{
	struct feed *feed = decoded->feed;
	const struct summarizer *summarizer = &feed->options.summarizer;

	TRY(decoder_step(&feed->decoder, worker, decoded->chunk, &decoded->flow, &decoded->err,
			 &decoded->trail));
	decoded->ends_chunk = !decoded->flow;
	TRY(tally_add_trail(&feed->workers[worker].tally, &decoded->trail, &decoded->err));
	return summarizer->summarize
		       ? summarizer->summarize(summarizer->context, worker, decoded, &decoded->err)
		       : 0;
}

static void run_decoding(struct task *task, unsigned worker)
{
	struct decoded_trail *decoded = (struct decoded_trail *)task;
	struct trail *own = &decoded->feed->workers[worker].trail;
	bool keeps_only_summary = decoded->feed->options.summarizer.replaces_trail;

	if (keeps_only_summary)
		decoded->trail = *own;
	decoded->status = decode_trail(decoded, worker);
	if (keeps_only_summary) {
		trail_reset(&decoded->trail);
		*own = decoded->trail;
		decoded->trail = (struct trail){ 0 };
	}
}

static struct decoded_trail *new_decoded(struct feed *feed)
{
	struct decoded_trail *decoded = feed->spare;
	if (decoded) {
		feed->spare = decoded->next_spare;
		return decoded;
	}

	decoded = vec_reserve(&feed->trails, 1) ? calloc(1, sizeof(*decoded)) : NULL;
	if (decoded) {
		decoded->task.run = run_decoding;
		decoded->feed = feed;
		feed->trails.items[feed->trails.count++] = decoded;
	}
	return decoded;
}

/* Starts to decode @chunk, or to go on from where @previous stopped. */
static int request(struct feed *feed, const struct chunk *chunk, struct decoded_trail *previous,
		   struct hind_error *err)
{
	struct decoded_trail *decoded = new_decoded(feed);
	if (!decoded)
		return fail_memory(err);

	decoded->chunk = chunk;
	decoded->holders = 1;
	if (previous) {
		decoded->flow = previous->flow;
		previous->flow = NULL;
	}
	state_of(feed, chunk)->coming = decoded;
	state_of(feed, chunk)->requested = true;
	feed->ahead++;
	pool_submit(feed->decoder.pool, &decoded->task);
	return 0;
}

static int request_ahead(struct feed *feed, const struct chunk *taken, struct hind_error *err)
{
	/* Without times, the reader takes one whole queue after another, in an order of its own. */
	bool by_queue = feed->decoder.recording->trace.timeless;
	if (by_queue)
		feed->next_scheduled = taken - feed->decoder.recording->chunks.items;

	for (; feed->next_scheduled < feed->schedule.count && feed->ahead < feed->most_ahead;
	     feed->next_scheduled++) {
		const struct chunk *chunk = feed->schedule.items[feed->next_scheduled];
		if (by_queue && chunk->stream->queue != taken->stream->queue)
			break;
		if (!state_of(feed, chunk)->requested)
			TRY(request(feed, chunk, NULL, err));
	}
	return 0;
}

int feed_take(struct feed *feed, const struct chunk *chunk, struct hind_error *err,
	      struct decoded_trail **out)
{
	struct chunk_state *state = state_of(feed, chunk);

	if (!state->requested)
		TRY(request(feed, chunk, NULL, err));
	feed->ahead--;
	TRY(request_ahead(feed, chunk, err));

	struct decoded_trail *decoded = state->coming;
	pool_wait(feed->decoder.pool, &decoded->task);
	if (decoded->status < 0) {
		if (err)
			*err = decoded->err;
		return decoded->status;
	}
	if (decoded->ends_chunk)
		feed->bytes_taken += chunk_size(chunk);
	else
		TRY(request(feed, chunk, decoded, err));

	*out = decoded;
	return progress_report(feed->options.progress, feed->bytes_taken, feed->bytes_included,
			       err);
}

void decoded_hold(struct decoded_trail *decoded)
{
	decoded->holders++;
}

void decoded_release(struct decoded_trail *decoded)
{
	if (!decoded || --decoded->holders)
		return;
	trail_reset(&decoded->trail);
	decoded->next_spare = decoded->feed->spare;
	decoded->feed->spare = decoded;
}

int feed_tally(struct feed *feed, struct hind_error *err, struct tally *tally)
{
	vec_for_each(decoded, &feed->trails)
		pool_withdraw(feed->decoder.pool, &(*decoded)->task);
	for (unsigned i = 0; i < feed->decoder.worker_count; i++)
		TRY(tally_absorb(tally, &feed->workers[i].tally, err));
	tally_add_recording(tally, feed->decoder.recording);
	return image_set_check(feed->decoder.recording->images, err);
}
