#include "profile/waits/finder_state.h"

/* Where nothing says whether a call has blocked, a shorter one is taken not to have. */
enum { SHORTEST_LIKELY_WAIT_NS = 20 * 1000 };

struct thread_in_view *finder_thread(struct wait_finder *finder, const struct thread *thread)
{
	struct thread_in_view **place = &finder->threads[thread->index];
	if (*place || thread->tid <= 0)
		return *place;

	if ((*place = calloc(1, sizeof(**place))))
		(*place)->thread = thread;
	finder->failed |= !*place;
	return *place;
}

void finder_block_in_call(struct wait_finder *finder, struct thread_in_view *thread)
{
	const struct system_call *call = &thread->caller.call;
	struct wait *wait = &thread->wait;

	wait->reason = thread->call_reason;
	wait->system_call = syscall_role_of(&finder->roles, call->number)->name;
	wait->address = call->address;
	wait->stack = thread->caller.stack;
	thread->is_waiting = true;
	queues_block(&finder->wakers.queues, &thread->caller, wait->real_start);
}

void finder_end_wait(struct wait_finder *finder, struct thread_in_view *thread, uint64_t end,
		     unsigned flags)
{
	struct wait *wait = &thread->wait;

	thread->is_waiting = false;
	wait->end = max_u64(end, wait->start);
	wait->flags |= flags;
	if (thread->is_in_call && wait_is_blocked(wait))
		wakers_end_wait(&finder->wakers, &thread->caller, wait);
	if (wait->waker.time && !finder->sources.has_own_clocks)
		wait->waker.time = wait->waker.real_time =
			min_u64(max_u64(wait->waker.time, wait->start), wait->end);

	bool is_unlikely = !finder->sources.has_switches && (wait->flags & HIND_WAIT_ESTIMATED) &&
			   wait_length(wait) < SHORTEST_LIKELY_WAIT_NS;
	finder->failed |= !is_unlikely && !vec_push(&finder->found, *wait);
}

/* At `now`, unless the trace has its end. */
static void end_call(struct wait_finder *finder, struct thread_in_view *thread)
{
	const struct system_call *call = &thread->caller.call;

	if (thread->is_waiting)
		finder_end_wait(finder, thread,
				call->end != END_OF_TIME
					? call->end
					: call->start + (finder->now - call->real_start),
				0);
	wakers_end_call(&finder->wakers, &thread->caller);
	thread->is_in_call = false;
}

/* Without context switches, a wait is the whole of a call. */
static void take_call_for_wait(struct wait_finder *finder, struct thread_in_view *thread)
{
	const struct system_call *call = &thread->caller.call;
	bool is_known = call->has_result && !finder->recording->trace.is_translated;
	/* A futex that is not waited on has a result other than 0, or none to wake. */
	bool may_block =
		thread->call_reason == HIND_WAIT_FUTEX
			? thread->caller.awaits.owner || !call->has_result || call->result < 0
			: thread->call_reason != HIND_WAIT_OTHER;
	if (call->is_cut || !(is_known ? call->has_blocked : may_block))
		return;

	thread->wait = (struct wait){ .thread = thread->thread,
				      .start = call->start,
				      .real_start = call->real_start,
				      .cpu = -1,
				      .flags = is_known ? 0 : HIND_WAIT_ESTIMATED };
	finder_block_in_call(finder, thread);
	if (call->end == END_OF_TIME)
		finder->failed |= !vec_push(&finder->never_return, thread);
}

/* The other threads of a process end with it. */
static void end_process(struct wait_finder *finder, int32_t pid)
{
	size_t kept = 0;

	vec_for_each(thread, &finder->never_return) {
		if ((*thread)->thread->pid != pid)
			finder->never_return.items[kept++] = *thread;
		else if ((*thread)->is_in_call)
			end_call(finder, *thread);
	}
	finder->never_return.count = kept;
}

static int begin_call(struct wait_finder *finder, struct thread_in_view *thread,
		      const struct system_call *call, struct hind_error *err)
{
	struct kernel_visit visit = { 0 };

	if (thread->is_in_call)
		end_call(finder, thread);
	if (call->number == RECORDER_STOP) {
		thread->recorder_until = call->end;
		return 0;
	}
	if (thread->is_waiting)
		switches_end_unseen(finder, thread, 0);
	if (finder->gives_stacks)
		TRY(wait_stacks_at(finder->stacks, thread->thread, call->stopped, err, &visit));

	thread->is_in_call = thread->has_made_calls = true;
	thread->call_number = ++finder->call_count;
	thread->caller = (struct caller_state){ .thread = thread->thread,
						.call = *call,
						.stack = visit.stack,
						.blocked_at = NOT_BLOCKED,
						.is_doubtful = call->start < finder->whole_from };
	thread->call_reason = wakers_begin_call(&finder->wakers, &thread->caller);
	if (!finder->sources.has_switches)
		take_call_for_wait(finder, thread);
	if (syscall_role_of(&finder->roles, call->number)->part == PART_ENDS_PROCESS)
		end_process(finder, thread->thread->pid);

	if (call->end == END_OF_TIME)
		return 0;
	if (!vec_reserve(&finder->call_ends, 1))
		return fail_memory(err);
	heap_add(&finder->call_ends, (struct heap_entry){ .key = system_call_real_end(call),
							  .subkey = thread->call_number,
							  .pointer = thread });
	return 0;
}

static void end_recording(struct wait_finder *finder)
{
	for (size_t i = 0; i < system_thread_count(finder->recording->system); i++) {
		struct thread_in_view *thread = finder->threads[i];
		if (!thread || !thread->is_waiting)
			continue;
		if (thread->is_in_call && wait_is_blocked(&thread->wait))
			end_call(finder, thread);
		else if (!finder->sources.has_system_calls && wait_is_blocked(&thread->wait))
			switches_end_unseen(finder, thread, HIND_WAIT_UNFINISHED);
	}
	finder->has_ended = true;
}

/* Takes the earliest of the end of a call, the start of one, and a record. */
static int step(struct wait_finder *finder, struct hind_error *err)
{
	const struct thread *caller;
	const struct system_call *call = system_calls_peek(finder->calls, &caller);
	const struct item *item = finder->next_item;
	uint64_t call_time = call ? call->real_start : END_OF_TIME;
	uint64_t item_time = item ? item->record->id.time : END_OF_TIME;

	if (finder->call_ends.count &&
	    finder->call_ends.items->key <= min_u64(call_time, item_time)) {
		struct heap_entry end = heap_take(&finder->call_ends);
		struct thread_in_view *thread = end.pointer;
		finder->now = max_u64(finder->now, end.key);
		if (thread->is_in_call && thread->call_number == end.subkey)
			end_call(finder, thread);
	} else if (call && call_time <= item_time) {
		struct thread_in_view *thread = finder_thread(finder, caller);
		finder->now = max_u64(finder->now, call_time);
		if (thread)
			TRY(begin_call(finder, thread, call, err));
		TRY(system_calls_advance(finder->calls, err));
	} else if (item) {
		TRY(switches_take_item(finder, err));
	} else {
		end_recording(finder);
	}
	return finder->failed ? fail_memory(err) : wakers_check(&finder->wakers, err);
}

int wait_finder_next(struct wait_finder *finder, struct hind_error *err, struct wait *out)
{
	if (finder->given == finder->found.count)
		finder->given = finder->found.count = 0;
	while (!finder->found.count && !finder->has_ended)
		TRY(step(finder, err));
	if (!finder->found.count)
		return 0;
	*out = finder->found.items[finder->given++];
	return 1;
}

/* The traces that a snapshot has cut are all of about its size, but reach back unequally far. */
static uint64_t start_of_shortest_window(const struct recording *recording)
{
	uint64_t largest = 0, start = 0;

	vec_for_each(stream, &recording->streams.list)
		largest = max_u64(largest, stream->size);
	vec_for_each(chunk, &recording->chunks)
		if (!chunk->part.follows_on && chunk->stream->size >= largest / 2)
			start = max_u64(start, trace_time(&recording->trace, chunk->time));
	return start;
}

int wait_finder_open(const struct recording *recording, const struct wait_options *options,
		     struct hind_error *err, struct wait_finder **out)
{
	AUTO_WAIT_FINDER struct wait_finder *finder = calloc(1, sizeof(*finder));
	if (!finder)
		return fail_memory(err);
	finder->recording = recording;
	finder->stacks = options->stacks;
	finder->gives_stacks = options->stacks;
	finder->wakers = (struct wakers){ .system = recording->system, .roles = &finder->roles };
	syscall_roles_init(&finder->roles);
	finder->threads =
		calloc(system_thread_count(recording->system) + 1, sizeof(*finder->threads));
	if (!finder->threads)
		return fail_memory(err);

	const struct thread *caller;
	TRY(system_calls_open(recording, options->progress, err, &finder->calls));
	finder->sources.has_system_calls = system_calls_peek(finder->calls, &caller);
	finder->sources.has_own_clocks =
		finder->sources.has_system_calls && recording_is_emulated(recording);
	finder->whole_from = recording->trace.is_snapshot ? start_of_shortest_window(recording) : 0;
	TRY(switches_open(finder, options, err));
	*out = finder;
	finder = NULL;
	return 0;
}

const struct wait_sources *wait_finder_sources(const struct wait_finder *finder)
{
	return &finder->sources;
}

void wait_finder_close(struct wait_finder *finder)
{
	if (!finder)
		return;
	for (size_t i = 0; finder->threads && i < system_thread_count(finder->recording->system);
	     i++)
		free(finder->threads[i]);
	free(finder->threads);
	vec_free(&finder->found);
	syscall_roles_free(&finder->roles);
	system_calls_close(finder->calls);
	wakers_free(&finder->wakers);
	vec_free(&finder->call_ends);
	vec_free(&finder->never_return);
	sample_source_close(finder->records);
	tracepoints_destroy(finder->tracepoints);
	vec_free(&finder->event_kinds);
	table_free(&finder->by_kernel_id);
	if (!finder->gives_stacks)
		wait_stacks_close(finder->stacks);
	profile_free(&finder->own_profile);
	call_tree_free(&finder->own_tree);
	free(finder);
}
