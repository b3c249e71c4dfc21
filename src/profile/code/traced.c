#include "base/heap.h"
#include "decode/feed.h"
#include "profile/code/traced_state.h"
#include "stacks/summary.h"

/* What is known of a thread between its intervals. */
struct resting_thread {
	uint64_t time;
	struct timed_instruction *stop;
	struct pause_times pause;
	uint64_t breaks; /* how many there had been in the CPUs' traces */
	bool has_path;	 /* since it was last lost */
};

struct interval_cursor {
	const struct chunk *chunk, *end;
	struct decoded_trail *decoded; /* or NULL */
	size_t next_interval;
	uint64_t order;
	bool is_lost; /* the next interval that runs may not follow on from its thread's last */
};

struct interval_pass {
	struct traced_code *traced;
	const struct path_visitor *visitor; /* NULL to keep the path */
	struct feed *feed;
	struct trace_counter *counters;	 /* by worker */
	struct interval_cursor *cursors; /* by queue */
	min_heap waiting;
	struct table thread_numbers;
	VEC(struct resting_thread) threads;
	uint64_t breaks;
};

static void interval_pass_free(struct interval_pass *pass)
{
	feed_close(pass->feed);
	for (unsigned i = 0; pass->counters && i < pass->traced->recording->jobs; i++) {
		counter_use_store(&pass->counters[i], NULL);
		interpolator_free(&pass->counters[i].times);
	}
	free(pass->counters);
	free(pass->cursors);
	vec_free(&pass->waiting);
	table_free(&pass->thread_numbers);
	vec_free(&pass->threads);
}

static void annotate_run(void *context, unsigned worker, struct code_store *store,
			 const struct run *run, struct text *out)
{
	(void)store;
	counter_annotate_run(&((struct interval_pass *)context)->counters[worker], run, out);
}

static void free_summary(void *summary)
{
	vec_free(&((struct interval_summary *)summary)->intervals);
	vec_free(&((struct interval_summary *)summary)->path);
	free(summary);
}

static int summarize(void *context, unsigned worker, struct decoded_trail *decoded,
		     struct hind_error *err)
{
	struct trace_counter *counter = &((struct interval_pass *)context)->counters[worker];

	if (!decoded->summary && !(decoded->summary = calloc(1, sizeof(struct interval_summary))))
		return fail_memory(err);
	struct interval_summary *summary = decoded->summary;
	if (!decoded->extends_summary)
		summary->intervals.count = summary->path.count = 0;
	counter_add_trail(counter, &decoded->trail, decoded->chunk, summary);
	return counter->failed ? fail_memory(err) : 0;
}

static bool visit_path(struct traced_code *traced, const struct path_visitor *visitor,
		       struct path_taker taker, const uint32_t *words, size_t count)
{
	bool fits = true;

	pthread_mutex_lock(&traced->steps_lock);
	for (size_t at = 0; fits && at < count;) {
		uint32_t word = words[at++], times = 1;
		if (at < count && (words[at] & PATH_REPEATS))
			times += words[at++] & ~PATH_REPEATS;
		fits = word == PATH_LOST ? visitor->lost(visitor->context, taker)
					 : visitor->steps(visitor->context, taker,
							  traced->steps.items[word].items,
							  traced->steps.items[word].count, times);
	}
	pthread_mutex_unlock(&traced->steps_lock);
	return fits;
}

static bool take_path(struct interval_pass *pass, const struct resting_thread *thread,
		      const uint32_t *words, size_t count)
{
	struct traced_code *traced = pass->traced;
	path_words *path = &traced->path;
	uint32_t number = thread - pass->threads.items;

	if (pass->visitor)
		return visit_path(traced, pass->visitor, traced->takers.items[number], words,
				  count);
	traced->dropped_path |=
		(path->count + count) * sizeof(*words) > traced->options.path_budget;
	if (traced->dropped_path) {
		vec_free(path);
		return true;
	}
	if (!vec_push(path, number) || !vec_push(path, count) || !vec_reserve(path, count))
		return false;
	memcpy(path->items + path->count, words, count * sizeof(*words));
	path->count += count;
	return true;
}

static bool lose_thread(struct interval_pass *pass, struct resting_thread *thread)
{
	bool had_path = thread->has_path;

	thread->stop = NULL;
	thread->has_path = false;
	return !had_path || take_path(pass, thread, &(const uint32_t){ PATH_LOST }, 1);
}

/* NULL when out of memory. */
static struct resting_thread *thread_of(struct interval_pass *pass, const struct thread *thread,
					int32_t cpu)
{
	uint64_t number =
		table_intern(&pass->thread_numbers, thread->index, thread->tid <= 0 ? cpu : 0);
	if (!number || !vec_extend_to(&pass->threads, number) ||
	    !vec_extend_to(&pass->traced->takers, number))
		return NULL;
	pass->traced->takers.items[number - 1] =
		(struct path_taker){ .number = number - 1, .pid = thread->pid };
	return &pass->threads.items[number - 1];
}

/* False when out of memory. */
static bool take_interval(struct interval_pass *pass, struct interval_cursor *cursor,
			  const struct interval_summary *summary,
			  const struct thread_interval *interval)
{
	struct resting_thread *thread = thread_of(pass, interval->thread, cursor->chunk->part.cpu);
	if (!thread)
		return false;
	if ((cursor->is_lost || thread->breaks != pass->breaks || !interval->counted) &&
	    !lose_thread(pass, thread))
		return false;

	if (thread->stop && interval->start_time > thread->time) {
		uint64_t length = interval->start_time - thread->time;
		struct pause_times paused = pause_times_within(thread->pause, length);
		thread->stop->time += length - pause_times_sum(paused);
		pause_times_add(&thread->stop->paused, paused);
	}
	uint32_t first = interval > summary->intervals.items ? interval[-1].path_end : 0;
	if (interval->path_end > first &&
	    !take_path(pass, thread, summary->path.items + first, interval->path_end - first))
		return false;

	if (interval->counted && pass->traced->counts)
		pass->traced->instructions += interval->instructions;
	*thread = (struct resting_thread){ .time = max_u64(thread->time, interval->end_time),
					   .stop = interval->stop,
					   .pause = interval->pause,
					   .breaks = pass->breaks,
					   .has_path =
						   thread->has_path || interval->path_end > first };
	cursor->is_lost = interval->ends_in_gap || (cursor->is_lost && !interval->instructions);
	return !interval->ends_in_gap || lose_thread(pass, thread);
}

/* Any thread may have run on a CPU whose trace is missing. */
static void note_break(struct interval_pass *pass, struct interval_cursor *cursor)
{
	cursor->is_lost = true;
	pass->breaks += cursor->chunk->part.cpu != -1;
}

static bool has_chunk(const struct interval_pass *pass, const struct interval_cursor *cursor)
{
	return cursor->chunk != cursor->end && feed_includes(pass->feed, cursor->chunk);
}

/* Takes the cursor's next interval. 1 if it may have more. */
static int advance(struct interval_pass *pass, struct interval_cursor *cursor,
		   struct hind_error *err)
{
	if (!cursor->decoded) {
		if (cursor->is_lost && !cursor->chunk->part.follows_on)
			note_break(pass, cursor);
		TRY(feed_take(pass->feed, cursor->chunk, err, &cursor->decoded));
		cursor->next_interval = 0;
	} else {
		const struct interval_summary *summary = cursor->decoded->summary;
		if (!take_interval(pass, cursor, summary,
				   &summary->intervals.items[cursor->next_interval++]))
			return fail_memory(err);
	}

	const struct interval_summary *summary = cursor->decoded->summary;
	if (cursor->next_interval < summary->intervals.count) {
		cursor->order = summary->intervals.items[cursor->next_interval].order;
		return 1;
	}
	bool ends_chunk = cursor->decoded->ends_chunk;
	decoded_release(cursor->decoded);
	cursor->decoded = NULL;
	cursor->chunk += ends_chunk;
	if (!has_chunk(pass, cursor))
		return 0;
	if (ends_chunk && !cursor->chunk->part.follows_on)
		note_break(pass, cursor);
	cursor->order = max_u64(cursor->order, cursor->chunk->time);
	return 1;
}

static void start_cursors(struct interval_pass *pass)
{
	const struct recording *recording = pass->traced->recording;

	vec_for_each(chunk, &recording->chunks) {
		struct interval_cursor *cursor = &pass->cursors[chunk->stream->queue];
		if (!cursor->chunk && feed_includes(pass->feed, chunk)) {
			*cursor =
				(struct interval_cursor){ .chunk = chunk,
							  .order = chunk->time,
							  .is_lost = recording->trace.is_snapshot };
			heap_add(&pass->waiting,
				 (struct heap_entry){ .key = chunk->time,
						      .subkey = chunk->stream->queue,
						      .pointer = cursor });
		}
		cursor->end = chunk + 1;
	}
}

/* @tally may be NULL. */
static int run_pass(struct traced_code *traced, const struct path_visitor *visitor,
		    struct hind_error *err, struct tally *tally)
{
	const struct recording *recording = traced->recording;
	size_t queue_count = recording->streams.queue_count;
	AUTO(interval_pass_free)
	struct interval_pass pass = { .traced = traced,
				      .visitor = visitor,
				      .counters = calloc(recording->jobs, sizeof(*pass.counters)),
				      .cursors = calloc(queue_count + 1, sizeof(*pass.cursors)) };
	if (!pass.counters || !pass.cursors || !vec_reserve(&pass.waiting, queue_count))
		return fail_memory(err);
	for (unsigned i = 0; i < recording->jobs; i++)
		pass.counters[i].traced = traced;

	/* Only the ends can be left out: a thread does not wait while it runs in other chunks. */
	const struct range_set *times = &traced->options.filter->times;
	struct range all = { .last = END_OF_TIME };
	if (times->ranges.count)
		all = (struct range){ .first = times->ranges.items->first,
				      .last = vec_last(&times->ranges)->last };
	struct feed_options feeding = {
		.wants = { .visits = true,
			   .bare_runs = true,
			   .annotator = { .annotate = annotate_run, .context = &pass },
			   .precise_time = true,
			   .stacks = true,
			   .single_pass = true,
			   .common_mappings = true },
		.summarizer = { .summarize = summarize,
				.free_summary = free_summary,
				.context = &pass,
				.replaces_trail = true },
		.filter = &(struct filter){ .times = { .ranges = { .items = &all, .count = 1 } } },
		.progress = traced->options.progress,
	};
	TRY(feed_open(recording, &feeding, err, &pass.feed));

	for (start_cursors(&pass); pass.waiting.count;) {
		struct interval_cursor *cursor = pass.waiting.items->pointer;
		int more = advance(&pass, cursor, err);
		TRY(more);
		if (more)
			heap_rekey_least(&pass.waiting, cursor->order);
		else
			heap_take(&pass.waiting);
	}
	if (tally)
		TRY(feed_tally(pass.feed, err, tally));
	feed_close(pass.feed);
	pass.feed = NULL;
	for (unsigned i = 0; i < recording->jobs; i++) {
		counter_use_store(&pass.counters[i], NULL);
		if (pass.counters[i].failed)
			return fail_memory(err);
	}
	return 0;
}

int traced_code_count(const struct recording *recording, const struct traced_options *options,
		      struct hind_error *err, struct tally *tally, struct traced_code **out)
{
	static const struct filter everything;
	struct traced_code *traced = calloc(1, sizeof(*traced));
	if (!traced)
		return fail_memory(err);
	pthread_mutex_init(&traced->lock, NULL);
	pthread_mutex_init(&traced->steps_lock, NULL);
	traced->recording = recording;
	traced->options = *options;
	traced->options.filter = options->filter ? options->filter : &everything;
	traced->counts = true;

	int status = run_pass(traced, NULL, err, tally);
	traced->counts = false;
	if (status < 0)
		traced_code_destroy(traced);
	else
		*out = traced;
	return status;
}

void traced_code_destroy(struct traced_code *traced)
{
	if (!traced)
		return;
	pthread_mutex_destroy(&traced->lock);
	pthread_mutex_destroy(&traced->steps_lock);
	arena_free(&traced->arena);
	arena_free(&traced->steps_arena);
	table_free(&traced->blocks);
	table_free(&traced->owned_blocks);
	table_free(&traced->timed_instructions);
	table_free(&traced->target_numbers);
	table_free(&traced->step_numbers);
	vec_free(&traced->targets);
	vec_free(&traced->steps);
	vec_free(&traced->takers);
	vec_free(&traced->path);
	free(traced);
}

uint64_t traced_code_instructions(const struct traced_code *traced)
{
	return traced->instructions;
}

int traced_code_follow(struct traced_code *traced, const struct path_visitor *visitor,
		       struct hind_error *err)
{
	if (traced->dropped_path)
		return run_pass(traced, visitor, err, NULL);

	const uint32_t *words = traced->path.items;
	for (size_t at = 0; at < traced->path.count; at += 2 + words[at + 1])
		if (!visit_path(traced, visitor, traced->takers.items[words[at]], words + at + 2,
				words[at + 1]))
			return fail_memory(err);
	return 0;
}
