#include "decode/decoder.h"

#include "pt/flow.h"

enum {
	/* A worker whose graph outgrows its share starts a new one. */
	GRAPH_BUDGET = 160 << 20,
	SMALLEST_GRAPH_SHARE = 5 << 20,
	/* Neighbouring chunks run the same code, so a worker takes several at a time. */
	MOST_CHUNKS_AT_ONCE = 256,
};

struct decoder_worker {
	struct pt_graph *graph;
	VEC(uint8_t) window;
};

int decoder_init(struct decoder *decoder, const struct recording *recording,
		 struct trail_wants wants, struct hind_error *err)
{
	*decoder = (struct decoder){ .recording = recording, .wants = wants };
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
		vec_free(&decoder->workers[i].window);
	}
	free(decoder->workers);
	*decoder = (struct decoder){ 0 };
}

static bool prepare_graph(const struct decoder *decoder, struct decoder_worker *worker)
{
	size_t share = max_u64(GRAPH_BUDGET / decoder->worker_count, SMALLEST_GRAPH_SHARE);

	if (!worker->graph || pt_graph_size(worker->graph) > share) {
		pt_graph_destroy(worker->graph);
		worker->graph = pt_graph_create(decoder->wants.plain, decoder->wants.visits);
		if (worker->graph)
			worker->graph->code->packs_branches = decoder->wants.packed_branches;
	}
	return worker->graph;
}

static int decode_window(const struct decoder *decoder, struct decoder_worker *worker,
			 const struct stream *stream, struct pt_flow *flow, struct hind_error *err,
			 struct trail *trail)
{
	uint64_t from, to;
	pt_flow_next_window(flow, &from, &to);
	size_t size = min_u64(to, stream->size) - from;
	if (!prepare_graph(decoder, worker) ||
	    !vec_reserve(&worker->window, size + PT_WINDOW_SLACK))
		return fail_memory(err);

	uint8_t *bytes = worker->window.items;
	TRY(stream_read(&decoder->recording->streams, stream, from, bytes, size, err));
	memset(bytes + size, 0, PT_WINDOW_SLACK);
	struct pt_window window = {
		.bytes = bytes, .offset = from, .size = size, .is_last = to >= stream->size
	};
	return pt_flow_decode(flow, worker->graph, &window, err, trail);
}

int decoder_step(const struct decoder *decoder, unsigned worker, const struct chunk *chunk,
		 struct pt_flow **flow, struct hind_error *err, struct trail *trail)
{
	const struct recording *recording = decoder->recording;

	trail_reset(trail);
	if (!*flow)
		*flow = pt_flow_create(recording->pt, recording->system, decoder->wants,
				       &chunk->part);
	/* Readers add to the pointer even if there are no visits, so it cannot be NULL. */
	if (!*flow || !vec_reserve(&trail->visits, 1))
		return fail_memory(err);

	int status =
		decode_window(decoder, &decoder->workers[worker], chunk->stream, *flow, err, trail);
	if (status < 0 || pt_flow_finished(*flow)) {
		pt_flow_destroy(*flow);
		*flow = NULL;
	}
	return status;
}

void decoder_abandon(struct pt_flow *flow)
{
	pt_flow_destroy(flow);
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
	size_t total = job->decoder->recording->chunks.count, count;

	*first = atomic_load(&job->next_chunk);
	do {
		size_t left = total - *first, fair = left / (2 * job->decoder->worker_count);
		count = min_u64(left, min_u64(fair + 1, MOST_CHUNKS_AT_ONCE));
	} while (!atomic_compare_exchange_weak(&job->next_chunk, first, *first + count));
	return count;
}

static int visit_chunk(struct visit_job *job, unsigned worker, const struct chunk *chunk,
		       struct trail *trail, struct hind_error *err)
{
	const struct decoder *decoder = job->decoder;
	struct pt_flow *flow = NULL;
	int status;

	do {
		status = decoder_step(decoder, worker, chunk, &flow, err, trail);
		if (!status)
			status = job->visitor(job->context, worker, chunk, trail, err);
	} while (!status && flow && !atomic_load(&job->failed));
	pt_flow_destroy(flow);
	TRY(status);

	uint64_t done = atomic_fetch_add(&job->bytes_done, chunk_size(chunk));
	return worker ? 0
		      : progress_report(job->progress, done, decoder->recording->streams.size, err);
}

static void run_visit_task(struct task *task, unsigned worker)
{
	struct visit_job *job = ((struct visit_task *)task)->job;
	const struct chunk *chunks = job->decoder->recording->chunks.items;
	struct trail trail = { 0 };
	struct hind_error err;

	for (size_t next = 0, left = 0; !atomic_load(&job->failed); next++, left--) {
		if (!left && !(left = claim_chunks(job, &next)))
			break;
		int status = visit_chunk(job, worker, &chunks[next], &trail, &err);
		if (status < 0 && !atomic_exchange(&job->failed, true)) {
			job->status = status;
			if (job->err)
				*job->err = err;
		}
	}
	trail_free(&trail);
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
