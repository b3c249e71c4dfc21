/* The nearest note of the stack is tried first. Without one, ever longer windows are, until the
 * stack reaches its root: the end of the thread's own trace, all of that, and then all of its
 * process and of those that it was forked from. */
#include "stacks/stop.h"

enum {
	/* Notes lie closer than this as long as the translator knows the stack. */
	NOTE_REACH = 1 << 20,
	WINDOW_GROWTH = 8,
	/* A window is not worth trying if the widest is less than this many times as long. */
	LEAST_SAVING = 4,
};

/* Whose trace a chunk may have. */
enum kinship { OWN_THREAD, OWN_PROCESS, ANCESTOR, UNRELATED_THREAD };

struct stop_search {
	const struct recording *recording;
	const struct stop_request *request;
	struct thread_stop *best;
	uint64_t ticks;			  /* of the request's time */
	VEC(uint8_t) kinships;		  /* by chunk */
	VEC(const struct chunk *) early;  /* the thread's own up to the stop, the latest first */
	uint64_t bytes[UNRELATED_THREAD]; /* up to the stop, of each kinship and the closer ones */
	bool shares_buffers;
	uint64_t bytes_read;
};

static void search_free(struct stop_search *search)
{
	vec_free(&search->kinships);
	vec_free(&search->early);
}

static bool is_shared(const struct chunk *chunk)
{
	return chunk->part.cpu >= 0 || chunk->part.tid <= 0;
}

static uint64_t time_of_chunk(const struct recording *recording, const struct chunk *chunk)
{
	return recording->trace.timeless ? END_OF_TIME : trace_time(&recording->trace, chunk->time);
}

/* In ticks, or UINT64_MAX for the last of a queue. */
static uint64_t end_of_chunk(const struct recording *recording, const struct chunk *chunk)
{
	bool has_next = chunk < vec_last(&recording->chunks) &&
			chunk[1].stream->queue == chunk->stream->queue;
	return has_next ? chunk[1].time : UINT64_MAX;
}

static enum kinship kinship_of(const struct stop_search *search, const struct chunk *chunk)
{
	const struct thread *thread = search->request->thread;
	uint64_t time = time_of_chunk(search->recording, chunk);
	if (is_shared(chunk) || chunk->part.tid == thread->tid)
		return OWN_THREAD;

	const struct thread *owner =
		system_thread(search->recording->system, chunk->part.tid, time);
	if (owner->pid == thread->pid)
		return OWN_PROCESS;
	for (; thread->parent && thread->parent->index < thread->index; thread = thread->parent)
		if (thread->parent->pid == owner->pid && thread->pid != owner->pid &&
		    (time == END_OF_TIME || time <= thread->fork_time + CLOCK_SLACK_NS))
			return ANCESTOR;
	return UNRELATED_THREAD;
}

/* By the records of context switches, for a chunk of a CPU. */
static bool may_have_thread(const struct stop_search *search, const struct chunk *chunk)
{
	const struct recording *recording = search->recording;
	uint64_t end = end_of_chunk(recording, chunk), time = time_of_chunk(recording, chunk);
	if (chunk->part.cpu < 0 || !recording->trace.has_switches || recording->trace.timeless)
		return true;

	end = end == UINT64_MAX ? END_OF_TIME : trace_time(&recording->trace, end) + CLOCK_SLACK_NS;
	for (time -= min_u64(time, CLOCK_SLACK_NS); time < end;)
		if (system_thread_on_cpu(recording->system, chunk->part.cpu, time, &time) ==
		    search->request->thread)
			return true;
	return false;
}

static int latest_first(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;
	return a->time != b->time ? compare_u64(b->time, a->time) : (a < b) - (a > b);
}

/* False when out of memory. */
static bool sort_chunks(struct stop_search *search)
{
	const chunk_list *chunks = &search->recording->chunks;
	uint64_t last_run = 0; /* the thread runs no later */

	vec_for_each(chunk, chunks) {
		search->shares_buffers |= is_shared(chunk);
		if (end_of_chunk(search->recording, chunk) > last_run &&
		    may_have_thread(search, chunk))
			last_run = end_of_chunk(search->recording, chunk);
	}
	vec_for_each(chunk, chunks) {
		enum kinship kinship =
			chunk->time > last_run ? UNRELATED_THREAD : kinship_of(search, chunk);
		if (!vec_push(&search->kinships, kinship))
			return false;
		if (chunk->time > search->ticks)
			continue;
		if (kinship == OWN_THREAD && !vec_push(&search->early, chunk))
			return false;
		for (unsigned wider = kinship; wider < UNRELATED_THREAD; wider++)
			search->bytes[wider] += chunk_size(chunk);
	}
	vec_sort(&search->early, latest_first);
	return true;
}

static bool is_better(const struct thread_stop *stop, const struct thread_stop *best)
{
	return stop->is_complete || stop->frames.count >= best->frames.count;
}

/* Follows the chunks of @widest kinship and closer that end after @since, or else those from the
 * window's note on. */
static int try_window(struct stop_search *search, struct stop_window window, enum kinship widest,
		      uint64_t since, struct hind_error *err)
{
	const struct recording *recording = search->recording;
	const struct chunk *noted = window.note ? &window.note->rest : NULL;
	AUTO(stop_free) struct thread_stop stop = { .has_all_parts = window.is_whole };

	if (noted && !vec_push(&stop.chunks, *noted))
		return fail_memory(err);
	vec_for_each(chunk, &recording->chunks) {
		bool is_late = noted ? chunk->stream == noted->stream &&
					       chunk->part.start >= noted->part.end
				     : !since || end_of_chunk(recording, chunk) > since;
		if (is_late && search->kinships.items[chunk - recording->chunks.items] <= widest &&
		    !vec_push(&stop.chunks, *chunk))
			return fail_memory(err);
	}
	vec_for_each(chunk, &stop.chunks)
		if (chunk->time <= search->ticks || search->request->before_handler)
			search->bytes_read += chunk_size(chunk);

	window.has_all_threads = search->bytes[widest] >= search->bytes[OWN_PROCESS];
	if (search->shares_buffers && since)
		window.start_time = trace_time(&recording->trace, since);
	TRY(stop_follow(recording, search->request, &window, err, &stop));
	if (is_better(&stop, search->best)) {
		struct thread_stop worse = *search->best;
		*search->best = stop;
		stop = worse;
	}
	return 0;
}

static bool is_settled(const struct stop_search *search)
{
	const struct thread_stop *best = search->best;
	size_t depth = search->request->depth;

	return (best->is_complete &&
		!(best->has_switched && vec_last(&best->frames)->is_inferred)) ||
	       (depth && best->seen_frames >= depth);
}

/* Notes */

/* The translator does not see what generated code does to the stack pointer. */
static bool may_trust_notes(const struct stop_search *search)
{
	const struct recording *recording = search->recording;
	if (!recording->trace.is_translated || recording->trace.timeless)
		return false;

	uint64_t until;
	struct space space =
		system_code_space(recording->system, search->request->thread,
				  time_of_chunk(recording, search->early.items[0]), &until);
	for (const struct mapping *mapping = layout_from(space.user, 0); mapping;
	     mapping = layout_from(space.user, mapping->end))
		if (mapping->executable && mapping_is_generated(mapping))
			return false;
	return true;
}

/* 1 if there is one that leaves enough history, and 2 if a snapshot has only a later one. */
static int find_note(const struct stop_search *search, struct hind_error *err,
		     struct stack_note *out)
{
	const struct chunk *const *early = search->early.items;
	size_t count = 0, first = 1;
	uint64_t bytes = 0;
	int found = 0;

	while (count < search->early.count && early[count]->stream == early[0]->stream)
		count++;
	while (first < count &&
	       (bytes += chunk_size(early[first])) < search->request->history_bytes)
		first++;
	bytes = 0;
	for (size_t i = first; i < count && !found && bytes < NOTE_REACH; i++) {
		found = stack_note_find(search->recording, early[i], search->ticks, err, out);
		bytes += chunk_size(early[i]);
	}
	if (found || !search->recording->trace.is_snapshot)
		return found;
	for (size_t i = min_u64(first, count); i-- && !found;)
		found = stack_note_find(search->recording, early[i], search->ticks, err, out);
	return found > 0 ? 2 : found;
}

/* 1 if nothing more can be learnt. */
static int try_note(struct stop_search *search, struct hind_error *err)
{
	AUTO(stack_note_free) struct stack_note note = { 0 };
	const struct thread *thread = search->request->thread;
	int found = may_trust_notes(search) ? find_note(search, err, &note) : 0;
	if (found <= 0)
		return found;

	TRY(try_window(search, (struct stop_window){ .note = &note }, OWN_THREAD, 0, err));
	search->best->has_all_parts = found == 2;
	bool was_forked = thread->parent && thread->parent->pid != thread->pid;
	return is_settled(search) ||
	       (search->best->frames.count && !search->best->has_switched && !was_forked);
}

/* Windows */

static bool is_worth_trying(const struct stop_search *search, uint64_t bytes)
{
	return !is_settled(search) && bytes * LEAST_SAVING < search->bytes[ANCESTOR];
}

static int widen(struct stop_search *search, struct hind_error *err)
{
	uint64_t wanted = search->request->history_bytes, bytes = 0;
	struct stop_window whole = { .is_whole = true };

	for (size_t i = 1; i + 1 < search->early.count && !search->recording->trace.timeless; i++) {
		const struct chunk *chunk = search->early.items[i];
		if ((bytes += chunk_size(chunk)) < wanted)
			continue;
		if (!is_worth_trying(search, bytes))
			break;
		TRY(try_window(search, (struct stop_window){ 0 }, OWN_THREAD, chunk->time, err));
		wanted = bytes * WINDOW_GROWTH;
	}
	if (is_worth_trying(search, search->bytes[OWN_THREAD]))
		TRY(try_window(search, whole, OWN_THREAD, 0, err));
	if (search->best->has_switched && search->bytes[OWN_PROCESS] > search->bytes[OWN_THREAD] &&
	    is_worth_trying(search, search->bytes[OWN_PROCESS]))
		TRY(try_window(search, whole, OWN_PROCESS, 0, err));
	return is_settled(search) ? 0 : try_window(search, whole, ANCESTOR, 0, err);
}

int stop_find(const struct recording *recording, const struct stop_request *request,
	      struct hind_error *err, struct thread_stop *out)
{
	AUTO(search_free)
	struct stop_search search = {
		.recording = recording,
		.request = request,
		.best = out,
		.ticks = request->time == END_OF_TIME || recording->trace.timeless
				 ? UINT64_MAX
				 : trace_ticks(&recording->trace, request->time),
	};

	stop_free(out);
	if (!sort_chunks(&search))
		return fail_memory(err);
	if (!search.early.count)
		return 0;
	int is_done = try_note(&search, err);
	TRY(is_done);
	if (!is_done)
		TRY(widen(&search, err));
	out->bytes_read = search.bytes_read;
	return 0;
}
