#include "stacks/pass.h"

#include <pthread.h>

#include "base/heap.h"
#include "decode/feed.h"
#include "stacks/stitch.h"

/* Every worker meets the same functions in the end, so each keeps only its share of these. */
enum { LATENCY_BUDGET = 48 << 20, OPS_BUDGET = 128 << 20 };

/* A reader's place in the spans of one CPU or thread. */
struct queue_cursor {
	const struct chunk *chunk, *end; /* those still to be taken */
	struct decoded_trail *decoded;
	size_t next_span;
	uint64_t order; /* of its next span */
	struct span_source source;
};

struct stack_pass {
	const struct recording *recording;
	struct profile *profile;
	struct feed *feed;
	struct summary_worker *workers;
	struct latencies pooled; /* what workers had no room for */
	pthread_mutex_t pool_lock;
	struct stitcher stitcher;
	bool stitched; /* to the end, so that the stitcher is freed */
	struct queue_cursor *cursors;
	min_heap waiting; /* the cursors that have more, by `order` */
};

static void keep_within_budget(struct stack_pass *pass, struct summary_worker *worker)
{
	unsigned jobs = pass->recording->jobs;

	if (worker->latencies.room * sizeof(struct latency_bucket) > LATENCY_BUDGET / jobs) {
		pthread_mutex_lock(&pass->pool_lock);
		latencies_absorb(&pass->pooled, &worker->latencies);
		pthread_mutex_unlock(&pass->pool_lock);
	}
	if (op_cache_size(&worker->ops) > OPS_BUDGET / jobs)
		op_cache_forget(&worker->ops);
}

static int summarize_decoded(void *context, unsigned worker, struct decoded_trail *decoded,
			     struct hind_error *err)
{
	struct stack_pass *pass = context;

	if (!decoded->summary && !(decoded->summary = calloc(1, sizeof(struct trail_summary))))
		return fail_memory(err);
	TRY(summarize_trail(&pass->workers[worker], &decoded->trail, decoded->chunk, err,
			    decoded->summary));
	keep_within_budget(pass, &pass->workers[worker]);
	return 0;
}

/* Stitches the cursor's next span. 1 if it has more. */
static int advance(struct stack_pass *pass, struct queue_cursor *cursor, struct hind_error *err)
{
	if (!cursor->decoded) {
		TRY(feed_take(pass->feed, cursor->chunk, err, &cursor->decoded));
		cursor->chunk += cursor->decoded->ends_chunk;
		cursor->next_span = 0;
	}

	const struct trail_summary *summary = cursor->decoded->summary;
	stitch_span(&pass->stitcher, summary, &summary->spans.items[cursor->next_span++],
		    &cursor->source);
	TRY(pass->stitcher.status);
	if (cursor->next_span < summary->spans.count) {
		cursor->order = summary->spans.items[cursor->next_span].order;
		return 1;
	}

	decoded_release(cursor->decoded);
	cursor->decoded = NULL;
	if (cursor->chunk == cursor->end || !feed_includes(pass->feed, cursor->chunk))
		return 0;
	cursor->order = max_u64(cursor->order, cursor->chunk->time);
	return 1;
}

static void start_cursors(struct stack_pass *pass)
{
	vec_for_each(chunk, &pass->recording->chunks) {
		struct queue_cursor *cursor = &pass->cursors[chunk->stream->queue];
		if (!cursor->chunk && feed_includes(pass->feed, chunk)) {
			*cursor = (struct queue_cursor){ .chunk = chunk,
							 .order = chunk->time,
							 .source = { .cpu = chunk->part.cpu } };
			heap_add(&pass->waiting,
				 (struct heap_entry){ .key = cursor->order,
						      .subkey = chunk->stream->queue,
						      .pointer = cursor });
		}
		cursor->end = chunk + 1;
	}
}

static int start_pass(struct stack_pass *pass, const struct pass_options *options,
		      struct hind_error *err)
{
	static const struct filter everything;
	const struct filter *filter = options->filter ? options->filter : &everything;
	const struct recording *recording = pass->recording;
	struct profile *profile = pass->profile;

	pass->workers = calloc(recording->jobs, sizeof(*pass->workers));
	pass->cursors = calloc(recording->streams.queue_count + 1, sizeof(*pass->cursors));
	if (!pass->workers || !pass->cursors ||
	    !vec_reserve(&pass->waiting, recording->streams.queue_count) ||
	    !call_tree_add_root(&profile->tree))
		return fail_memory(err);
	for (unsigned i = 0; i < recording->jobs; i++)
		pass->workers[i] = (struct summary_worker){
			.recording = recording,
			.filter = filter,
			.sink = pass->stitcher.sink,
			.skips_latencies = options->skips_latencies,
			.ops = { .functions = profile->functions,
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
		.summarizer = { .summarize = summarize_decoded,
				.free_summary = summary_destroy,
				.context = pass,
				.replaces_trail = true },
		.filter = &(struct filter){ .times = { .ranges = { .items = &from_start,
								   .count = 1 } } },
		.progress = options->progress,
	};
	TRY(feed_open(recording, &feeding, err, &pass->feed));
	start_cursors(pass);
	return 0;
}

void profile_clear(struct profile *profile)
{
	call_tree_free(&profile->tree);
	latencies_free(&profile->latencies);
	tally_free(&profile->tally);
}

int stack_pass_open(const struct recording *recording, const struct pass_options *options,
		    const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		    struct stack_pass **out)
{
	struct stack_pass *pass = calloc(1, sizeof(*pass));
	if (!pass)
		return fail_memory(err);
	pthread_mutex_init(&pass->pool_lock, NULL);
	pass->recording = recording;
	pass->profile = profile;
	pass->stitcher =
		(struct stitcher){ .recording = recording,
				   .sink = sink,
				   .tree = &profile->tree,
				   .latencies = &profile->latencies,
				   .hints = profile->hints,
				   .kernel_start = system_kernel_start(recording->system) };
	profile_clear(profile);
	if (options->inlined)
		function_set_use_inlined(profile->functions);
	profile->times_pauses = trace_times_pauses(&recording->trace);

	int status = start_pass(pass, options, err);
	if (status < 0)
		stack_pass_close(pass);
	else
		*out = pass;
	return status;
}

static int finish_pass(struct stack_pass *pass, struct hind_error *err)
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
	return function_set_finish(profile->functions, err);
}

int stack_pass_step(struct stack_pass *pass, struct hind_error *err)
{
	pass->stitcher.err = err;
	if (!pass->waiting.count)
		return finish_pass(pass, err);

	struct queue_cursor *cursor = pass->waiting.items[0].pointer;
	int more = advance(pass, cursor, err);
	TRY(more);
	if (more)
		heap_rekey_least(&pass->waiting, cursor->order);
	else
		heap_take(&pass->waiting);
	return 1;
}

uint64_t stack_pass_time(const struct stack_pass *pass)
{
	const struct trace_traits *traits = &pass->recording->trace;
	return pass->waiting.count && !traits->timeless
		       ? trace_time(traits, pass->waiting.items[0].key)
		       : 0;
}

int32_t stack_pass_cpu(const struct stack_pass *pass)
{
	const struct queue_cursor *next = pass->waiting.count ? pass->waiting.items->pointer : NULL;
	return next ? next->source.cpu : -1;
}

uint64_t stack_pass_last_id(const struct stack_pass *pass)
{
	return pass->stitcher.ids;
}

void stack_pass_close(struct stack_pass *pass)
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
		summary_worker_free(&pass->workers[i]);
	latencies_free(&pass->pooled);
	pthread_mutex_destroy(&pass->pool_lock);
	free(pass->workers);
	free(pass->cursors);
	vec_free(&pass->waiting);
	free(pass);
}

int stack_pass_run(const struct recording *recording, const struct pass_options *options,
		   const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	struct stack_pass *pass;
	int status;
	TRY(stack_pass_open(recording, options, sink, profile, err, &pass));
	do
		status = stack_pass_step(pass, err);
	while (status > 0);
	stack_pass_close(pass);
	return status;
}

int profile_init(struct profile *profile, struct hind_error *err)
{
	profile->functions = function_set_create();
	profile->hints = calloc(1, sizeof(*profile->hints));
	return profile->functions && profile->hints ? 0 : fail_memory(err);
}

bool profile_needs_second_pass(struct profile *profile)
{
	/* So that any later pass decides as the first did. */
	if (!profile->hints->needed)
		hints_forget(profile->hints);
	return profile->hints->needed;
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
