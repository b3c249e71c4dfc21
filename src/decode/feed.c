#include "decode/feed.h"

enum {
	/* How many may wait for the reader. A trail takes a few times the memory of a summary. */
	MOST_TRAILS_AHEAD = 48,
	MOST_SUMMARIES_AHEAD = 264,
	/* A summary takes in further trails until it has this many visits, an event counting for
	 * several. The reader holds one of each queue, so many queues get shorter ones. */
	LONG_SUMMARY = 128 << 10,
	VISITS_IN_ALL_SUMMARIES = 2 << 20,
	VISITS_PER_EVENT = 4,
};

/* Trails that one worker decodes together. */
struct decoding_batch {
	struct task task;
	struct feed *feed;
	struct decoded_trail *trails[MOST_INTERLEAVED];
	size_t count, taken;
	struct decoding_batch *next_spare;
	int status;
	struct hind_error err;
};

struct chunk_state {
	struct decoded_trail *coming; /* being decoded, or waiting to be taken */
	bool included, requested;
};

struct feed_worker {
	struct tally tally;
	struct trail trails[MOST_INTERLEAVED]; /* decoded into when only the summary is kept */
};

struct feed {
	struct decoder decoder;
	struct feed_options options;
	struct feed_worker *workers;
	struct chunk_state *states;

	VEC(const struct chunk *) schedule; /* the included chunks, by time */
	size_t next_scheduled;
	unsigned ahead, most_ahead;
	/* It starts at 1, since the reader may want only the first few trails. */
	unsigned batch_size, largest_batch;
	uint64_t bytes_taken, bytes_included;

	VEC(struct decoded_trail *) trails;
	struct decoded_trail *spare;
	VEC(struct decoding_batch *) batches;
	struct decoding_batch *open_batch, *spare_batch;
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
	if (feed->options.first_chunks && chunk < feed->options.first_chunks[chunk->stream->queue])
		return false;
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
	TRY(decoder_init(&feed->decoder, recording, feed->options.session, feed->options.wants,
			 err));
	feed->workers = calloc(feed->decoder.worker_count, sizeof(*feed->workers));
	feed->states = calloc(recording->chunks.count + 1, sizeof(*feed->states));
	if (!feed->workers || !feed->states)
		return fail_memory(err);
	unsigned workers = feed->decoder.worker_count;
	feed->most_ahead =
		feed->options.summarizer.replaces_trail ? MOST_SUMMARIES_AHEAD : MOST_TRAILS_AHEAD;
	feed->largest_batch =
		min_u64(max_u64(feed->most_ahead / (workers + 1), 1), MOST_INTERLEAVED);
	feed->batch_size = 1;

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
		for (size_t t = 0; t < MOST_INTERLEAVED; t++)
			trail_free(&feed->workers[i].trails[t]);
	}
	vec_for_each(batch, &feed->batches)
		free(*batch);
	vec_free(&feed->batches);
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

/* Decodes the next trail of each of @count. */
static int decode_trails(struct feed *feed, unsigned worker, struct decoded_trail *const *trails,
			 size_t count, struct hind_error *err)
{
	const struct summarizer *summarizer = &feed->options.summarizer;
	struct chunk_decoding decodings[MOST_INTERLEAVED];

	for (size_t i = 0; i < count; i++)
		decodings[i] = (struct chunk_decoding){ .chunk = trails[i]->chunk,
							.flow = trails[i]->flow,
							.trail = &trails[i]->trail };
	int status = decoder_step(&feed->decoder, worker, decodings, count, err);
	for (size_t i = 0; i < count; i++) {
		trails[i]->flow = decodings[i].flow;
		trails[i]->ends_chunk = !decodings[i].flow;
	}
	TRY(status);

	for (size_t i = 0; i < count; i++) {
		TRY(tally_add_trail(&feed->workers[worker].tally, &trails[i]->trail, err));
		if (summarizer->summarize)
			TRY(summarizer->summarize(summarizer->context, worker, trails[i], err));
	}
	return 0;
}

/* With many queues, trails are short. Waiting for the reader between them would leave the other
 * workers idle. */
static int decode_summaries(struct decoding_batch *batch, unsigned worker)
{
	struct decoded_trail *unfinished[MOST_INTERLEAVED];
	size_t sizes[MOST_INTERLEAVED] = { 0 };
	size_t queues = batch->feed->decoder.recording->streams.queue_count;
	size_t longest = min_u64(LONG_SUMMARY, VISITS_IN_ALL_SUMMARIES / queues);

	memcpy(unfinished, batch->trails, sizeof(unfinished));
	for (size_t count = batch->count, left = 0; count; count = left, left = 0) {
		TRY(decode_trails(batch->feed, worker, unfinished, count, &batch->err));
		for (size_t i = 0; i < count; i++) {
			const struct trail *trail = &unfinished[i]->trail;
			size_t size = sizes[i] + trail_visit_count(trail) +
				      VISITS_PER_EVENT * trail->events.count;
			unfinished[i]->extends_summary = true;
			if (unfinished[i]->flow && size < longest) {
				unfinished[left] = unfinished[i];
				sizes[left++] = size;
			}
		}
	}
	return 0;
}

static void run_batch(struct task *task, unsigned worker)
{
	struct decoding_batch *batch = (struct decoding_batch *)task;
	struct trail *own = batch->feed->workers[worker].trails;

	if (!batch->feed->options.summarizer.replaces_trail) {
		batch->status = decode_trails(batch->feed, worker, batch->trails, batch->count,
					      &batch->err);
		return;
	}
	for (size_t i = 0; i < batch->count; i++)
		batch->trails[i]->trail = own[i];
	batch->status = decode_summaries(batch, worker);
	for (size_t i = 0; i < batch->count; i++) {
		own[i] = batch->trails[i]->trail;
		trail_reset(&own[i]);
		batch->trails[i]->trail = (struct trail){ 0 };
	}
}

static struct decoding_batch *new_batch(struct feed *feed)
{
	struct decoding_batch *batch = feed->spare_batch;
	if (batch) {
		feed->spare_batch = batch->next_spare;
		batch->count = batch->taken = 0;
		return batch;
	}

	batch = vec_reserve(&feed->batches, 1) ? calloc(1, sizeof(*batch)) : NULL;
	if (batch) {
		batch->task.run = run_batch;
		batch->feed = feed;
		feed->batches.items[feed->batches.count++] = batch;
	}
	return batch;
}

static void submit_batch(struct feed *feed)
{
	if (feed->open_batch)
		pool_submit(feed->decoder.pool, &feed->open_batch->task);
	feed->open_batch = NULL;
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
		decoded->feed = feed;
		feed->trails.items[feed->trails.count++] = decoded;
	}
	return decoded;
}

/* Adds @chunk to the open batch: from its start, or from where @previous stopped. */
static int request(struct feed *feed, const struct chunk *chunk, struct decoded_trail *previous,
		   struct hind_error *err)
{
	struct decoded_trail *decoded = new_decoded(feed);
	if (!decoded || (!feed->open_batch && !(feed->open_batch = new_batch(feed))))
		return fail_memory(err);

	decoded->batch = feed->open_batch;
	decoded->batch->trails[decoded->batch->count++] = decoded;
	decoded->chunk = chunk;
	decoded->extends_summary = false;
	decoded->holders = 1;
	if (previous) {
		decoded->flow = previous->flow;
		previous->flow = NULL;
	}
	state_of(feed, chunk)->coming = decoded;
	state_of(feed, chunk)->requested = true;
	feed->ahead++;
	if (decoded->batch->count == feed->batch_size) {
		submit_batch(feed);
		if (feed->bytes_taken && decoder_interleaves(&feed->decoder))
			feed->batch_size = min_u64(feed->batch_size + 1, feed->largest_batch);
	}
	return 0;
}

static bool may_request_more(const struct feed *feed)
{
	unsigned workers = feed->decoder.worker_count;
	unsigned busy = (workers + 1) * feed->batch_size + workers - 1;

	return feed->open_batch ||
	       feed->ahead + feed->batch_size <= min_u64(busy, feed->most_ahead);
}

static int request_ahead(struct feed *feed, const struct chunk *taken, struct hind_error *err)
{
	/* Without times, the reader takes one whole queue after another, in an order of its own. */
	bool by_queue = feed->decoder.recording->trace.timeless;
	if (by_queue)
		feed->next_scheduled = taken - feed->decoder.recording->chunks.items;

	for (; feed->next_scheduled < feed->schedule.count && may_request_more(feed);
	     feed->next_scheduled++) {
		const struct chunk *chunk = feed->schedule.items[feed->next_scheduled];
		if (by_queue && chunk->stream->queue != taken->stream->queue)
			break;
		if (!state_of(feed, chunk)->requested)
			TRY(request(feed, chunk, NULL, err));
	}
	submit_batch(feed);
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
	struct decoding_batch *batch = decoded->batch;
	pool_wait(feed->decoder.pool, &batch->task);
	if (batch->status < 0) {
		if (err)
			*err = batch->err;
		return batch->status;
	}
	if (++batch->taken == batch->count) {
		batch->next_spare = feed->spare_batch;
		feed->spare_batch = batch;
	}
	if (decoded->ends_chunk) {
		feed->bytes_taken += chunk_size(chunk);
	} else {
		TRY(request(feed, chunk, decoded, err));
		TRY(request_ahead(feed, chunk, err));
	}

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
	vec_for_each(batch, &feed->batches)
		pool_withdraw(feed->decoder.pool, &(*batch)->task);
	for (unsigned i = 0; i < feed->decoder.worker_count; i++)
		TRY(tally_absorb(tally, &feed->workers[i].tally, err));
	tally_add_recording(tally, feed->decoder.recording);
	return image_set_check(feed->decoder.recording->images, err);
}
