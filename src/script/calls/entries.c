#include "script/calls/entries.h"

#include "profile/tracks.h"

enum { BATCH_SIZE = 4096 };

static struct held_call *place_of(const struct call_entries *entries, uint64_t id)
{
	return &entries->window[id & (entries->window_size - 1)];
}

static NEVER_INLINE bool widen_window(struct call_entries *entries, uint64_t last_id)
{
	uint64_t first = entries->given.last_id + 1;
	size_t size = BATCH_SIZE;
	while (size <= last_id - first)
		size *= 2;

	struct held_call *wider = calloc(size, sizeof(*wider));
	if (!wider)
		return false;
	for (uint64_t id = first; id < first + entries->window_size; id++)
		wider[id & (size - 1)] = *place_of(entries, id);
	free(entries->window);
	entries->window = wider;
	entries->window_size = size;
	return true;
}

static bool window_reaches(struct call_entries *entries, uint64_t last_id)
{
	return last_id - entries->given.last_id <= entries->window_size ||
	       widen_window(entries, last_id);
}

/* The place has had its CPU since the call began, or will have it at the end of this step. */
static void put_in_window(struct call_entries *entries, const struct held_call *call)
{
	struct held_call *place = place_of(entries, call->id);
	int32_t start_cpu = place->start_cpu;

	*place = *call;
	place->start_cpu = start_cpu;
}

/* NULL when out of memory. */
static NEVER_INLINE struct entry_track *find_track(struct call_entries *entries,
						   const struct thread *thread, int32_t cpu)
{
	struct table *numbers = &entries->track_numbers;
	uint64_t number = table_intern(numbers, thread->index, track_cpu(thread, cpu));

	if (!number || !vec_extend_to(&entries->tracks, number))
		return NULL;
	entries->last_track = &entries->tracks.items[number - 1];
	entries->last_track->thread = thread;
	return entries->last_track;
}

static struct entry_track *track_of(struct call_entries *entries, const struct thread *thread,
				    int32_t cpu)
{
	struct entry_track *last = entries->last_track;
	return last && last->thread == thread && thread->tid > 0 ? last
								 : find_track(entries, thread, cpu);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct call_entries *entries = context;
	struct entry_track *track = track_of(entries, call->thread, call->cpu);
	if (!track)
		return fail_memory(err);

	bool is_long = call->id <= entries->given.last_id;
	track->last_id = max_u64(track->last_id, call->id);
	entries->long_count += is_long;
	if (is_long != entries->collects)
		return 0;

	struct held_call held = {
		.id = call->id,
		.last_id = track->last_id,
		.start_time = call->start.time,
		.end_time = call->start.time + call->spent.time,
		.instructions = call->spent.instructions,
		.cycles = call->spent.cycles,
		.paused = call->spent.paused,
		.path = call->path,
		.track = track - entries->tracks.items,
		.gaps = track->gaps,
		.end_cpu = call->cpu,
		.flags = call->flags | call->details,
	};
	if (is_long)
		return long_calls_add(&entries->long_calls, &held, err);
	if (!window_reaches(entries, call->id))
		return fail_memory(err);
	put_in_window(entries, &held);
	return 0;
}

static int take_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	struct call_entries *entries = context;
	struct entry_track *track = track_of(entries, gap->thread, gap->cpu);
	if (!track)
		return fail_memory(err);

	struct held_call held = {
		.id = entries->now.last_id,
		.start_time = gap->start.time,
		.end_time = gap->end_time,
		.path = CALL_TREE_ROOT,
		.track = track - entries->tracks.items,
		.start_cpu = gap->cpu,
		.end_cpu = gap->cpu,
		.gap_cause = gap->cause,
	};
	track->gaps++;
	entries->now.gaps++;
	return entries->collects || vec_push(&entries->gaps, held) ? 0 : fail_memory(err);
}

static int give_batch(struct call_entries *entries, const struct batch_end *end,
		      struct hind_error *err)
{
	struct held_call call;
	int found;
	while ((found = long_calls_take(&entries->long_calls, end->last_id, err, &call)) > 0)
		put_in_window(entries, &call);
	TRY(found);

	held_calls *gaps = &entries->gaps;
	size_t gap = 0, gap_count = end->gaps - entries->given.gaps;
	for (uint64_t id = entries->given.last_id + 1;; id++) {
		for (; gap < gap_count && gaps->items[gap].id < id; gap++)
			TRY(entries->take(entries->context, &gaps->items[gap], err));
		if (id > end->last_id)
			break;
		/* Calls that the filter rejects have ids too. */
		if (place_of(entries, id)->id == id)
			TRY(entries->take(entries->context, place_of(entries, id), err));
	}
	gaps->count -= gap_count;
	if (gap_count)
		memmove(gaps->items, gaps->items + gap_count, gaps->count * sizeof(*gaps->items));
	return entries->end_batch(entries->context, end, err);
}

/* Ends a batch here, and lets the oldest go. */
static int move_window(struct call_entries *entries, struct hind_error *err)
{
	struct batch_end *waiting = entries->waiting;

	if (!entries->collects)
		TRY(give_batch(entries, waiting, err));
	entries->given = waiting[0];
	memmove(waiting, waiting + 1, (BATCHES_IN_WINDOW - 1) * sizeof(*waiting));
	waiting[BATCHES_IN_WINDOW - 1] = entries->now;
	return 0;
}

/* 1 while there is more. */
static int take_step(struct call_entries *entries, struct stack_pass *pass, struct hind_error *err)
{
	struct batch_end *now = &entries->now, *newest = &entries->waiting[BATCHES_IN_WINDOW - 1];
	int32_t cpu = stack_pass_cpu(pass);
	int more = stack_pass_step(pass, err);
	TRY(more);

	uint64_t last_id = stack_pass_last_id(pass);
	if (!entries->collects && !window_reaches(entries, last_id))
		return fail_memory(err);
	for (uint64_t id = now->last_id + 1; !entries->collects && id <= last_id; id++)
		place_of(entries, id)->start_cpu = cpu;
	now->last_id = last_id;
	now->time = more ? max_u64(now->time, stack_pass_time(pass)) : END_OF_TIME;

	if (now->last_id - newest->last_id + now->gaps - newest->gaps >= BATCH_SIZE)
		TRY(move_window(entries, err));
	return more;
}

static int run_pass(struct call_entries *entries, bool collects, struct hind_error *err)
{
	struct call_sink sink = { .call = take_call, .gap = take_gap, .context = entries };
	struct stack_pass *pass;
	int status;

	if (collects)
		long_calls_free(&entries->long_calls);
	entries->collects = collects;
	entries->long_count = 0;
	entries->now = entries->given = (struct batch_end){ 0 };
	memset(entries->waiting, 0, sizeof(entries->waiting));
	vec_for_each(track, &entries->tracks)
		*track = (struct entry_track){ .thread = track->thread };

	TRY(stack_pass_open(entries->recording, &entries->options, &sink, &entries->profile, err,
			    &pass));
	do
		status = take_step(entries, pass, err);
	while (status > 0);
	stack_pass_close(pass);
	return status;
}

int call_entries_run(struct call_entries *entries, struct hind_error *err)
{
	TRY(profile_init(&entries->profile, err));
	TRY(run_pass(entries, true, err));
	if (profile_needs_second_pass(&entries->profile))
		TRY(run_pass(entries, true, err));
	TRY(long_calls_finish(&entries->long_calls, err));

	TRY(run_pass(entries, false, err));
	if (entries->long_count != entries->long_calls.count)
		return fail(err, HIND_ERR_FORMAT,
			    "%s gave other calls when it was read again; "
			    "if it or its code is being written, wait until that ends",
			    entries->recording->name);
	return give_batch(entries, &entries->now, err);
}

void call_entries_free(struct call_entries *entries)
{
	profile_free(&entries->profile);
	vec_free(&entries->tracks);
	table_free(&entries->track_numbers);
	long_calls_free(&entries->long_calls);
	free(entries->window);
	vec_free(&entries->gaps);
}
