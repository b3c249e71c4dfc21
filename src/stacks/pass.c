#include "stacks/pass_state.h"

/* A worker's own latencies stay in its cache. */
enum { WORKER_LATENCY_BYTES = 2 << 20 };

static void annotate_run(void *context, unsigned worker, struct code_store *store,
			 const struct run *run, struct text *out)
{
	struct op_cache *ops = &((struct stack_pass *)context)->workers[worker].ops;

	op_cache_use(ops, store);
	op_cache_annotate(ops, run, out);
}

static int summarize_decoded(void *context, unsigned worker, struct decoded_trail *decoded,
			     struct hind_error *err)
{
	struct stack_pass *pass = context;
	struct latencies *latencies = &pass->workers[worker].latencies;

	if (!decoded->summary && !(decoded->summary = calloc(1, sizeof(struct trail_summary))))
		return fail_memory(err);
	if (!decoded->extends_summary)
		summary_clear(decoded->summary);
	TRY(summarize_trail(&pass->workers[worker], &decoded->trail, decoded->chunk, err,
			    decoded->summary));

	if (latencies->rows.count * sizeof(struct latency_row) > WORKER_LATENCY_BYTES) {
		pthread_mutex_lock(&pass->pool_lock);
		latencies_absorb(&pass->pooled, latencies);
		pthread_mutex_unlock(&pass->pool_lock);
	}
	return 0;
}

/* After a checkpoint, the chunk may have summaries that are past. */
static int take_summary(struct stack_pass *pass, struct queue_cursor *cursor,
			struct hind_error *err)
{
	do {
		decoded_release(cursor->decoded);
		cursor->decoded = NULL;
		TRY(feed_take(pass->feed, cursor->chunk, err, &cursor->decoded));
	} while (cursor->taken++ < cursor->summaries && !cursor->decoded->ends_chunk);

	const struct trail_summary *summary = cursor->decoded->summary;
	if (cursor->taken <= cursor->summaries || cursor->next_span >= summary->spans.count)
		return fail(err, HIND_ERR_FORMAT,
			    "%s gave other calls when it was read again; "
			    "if it or its code is being written, wait until that ends",
			    pass->recording->name);
	cursor->is_timed = summary->spans.items->start.time;
	return 0;
}

/* Stitches the cursor's next span. 1 if it has more. */
static int advance(struct stack_pass *pass, struct queue_cursor *cursor, struct hind_error *err)
{
	if (!cursor->decoded)
		TRY(take_summary(pass, cursor, err));

	const struct trail_summary *summary = cursor->decoded->summary;
	const struct balanced_span *span = &summary->spans.items[cursor->next_span++];
	cursor->source.chunk = cursor->chunk;
	stitch_span(&pass->stitcher, summary, span, &cursor->source);
	TRY(pass->stitcher.status);
	pass->last_start = span->ran ? span->start.time : END_OF_TIME;
	pass->place.last_end = max_u64(pass->place.last_end, span->end.time);
	if (cursor->next_span < summary->spans.count) {
		cursor->order = span[1].order;
		return 1;
	}

	cursor->next_span = 0;
	cursor->summaries++;
	if (cursor->decoded->ends_chunk) {
		pass->bytes_to_checkpoint -=
			min_u64(pass->bytes_to_checkpoint, chunk_size(cursor->chunk++));
		cursor->summaries = cursor->taken = 0;
	}
	decoded_release(cursor->decoded);
	cursor->decoded = NULL;
	if (cursor->chunk == cursor->end || !feed_includes(pass->feed, cursor->chunk))
		return 0;
	cursor->order = max_u64(cursor->order, cursor->chunk->time);
	return 1;
}

int pass_next_cursor(struct stack_pass *pass, struct hind_error *err, struct queue_cursor **out)
{
	if (!pass->waiting.count)
		return 0;
	*out = pass->waiting.items[0].pointer;
	if (!(*out)->decoded)
		TRY(take_summary(pass, *out, err));
	return 1;
}

static void start_cursors(struct stack_pass *pass)
{
	vec_for_each(chunk, &pass->recording->chunks) {
		struct queue_cursor *cursor = &pass->cursors[chunk->stream->queue];
		if (!cursor->chunk)
			*cursor = (struct queue_cursor){ .chunk = chunk,
							 .order = chunk->time,
							 .source = { .cpu = chunk->part.cpu } };
		cursor->end = chunk + 1;
	}
}

static int start_feed(struct stack_pass *pass, struct hind_error *err)
{
	const struct recording *recording = pass->recording;
	const struct call_sink *sink = pass->stitcher.sink;
	const struct range_set *times = &pass->options.filter->times;
	size_t queue_count = recording->streams.queue_count;
	AUTO_FREE const struct chunk **first_chunks =
		calloc(queue_count + 1, sizeof(*first_chunks));
	if (!first_chunks || !vec_reserve(&pass->waiting, queue_count))
		return fail_memory(err);
	for (size_t i = 0; i < queue_count; i++)
		first_chunks[i] = pass->cursors[i].chunk;

	/* A stack depends on all that came before it, so the filter leaves out only the end. */
	struct range to_end = { .last = times->ranges.count ? vec_last(&times->ranges)->last
							    : END_OF_TIME };
	if (pass->options.last_chunk_time)
		to_end.last = min_u64(to_end.last, pass->options.last_chunk_time);
	struct feed_options feeding = {
		.wants = { .visits = true,
			   .bare_runs = true,
			   .annotator = { .annotate = annotate_run,
					  .context = pass,
					  .replaces_blocks =
						  !interpolator_needs_blocks(&recording->trace) },
			   .precise_time = true,
			   .stacks = true,
			   .single_pass = !pass->options.keeps_checkpoints &&
					  !pass->profile->borrows_session,
			   .common_mappings = !sink || !sink->exit || sink->ignores_addresses },
		.summarizer = { .summarize = summarize_decoded,
				.free_summary = summary_destroy,
				.context = pass,
				.replaces_trail = true },
		.filter =
			&(struct filter){ .times = { .ranges = { .items = &to_end, .count = 1 } } },
		.first_chunks = first_chunks,
		.session = &pass->profile->session->code,
		.progress = pass->options.progress,
	};
	TRY(feed_open(recording, &feeding, err, &pass->feed));

	for (size_t i = 0; i < queue_count; i++) {
		struct queue_cursor *cursor = &pass->cursors[i];
		if (cursor->chunk != cursor->end && feed_includes(pass->feed, cursor->chunk))
			heap_add(&pass->waiting, (struct heap_entry){ .key = cursor->order,
								      .subkey = i,
								      .pointer = cursor });
	}
	return 0;
}

void profile_clear(struct profile *profile)
{
	call_tree_free(&profile->tree);
	vec_free(&profile->folded);
	latencies_free(&profile->latencies);
	tally_free(&profile->tally);
	profile->long_calls = 0;
}

static int start_profile(struct stack_pass *pass, struct hind_error *err)
{
	struct profile *profile = pass->profile;
	struct stack_session *session = profile->session;
	struct call_tree paths = { 0 };

	if (pass->options.recounts_paths) {
		paths.nodes = profile->tree.nodes;
		memset(&profile->tree.nodes, 0, sizeof(profile->tree.nodes));
		vec_for_each(node, &paths.nodes)
			node->self.count = node->self.amount = node->calls = 0;
	}
	profile_clear(profile);
	profile->tree = paths;
	profile->times_pauses = trace_times_pauses(&pass->recording->trace);
	pass->fixed_paths = paths.nodes.count;
	if (!pass->fixed_paths && !call_tree_add_root(&profile->tree))
		return fail_memory(err);
	pass_set_path_limit(pass, 0);

	if (pass->options.inlined)
		function_set_use_inlined(profile->functions);
	if (!pass->options.keeps_checkpoints)
		return 0;
	checkpoints_destroy(session->checkpoints);
	return (session->checkpoints = checkpoints_create()) ? 0 : fail_memory(err);
}

static int start_pass(struct stack_pass *pass, const struct call_sink *sink, struct hind_error *err)
{
	const struct pass_options *options = &pass->options;
	const struct recording *recording = pass->recording;
	struct profile *profile = pass->profile;
	bool skips_latencies = options->skips & SKIPS_LATENCIES;

	pass->stitcher = (struct stitcher){
		.recording = recording,
		.sink = sink,
		.tree = &profile->tree,
		.latencies = skips_latencies ? NULL : &pass->profile->latencies,
		.hints = profile->session->hints,
		.kernel_start = system_kernel_start(recording->system),
		.lists_functions = (options->skips & SKIPS_PATHS) && !options->inlined &&
				   !(sink && sink->fold),
		.err = err,
	};
	TRY(start_profile(pass, err));
	pass->workers = calloc(recording->jobs, sizeof(*pass->workers));
	pass->cursors = calloc(recording->streams.queue_count + 1, sizeof(*pass->cursors));
	if (!pass->workers || !pass->cursors)
		return fail_memory(err);
	for (unsigned i = 0; i < recording->jobs; i++)
		pass->workers[i] =
			(struct summary_worker){ .recording = recording,
						 .filter = options->filter,
						 .sink = sink,
						 .skips_latencies = skips_latencies,
						 .lists_functions = pass->stitcher.lists_functions,
						 .ops = { .functions = profile->functions,
							  .kernel_start =
								  pass->stitcher.kernel_start,
							  .inlined = options->inlined } };

	if (options->start)
		pass_restore(pass, options->start);
	else
		start_cursors(pass);
	TRY(pass->stitcher.status);
	return start_feed(pass, err);
}

int stack_pass_open(const struct recording *recording, const struct pass_options *options,
		    const struct call_sink *sink, struct profile *profile, struct hind_error *err,
		    struct stack_pass **out)
{
	static const struct filter everything;
	struct stack_pass *pass = calloc(1, sizeof(*pass));
	if (!pass)
		return fail_memory(err);
	pthread_mutex_init(&pass->pool_lock, NULL);
	pass->recording = recording;
	pass->profile = profile;
	pass->options = *options;
	pass->options.filter = options->filter ? options->filter : &everything;

	int status = start_pass(pass, sink, err);
	if (status < 0)
		stack_pass_close(pass);
	else
		*out = pass;
	return status;
}

static int finish_pass(struct stack_pass *pass, struct hind_error *err)
{
	struct profile *profile = pass->profile;
	struct hints *hints = profile->session->hints;

	TRY(feed_tally(pass->feed, err, &profile->tally));
	feed_close(pass->feed);
	pass->feed = NULL;

	pass->stitched = true;
	stitch_finish(&pass->stitcher);
	TRY(pass->stitcher.status);
	profile->long_calls = pass->stitcher.long_calls;
	profile->guessed_wrong = pass->stitcher.guessed_wrong;

	latencies_absorb(&pass->pooled, &profile->latencies);
	for (unsigned i = 0; i < pass->recording->jobs; i++)
		latencies_absorb(&pass->pooled, &pass->workers[i].latencies);
	latencies_free(&profile->latencies);
	profile->latencies = pass->pooled;
	pass->pooled = (struct latencies){ 0 };
	latencies_finish(&profile->latencies);
	if (profile->latencies.failed || hints->failed)
		return fail_memory(err);
	if (profile->borrows_session)
		return function_set_check(profile->functions, err);
	hints_complete(hints);
	return function_set_finish(profile->functions, err);
}

int stack_pass_step(struct stack_pass *pass, struct hind_error *err)
{
	const struct trace_traits *traits = &pass->recording->trace;

	pass->stitcher.err = err;
	pass->is_at_checkpoint = false;
	if (!pass->waiting.count)
		return finish_pass(pass, err);

	struct queue_cursor *cursor = pass->waiting.items[0].pointer;
	int more = advance(pass, cursor, err);
	TRY(more);
	if (more)
		heap_rekey_least(&pass->waiting, cursor->order);
	else
		heap_take(&pass->waiting);

	pass->place.steps++;
	if (pass->waiting.count && !traits->timeless)
		pass->place.time =
			max_u64(pass->place.time, trace_time(traits, pass->waiting.items[0].key));
	if (pass->profile->tree.nodes.count > pass->path_limit)
		TRY(pass_fold_paths(pass, err));
	if (pass->options.keeps_checkpoints && !pass->bytes_to_checkpoint)
		TRY(pass_offer_checkpoint(pass, err));
	return 1;
}

uint64_t stack_pass_steps(const struct stack_pass *pass)
{
	return pass->place.steps;
}

uint64_t stack_pass_time(const struct stack_pass *pass)
{
	return pass->place.time;
}

uint64_t stack_pass_last_start(const struct stack_pass *pass)
{
	return pass->last_start;
}

bool stack_pass_is_at_checkpoint(const struct stack_pass *pass)
{
	return pass->is_at_checkpoint;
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
	if (!pass->stitched)
		stitch_abandon(&pass->stitcher);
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
	struct stack_session *session = profile->session = calloc(1, sizeof(*session));
	if (!session)
		return fail_memory(err);
	decode_session_init(&session->code);
	profile->functions = function_set_create();
	session->hints = calloc(1, sizeof(*session->hints));
	return profile->functions && session->hints ? 0 : fail_memory(err);
}

void profile_init_from(struct profile *profile, const struct profile *settled)
{
	profile->session = settled->session;
	profile->functions = settled->functions;
	profile->borrows_session = true;
}

bool profile_needs_second_pass(struct profile *profile)
{
	/* So that any later pass decides as the first did. */
	if (!profile->guessed_wrong)
		hints_forget(profile->session->hints);
	return profile->guessed_wrong;
}

void profile_free(struct profile *profile)
{
	struct stack_session *session = profile->session;

	profile_clear(profile);
	free(profile->event);
	if (session && !profile->borrows_session) {
		decode_session_deinit(&session->code);
		checkpoints_destroy(session->checkpoints);
		hints_destroy(session->hints);
		free(session);
	}
	if (!profile->borrows_session)
		function_set_destroy(profile->functions);
	*profile = (struct profile){ 0 };
}
