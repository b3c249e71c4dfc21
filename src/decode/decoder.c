#include "decode/decoder.h"

#include "pt/flow.h"

enum {
	/* Past this, the workers start a new graph. */
	GRAPH_BUDGET = 256 << 20,
	/* For a single pass, the first is smaller. Most programs never come back to the code that
	 * filled it, or else need far more. */
	FIRST_GRAPH_BUDGET = 128 << 20,
	/* Neighbouring chunks run the same code, so a worker takes several at a time. */
	MOST_CHUNKS_AT_ONCE = 16 * MOST_INTERLEAVED,
};
_Static_assert((int)MOST_INTERLEAVED == (int)PT_MOST_INTERLEAVED, "they are passed on together");

struct decoder_code {
	struct decode_session latest;
	atomic_bool is_large;
};

typedef VEC(uint8_t) window_buffer;

struct decoder_worker {
	struct pt_graph *graph;
	window_buffer windows[MOST_INTERLEAVED];
};

void decode_session_init(struct decode_session *session)
{
	pthread_mutex_init(&session->lock, NULL);
	session->graph = NULL;
}

/* @graph may be NULL. */
static void keep_graph(struct decode_session *session, struct pt_shared_graph *graph)
{
	pthread_mutex_lock(&session->lock);
	struct pt_shared_graph *old = session->graph;
	session->graph = graph ? pt_shared_graph_hold(graph) : NULL;
	pthread_mutex_unlock(&session->lock);
	pt_shared_graph_release(old);
}

void decode_session_forget(struct decode_session *session)
{
	keep_graph(session, NULL);
}

void decode_session_deinit(struct decode_session *session)
{
	decode_session_forget(session);
	pthread_mutex_destroy(&session->lock);
}

int decoder_init(struct decoder *decoder, const struct recording *recording,
		 struct decode_session *session, struct trail_wants wants, struct hind_error *err)
{
	*decoder = (struct decoder){ .recording = recording, .wants = wants, .session = session };
	TRY(recording_refuse_several(recording, err));
	if (!(decoder->code = calloc(1, sizeof(*decoder->code))))
		return fail_memory(err);
	decode_session_init(&decoder->code->latest);
	if (session) {
		pthread_mutex_lock(&session->lock);
		if (session->graph && pt_shared_graph_suits(session->graph, &wants))
			decoder->code->latest.graph = pt_shared_graph_hold(session->graph);
		pthread_mutex_unlock(&session->lock);
	}

	decoder->workers = calloc(recording->jobs, sizeof(*decoder->workers));
	if (!decoder->workers)
		return fail_memory(err);
	decoder->worker_count = recording->jobs;
	return pool_create(decoder->worker_count, err, &decoder->pool);
}

void decoder_deinit(struct decoder *decoder)
{
	pool_destroy(decoder->pool);
	for (unsigned i = 0; i < decoder->worker_count; i++) {
		pt_graph_destroy(decoder->workers[i].graph);
		for (size_t w = 0; w < MOST_INTERLEAVED; w++)
			vec_free(&decoder->workers[i].windows[w]);
	}
	if (decoder->code)
		decode_session_deinit(&decoder->code->latest);
	free(decoder->code);
	free(decoder->workers);
	*decoder = (struct decoder){ 0 };
}

static bool is_usable(const struct pt_shared_graph *graph)
{
	return graph && pt_shared_graph_size(graph) <= graph->budget;
}

/* NULL when out of memory. */
static struct pt_graph *prepare_graph(const struct decoder *decoder, unsigned worker)
{
	struct pt_graph **graph = &decoder->workers[worker].graph;
	struct decode_session *own = &decoder->code->latest;
	if (*graph && is_usable((*graph)->shared))
		return *graph;

	pt_graph_destroy(*graph);
	pthread_mutex_lock(&own->lock);
	if (!is_usable(own->graph)) {
		bool is_small = !own->graph && decoder->wants.single_pass;
		pt_shared_graph_release(own->graph);
		own->graph =
			pt_shared_graph_create(&decoder->wants, decoder->recording->pt->switch_ip);
		if (own->graph)
			own->graph->budget = is_small ? FIRST_GRAPH_BUDGET : GRAPH_BUDGET;
		if (decoder->session)
			keep_graph(decoder->session, own->graph);
	}
	*graph = own->graph ? pt_graph_create(own->graph, worker, decoder->wants.annotator) : NULL;
	pthread_mutex_unlock(&own->lock);
	return *graph;
}

static int start_trail(const struct decoder *decoder, struct pt_graph *graph, window_buffer *buffer,
		       struct chunk_decoding *decoding, struct hind_error *err)
{
	const struct recording *recording = decoder->recording;
	const struct stream *stream = decoding->chunk->stream;

	if (!decoding->flow)
		decoding->flow = pt_flow_create(recording->pt, recording->system, decoder->wants,
						&decoding->chunk->part);
	/* Readers add to the pointer even if there are no visits, so it cannot be NULL. */
	if (!decoding->flow || !vec_reserve(&decoding->trail->visits, 1))
		return fail_memory(err);

	uint64_t from, to;
	pt_flow_next_window(decoding->flow, &from, &to);
	size_t size = min_u64(to, stream->size) - from;
	if (!vec_reserve(buffer, size + PT_WINDOW_SLACK))
		return fail_memory(err);
	TRY(stream_read(&recording->streams, stream, from, buffer->items, size, err));
	memset(buffer->items + size, 0, PT_WINDOW_SLACK);

	struct pt_window window = {
		.bytes = buffer->items, .offset = from, .size = size, .is_last = to >= stream->size
	};
	return pt_flow_start_trail(decoding->flow, graph, &window, err, decoding->trail);
}

static int decode_together(const struct decoder *decoder, unsigned worker,
			   struct chunk_decoding *decodings, size_t count, struct hind_error *err)
{
	struct pt_flow *flows[MOST_INTERLEAVED];

	for (size_t i = 0; i < count; i++)
		trail_reset(decodings[i].trail);
	struct pt_graph *graph = prepare_graph(decoder, worker);
	if (!graph)
		return fail_memory(err);
	if (decoder->code->is_large != pt_graph_is_large(graph))
		decoder->code->is_large = pt_graph_is_large(graph);
	for (size_t i = 0; i < count; i++) {
		TRY(start_trail(decoder, graph, &decoder->workers[worker].windows[i], &decodings[i],
				err));
		flows[i] = decodings[i].flow;
	}
	return pt_flows_decode(flows, count, err);
}

int decoder_step(const struct decoder *decoder, unsigned worker, struct chunk_decoding *decodings,
		 size_t count, struct hind_error *err)
{
	int status = decode_together(decoder, worker, decodings, count, err);

	for (size_t i = 0; i < count; i++) {
		if (status < 0 || pt_flow_finished(decodings[i].flow)) {
			pt_flow_destroy(decodings[i].flow);
			decodings[i].flow = NULL;
		}
	}
	return status;
}

bool decoder_interleaves(const struct decoder *decoder)
{
	return decoder->code->is_large;
}

void decoder_abandon(struct pt_flow *flow)
{
	pt_flow_destroy(flow);
}

int decoder_visit_chunk(const struct decoder *decoder, const struct chunk *chunk,
			trail_visitor *visitor, void *context, struct hind_error *err)
{
	AUTO(trail_free) struct trail trail = { 0 };
	struct chunk_decoding decoding = { .chunk = chunk, .trail = &trail };
	int status;

	do {
		status = decoder_step(decoder, 0, &decoding, 1, err);
		status = status ? status : visitor(context, 0, chunk, &trail, err);
	} while (!status && decoding.flow);
	decoder_abandon(decoding.flow);
	return status;
}

/* What the workers of decoder_visit_all() share. */
struct visit_job {
	const struct decoder *decoder;
	trail_visitor *visitor;
	void *context;
	struct progress progress;
	atomic_size_t next_chunk;
	atomic_uint_least64_t bytes_done;
	atomic_bool failed;
	struct hind_error *err; /* written by whoever sets `failed` */
	int status;
};

struct visit_task {
	struct task task;
	struct visit_job *job;
};

/* Takes fewer chunks as the end nears, so that the workers finish together. */
static size_t claim_chunks(struct visit_job *job, size_t *first)
{
	enum { LEAST_CLAIMS_PER_WORKER = 6 };
	const struct decoder *decoder = job->decoder;
	size_t total = decoder->recording->chunks.count, count;
	/* Too few would not hide each other's cache misses. */
	size_t least = min_u64(total / decoder->worker_count / LEAST_CLAIMS_PER_WORKER,
			       decoder_interleaves(decoder) ? MOST_INTERLEAVED : 1);

	*first = atomic_load(&job->next_chunk);
	do {
		size_t left = total - *first;
		size_t fair = max_u64(left / (2 * decoder->worker_count) + 1, least);
		if (fair > MOST_INTERLEAVED / 2)
			fair += MOST_INTERLEAVED - 1 - (fair - 1) % MOST_INTERLEAVED;
		count = min_u64(left, min_u64(fair, MOST_CHUNKS_AT_ONCE));
	} while (!atomic_compare_exchange_weak(&job->next_chunk, first, *first + count));
	return count;
}

/* Decodes the @count chunks of @decodings to their ends. */
static int visit_chunks(struct visit_job *job, unsigned worker, struct chunk_decoding *decodings,
			size_t count, struct hind_error *err)
{
	const struct decoder *decoder = job->decoder;

	for (size_t i = 0; i < count; i++)
		job->bytes_done += chunk_size(decodings[i].chunk);
	while (count && !atomic_load(&job->failed)) {
		TRY(decoder_step(decoder, worker, decodings, count, err));
		for (size_t i = count; i--;) {
			struct chunk_decoding done = decodings[i];
			TRY(job->visitor(job->context, worker, done.chunk, done.trail, err));
			if (!done.flow) {
				decodings[i] = decodings[--count];
				decodings[count] = done;
			}
		}
	}
	return worker ? 0
		      : progress_report(job->progress, job->bytes_done,
					decoder->recording->streams.size, err);
}

static void run_visit_task(struct task *task, unsigned worker)
{
	struct visit_job *job = ((struct visit_task *)task)->job;
	const struct chunk *chunks = job->decoder->recording->chunks.items;
	struct chunk_decoding decodings[MOST_INTERLEAVED] = { 0 };
	struct trail trails[MOST_INTERLEAVED] = { 0 };
	struct hind_error err;

	for (size_t next = 0, left = 0; !atomic_load(&job->failed);) {
		if (!left && !(left = claim_chunks(job, &next)))
			break;
		size_t count =
			min_u64(left, decoder_interleaves(job->decoder) ? MOST_INTERLEAVED : 1);
		for (size_t i = 0; i < count; i++, left--)
			decodings[i] = (struct chunk_decoding){ .chunk = &chunks[next++],
								.trail = &trails[i] };
		int status = visit_chunks(job, worker, decodings, count, &err);
		if (status < 0 && !atomic_exchange(&job->failed, true)) {
			job->status = status;
			if (job->err)
				*job->err = err;
		}
	}
	for (size_t i = 0; i < MOST_INTERLEAVED; i++) {
		decoder_abandon(decodings[i].flow);
		trail_free(&trails[i]);
	}
}

int decoder_visit_all(const struct decoder *decoder, trail_visitor *visitor, void *context,
		      struct progress progress, struct hind_error *err)
{
	struct visit_job job = { .decoder = decoder,
				 .visitor = visitor,
				 .context = context,
				 .progress = progress,
				 .err = err };
	size_t count = min_u64(decoder->worker_count, decoder->recording->chunks.count);
	AUTO_FREE struct visit_task *tasks = calloc(count + 1, sizeof(*tasks));
	if (!tasks)
		return fail_memory(err);

	for (size_t i = 0; i < count; i++)
		tasks[i] = (struct visit_task){ .task = { .run = run_visit_task }, .job = &job };
	for (size_t i = 1; i < count; i++)
		pool_submit(decoder->pool, &tasks[i].task);
	if (count)
		run_visit_task(&tasks[0].task, 0);
	for (size_t i = 1; i < count; i++)
		pool_withdraw(decoder->pool, &tasks[i].task);

	TRY(job.status);
	return image_set_check(decoder->recording->images, err);
}
