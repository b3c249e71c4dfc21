#include "profile/waits/finder_state.h"

/* Of sched_switch's prev_state, since Linux 4.14. With none of them the thread can run. */
enum { STATE_BITS = 0xff, STATE_DEAD = 0x10, STATE_ZOMBIE = 0x20, STATE_IDLE = 0x80 };
/* Of a tracepoint's common_flags. */
enum { IN_HARD_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10, IN_NMI = 0x40 };
/* A switch takes less than this, from when the thread has decided to sleep. */
enum { LONGEST_SWITCH_NS = 100 * 1000 };
enum { CLUE_FRAMES = 4 };

void switches_end_unseen(struct wait_finder *finder, struct thread_in_view *thread, unsigned flags)
{
	const struct wait *wait = &thread->wait;

	if (!wait_is_blocked(wait)) {
		thread->is_waiting = false;
		finder->sources.open_preemptions++;
	} else if (wait->waker.time) {
		finder_end_wait(finder, thread, wait->waker.time, 0);
	} else {
		finder_end_wait(finder, thread, finder->now, flags ? flags : HIND_WAIT_ESTIMATED);
	}
}

static struct stack_clues clues_at(struct wait_finder *finder, uint32_t stack)
{
	const struct function *functions[CLUE_FRAMES];
	size_t count = wait_stacks_read(finder->stacks, stack, functions, COUNT_OF(functions));

	return stack_clues_of(&finder->roles, functions, count);
}

/* Adds what the trace shows to a wait that has just begun. */
static int look_in_trace(struct wait_finder *finder, struct wait *wait, struct hind_error *err)
{
	struct kernel_visit visit = { 0 };

	if (finder->gives_stacks)
		TRY(wait_stacks_at(finder->stacks, wait->thread, wait->start, err, &visit));
	if (!visit.stack)
		return 0;
	wait->stack = visit.stack;
	if (wait->reason != HIND_WAIT_OTHER || wait->system_call)
		return 0;
	struct stack_clues clues = clues_at(finder, visit.stack);
	wait->reason = visit.is_system_call ? clues.reason : HIND_WAIT_PAGE_FAULT;
	wait->system_call = visit.is_system_call ? clues.call->name : NULL;
	return 0;
}

static bool could_wake(struct wait_finder *finder, const struct kernel_visit *call,
		       const struct wait *wait)
{
	struct stack_clues clues = clues_at(finder, call->stack);
	const struct function *innermost = NULL;
	bool is_same_process = call->thread->pid == wait->thread->pid;

	wait_stacks_read(finder->stacks, call->stack, &innermost, 1);
	switch (wait->reason) {
	case HIND_WAIT_FUTEX:
		return is_same_process && clues.wakes_futex;
	case HIND_WAIT_JOIN:
		return is_same_process && innermost && !strcmp(innermost->name, "start_thread");
	case HIND_WAIT_CHILD:
		return !is_same_process && clues.call->part == PART_ENDS_THREAD;
	case HIND_WAIT_IO:
		return clues.call->part == PART_WRITES && wait->system_call &&
		       !strcmp(wait->system_call, "read");
	case HIND_WAIT_SOCKET:
	case HIND_WAIT_POLL:
		return clues.call->part == PART_WRITES;
	default:
		return false;
	}
}

/* With only a trace to go by: the last system call of another thread whose function's name fits. */
static int guess_waker(struct wait_finder *finder, struct wait *wait, struct hind_error *err)
{
	struct kernel_visit own;
	TRY(wait_stacks_at(finder->stacks, wait->thread, finder->now, err, &own));

	const struct kernel_visit *recent = wait_stacks_recent(finder->stacks);
	for (const struct kernel_visit *call = recent; call < recent + RECENT_SYSTEM_CALLS; call++)
		if (call->thread && call->thread != wait->thread && call->start <= finder->now &&
		    call->start >= max_u64(wait->start, wait->waker.time) &&
		    could_wake(finder, call, wait))
			wait->waker = (struct wake_up){ .thread = call->thread,
							.time = call->start,
							.stack = call->stack,
							.evidence = HIND_WAKER_GUESSED };
	return 0;
}

static int switch_in(struct wait_finder *finder, struct thread_in_view *thread,
		     struct hind_error *err)
{
	if (!thread || !thread->is_waiting)
		return 0;

	struct wait *wait = &thread->wait;
	const struct wake_up *early = &thread->early_waker;
	if (wait_is_blocked(wait) && !wait->waker.time && early->time &&
	    early->time + LONGEST_SWITCH_NS >= wait->start)
		wait->waker = *early;
	if (wait->waker.time && !wait->waker.thread)
		wait->flags |= HIND_WAIT_ENDED_BY_INTERRUPT;
	if (wait_is_blocked(wait) && finder->guesses_wakers)
		TRY(guess_waker(finder, wait, err));
	thread->early_waker = (struct wake_up){ 0 };
	finder_end_wait(finder, thread, finder->now, 0);
	return 0;
}

/* The translator stops a thread for its own ends too. */
static void switch_out_translated(struct wait_finder *finder, struct thread_in_view *thread)
{
	const struct system_call *call = &thread->caller.call;
	uint8_t part = thread->is_in_call ? syscall_role_of(&finder->roles, call->number)->part
					  : PART_NONE;

	if (finder->now <= thread->recorder_until || (thread->is_in_call && call->is_cut) ||
	    part == PART_EXECS || part == PART_ENDS_THREAD || part == PART_ENDS_PROCESS)
		return;
	if (thread->is_in_call && wait_is_blocked(&thread->wait))
		finder_block_in_call(finder, thread);
	else
		thread->is_waiting = thread->has_made_calls;
}

/* Beside a trace, the records of a whole CPU also tell of threads that were not traced. */
static bool is_of_interest(const struct wait_finder *finder, const struct thread *thread)
{
	const struct recording *recording = finder->recording;
	uint64_t until;

	return !recording->has_flow ||
	       system_code_space(recording->system, thread, finder->now, &until).user;
}

/* @wait has the CPU, the reason, and what else a sample has shown. */
static int switch_out(struct wait_finder *finder, struct thread_in_view *thread, struct wait wait,
		      struct hind_error *err)
{
	if (thread->is_waiting)
		switches_end_unseen(finder, thread, 0);
	if (thread->has_exited || !wait.reason || !is_of_interest(finder, thread->thread))
		return 0;

	wait.thread = thread->thread;
	wait.start = wait.real_start = finder->now;
	thread->wait = wait;
	if (finder->sources.has_system_calls) {
		switch_out_translated(finder, thread);
		return 0;
	}
	thread->is_waiting = true;
	return wait_is_blocked(&wait) ? look_in_trace(finder, &thread->wait, err) : 0;
}

static int take_record(struct wait_finder *finder, const struct perf_record *record,
		       struct hind_error *err)
{
	bool is_switch = record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE;
	/* The translator dates the exit of a killed thread to its last stamp. */
	bool is_exit = record->type == RECORD_EXIT && !finder->sources.has_system_calls;
	if (!is_switch && !is_exit && record->type != RECORD_COMM)
		return 0;
	int32_t tid = is_exit ? perf_record_task(record).tid : record->id.tid;
	struct thread_in_view *thread =
		finder_thread(finder, system_thread(finder->recording->system, tid, finder->now));
	if (!thread)
		return 0;

	if (!is_switch) {
		/* A thread that execs takes over the id of its leader, which has exited. */
		thread->has_exited = is_exit;
		if (is_exit && thread->is_waiting)
			switches_end_unseen(finder, thread, 0);
		return 0;
	}
	struct perf_switch change = perf_record_switch(record);
	if (!change.out)
		return switch_in(finder, thread, err);
	struct wait wait = { .cpu = record->id.cpu,
			     .reason = change.preempted ? HIND_WAIT_PREEMPTED : HIND_WAIT_OTHER };
	if (thread->sampled.thread)
		wait = thread->sampled;
	thread->sampled.thread = NULL;
	return switch_out(finder, thread, wait, err);
}

/* The thread whose id is in the field @name; or NULL. */
static struct thread_in_view *thread_in_field(struct wait_finder *finder,
					      const struct perf_sample *sample, const char *name)
{
	uint64_t id;
	if (!tracepoints_number(finder->tracepoints, sample, name, &id))
		return NULL;
	struct thread_in_view *known = table_pointer(&finder->by_kernel_id, id, 0);
	if (known || finder->has_other_ids)
		return known;
	return finder_thread(finder,
			     system_thread(finder->recording->system, (int32_t)id, finder->now));
}

/* The thread that was running, or NULL. One that is exiting may have lost its own id. */
static struct thread_in_view *author_of(struct wait_finder *finder, const struct item *item)
{
	struct thread_in_view *author = finder_thread(finder, item->context.thread);
	uint64_t id;
	if (!author || !tracepoints_number(finder->tracepoints, &item->sample, "common_pid", &id))
		return author ? author : thread_in_field(finder, &item->sample, "common_pid");

	struct table_entry *entry = table_insert(&finder->by_kernel_id, id, 0);
	if (entry)
		entry->pointer = author;
	finder->failed |= !entry;
	finder->has_other_ids |= id != (uint64_t)author->thread->tid;
	return author;
}

/* What the sample's own call chain shows. */
static int read_chain(struct wait_finder *finder, const struct item *item, struct hind_error *err,
		      struct stack_clues *clues, uint32_t *stack)
{
	size_t count = 0;
	const struct function *const *functions = NULL;

	if (item->sample.callchain_count &&
	    !(functions = wait_stacks_name_sample(finder->stacks, item, &count)))
		return fail_memory(err);
	*clues = stack_clues_of(&finder->roles, functions, count);
	*stack =
		finder->gives_stacks ? wait_stacks_add(finder->stacks, functions, count) : NO_STACK;
	return 0;
}

static int take_switch(struct wait_finder *finder, const struct item *item,
		       struct thread_in_view *author, struct hind_error *err)
{
	struct wait wait = { .cpu = item->sample.cpu, .reason = HIND_WAIT_PREEMPTED };
	uint64_t state;

	if (author &&
	    tracepoints_number(finder->tracepoints, &item->sample, "prev_state", &state)) {
		struct stack_clues clues;
		if (state & (STATE_DEAD | STATE_ZOMBIE | STATE_IDLE)) {
			wait.reason = 0;
		} else if (state & STATE_BITS) {
			TRY(read_chain(finder, item, err, &clues, &wait.stack));
			wait.reason = clues.reason;
			wait.system_call = clues.call->name;
		}
		wait.thread = author->thread;
		if (finder->has_switch_records)
			author->sampled = wait;
		else
			TRY(switch_out(finder, author, wait, err));
	}
	return finder->has_switch_records
		       ? 0
		       : switch_in(finder, thread_in_field(finder, &item->sample, "next_pid"), err);
}

/* sched_wakeup may fire on the CPU of the thread that is woken, under whatever runs there. So may a
 * soft interrupt, though one for a local socket runs on behalf of the sender. */
static int take_waking(struct wait_finder *finder, const struct item *item,
		       const struct thread_in_view *author, bool is_late, struct hind_error *err)
{
	struct thread_in_view *target = thread_in_field(finder, &item->sample, "pid");
	struct wake_up waker = { .time = finder->now };
	uint64_t flags = 0;
	if (!target || (target->is_waiting && target->wait.waker.time))
		return 0;

	struct stack_clues clues = { 0 };
	struct kernel_visit visit = { 0 };
	tracepoints_number(finder->tracepoints, &item->sample, "common_flags", &flags);
	bool is_soft = flags & IN_SOFT_INTERRUPT;
	if (!(flags & (IN_HARD_INTERRUPT | IN_NMI))) {
		TRY(read_chain(finder, item, err, &clues, &waker.stack));
		if (!author && !is_soft)
			return 0;
		if (author && !(is_soft && clues.is_in_interrupt))
			waker.thread = author->thread;
	}
	if (waker.thread && finder->gives_stacks)
		TRY(wait_stacks_at(finder->stacks, waker.thread, finder->now, err, &visit));
	bool is_guess = is_late || (is_soft && !(clues.call && clues.call->name));
	waker.stack = !waker.thread ? NO_STACK : visit.stack ? visit.stack : waker.stack;
	waker.evidence = !waker.thread ? HIND_WAKER_NONE
			 : is_guess    ? HIND_WAKER_GUESSED
				       : HIND_WAKER_RECORDED;

	if (!target->is_waiting) {
		target->early_waker = waker;
	} else if (wait_is_blocked(&target->wait)) {
		target->wait.waker = waker;
		target->wait.flags |= waker.thread ? 0 : HIND_WAIT_ENDED_BY_INTERRUPT;
	}
	return 0;
}

static int take_sample(struct wait_finder *finder, const struct item *item, struct hind_error *err)
{
	const struct perf_event *event = item->sample.event;
	uint8_t kind = event->index < finder->event_kinds.count
			       ? finder->event_kinds.items[event->index]
			       : SCHEDULER_OTHER;
	if (finder->sources.has_system_calls)
		return 0;

	struct thread_in_view *author =
		kind ? author_of(finder, item) : finder_thread(finder, item->context.thread);
	/* A recording of some threads lacks the switches to them from all others. */
	if (author && author->is_waiting && !finder->has_switch_records &&
	    (kind || finder->now > author->wait.start + LONGEST_SWITCH_NS))
		switches_end_unseen(finder, author, 0);
	if (kind == SCHEDULER_SWITCH)
		return take_switch(finder, item, author, err);
	return kind ? take_waking(finder, item, author, kind == SCHEDULER_WAKEUP, err) : 0;
}

static int read_item(struct wait_finder *finder, struct hind_error *err)
{
	int status;

	do
		status = finder->records->next(finder->records, err, &finder->next_item);
	while (status > 0 && (!finder->next_item->record->id.time ||
			      finder->next_item->record->id.time == END_OF_TIME));
	if (status <= 0)
		finder->next_item = NULL;
	return status < 0 ? status : 0;
}

int switches_take_item(struct wait_finder *finder, struct hind_error *err)
{
	const struct item *item = finder->next_item;

	finder->now = max_u64(finder->now, item->record->id.time);
	TRY(item->kind == ITEM_SAMPLE ? take_sample(finder, item, err)
				      : take_record(finder, item->record, err));
	return read_item(finder, err);
}

static bool has_event(const struct perf_header *header, const char *name)
{
	vec_for_each(event, &header->events)
		if (!strcmp((*event)->name, name))
			return true;
	return false;
}

/* False when out of memory. */
static bool sort_events(struct wait_finder *finder, const struct perf_header *header,
			bool *has_samples)
{
	bool has_waking = has_event(header, "sched:sched_waking");
	if (!vec_extend_to(&finder->event_kinds, header->events.count))
		return false;

	vec_for_each(each, &header->events) {
		const struct perf_event *event = *each;
		uint8_t kind = SCHEDULER_OTHER;
		if (!(event->attr.sample_type & SAMPLE_TIME))
			continue;
		if (!strcmp(event->name, "sched:sched_switch"))
			kind = SCHEDULER_SWITCH;
		else if (!strcmp(event->name,
				 has_waking ? "sched:sched_waking" : "sched:sched_wakeup"))
			kind = has_waking ? SCHEDULER_WAKING : SCHEDULER_WAKEUP;
		finder->event_kinds.items[event->index] = kind;
		finder->has_switch_records |= event->attr.context_switch;
		finder->sources.has_switches |=
			kind == SCHEDULER_SWITCH || event->attr.context_switch;
		finder->sources.has_wakings |= kind >= SCHEDULER_WAKING;
		*has_samples |= kind != SCHEDULER_OTHER;
	}
	return true;
}

int switches_open(struct wait_finder *finder, const struct wait_options *options,
		  struct hind_error *err)
{
	const struct recording *recording = finder->recording;
	const struct perf_header *header = recording_header(recording);
	struct source_options source = { .chains = options->chains };
	bool has_samples = false;

	if (header && !sort_events(finder, header, &has_samples))
		return fail_memory(err);
	if (!finder->sources.has_switches)
		return 0;
	if (has_samples)
		TRY(tracepoints_load(header, err, &finder->tracepoints));
	if (has_samples && !finder->stacks) {
		struct wait_stack_options names = { .profile = &finder->own_profile,
						    .tree = &finder->own_tree,
						    .ignores_trace = true };
		TRY(profile_init(&finder->own_profile, err));
		TRY(wait_stacks_open(recording, &names, err, &finder->stacks));
	}
	finder->guesses_wakers = finder->gives_stacks && wait_stacks_follow_trace(finder->stacks) &&
				 !finder->sources.has_wakings && !finder->sources.has_system_calls;
	if (finder->guesses_wakers)
		wait_stacks_recent(finder->stacks);

	source.chains.ignores_trace = true;
	if (!finder->sources.has_system_calls)
		source.progress = options->progress;
	TRY(sample_source_open(recording, &source, err, &finder->records));
	return read_item(finder, err);
}
