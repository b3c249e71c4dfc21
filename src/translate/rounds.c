#include "translate/rounds.h"

#include "translate/calls.h"
#include "translate/log_reader.h"
#include "translate/messages.h"

/* Less than this is not worth another thread, or another round without a wait. */
enum { BUSY_BYTES = 32 << 10 };
/* Far longer than a running thread goes without publishing its log. */
enum { SURELY_ASLEEP_TICKS = 1 << 28 };

struct log_task {
	struct task task;
	struct tasks *tasks;
	struct translated_thread *thread;
};

static void run_log_task(struct task *task, unsigned worker)
{
	(void)worker;
	struct log_task *log = (struct log_task *)task;
	read_log(log->tasks, log->thread);
}

/* Returns whether any log was long. */
static bool read_shares(struct tasks *tasks)
{
	VEC(struct log_task) long_ones = { 0 };
	for_each_log(thread, tasks) {
		struct log_task log = { .task.run = run_log_task,
					.tasks = tasks,
					.thread = thread };
		if (unread_size(thread) &&
		    (unread_size(thread) < BUSY_BYTES || !vec_push(&long_ones, log)))
			read_log(tasks, thread);
	}
	for (size_t i = 1; i < long_ones.count; i++)
		pool_submit(tasks->pool, &long_ones.items[i].task);
	for (size_t i = 0; i < long_ones.count; i++) {
		if (i)
			pool_wait(tasks->pool, &long_ones.items[i].task);
		else
			read_log(tasks, long_ones.items[0].thread);
	}
	bool any = long_ones.count;
	vec_free(&long_ones);
	return any;
}

static int check_log(const struct translated_thread *thread, struct hind_error *err)
{
	return thread->is_damaged
		       ? fail(err, HIND_ERR_FORMAT,
			      "process %d has overwritten the recorder's memory", thread->trace.pid)
		       : 0;
}

static void end_finished_logs(struct tasks *tasks)
{
	vec_for_each(process, &tasks->processes) {
		for (size_t i = (*process)->threads.count; i--;) {
			struct translated_thread *thread = (*process)->threads.items[i];
			if (thread->slot && thread->has_ended && !unread_size(thread) &&
			    !thread->has_trigger_event)
				end_log(tasks, thread, true);
		}
	}
}

static int read_all_messages(struct tasks *tasks, struct hind_error *err, bool *any)
{
	for (size_t i = 0; i < tasks->spaces.count; i++)
		TRY(read_messages(tasks, tasks->spaces.items[i], err, any));
	return 0;
}

/* All events of the trigger that led to one of this time or earlier have been published by now. One
 * that has been read counts whatever its time says, so that no log can wait for ever. */
static uint64_t find_horizon(const struct tasks *tasks)
{
	uint64_t horizon = read_tsc();
	for_each_log(thread, tasks)
		horizon = max_u64(horizon, thread->trigger_event.time);
	return horizon;
}

/* The heads come first. Then the messages and switches cover all that the logs say up to them. */
int read_round(struct tasks *tasks, bool catches_up, struct hind_error *err,
	       struct round_outcome *out)
{
	*out = (struct round_outcome){ 0 };
	uint64_t horizon = UINT64_MAX;
	if (tasks->options->software->slower_than) {
		horizon = find_horizon(tasks);
		/* A new thread may have logged some of those events. */
		TRY(read_all_messages(tasks, err, &out->had_messages));
	}
	for_each_log(thread, tasks) {
		thread->has_ended = thread->slot->has_ended;
		thread->head = thread->slot->head;
	}
	TRY(read_all_messages(tasks, err, &out->had_messages));
	read_switches(tasks);
	out->is_busy = read_shares(tasks);
	if (catches_up)
		for_each_log(thread, tasks)
			read_log_while_it_moves(tasks, thread);
	out->is_busy |= follow_trigger_events(tasks, NULL, horizon);
	for_each_log(thread, tasks)
		TRY(check_log(thread, err));
	end_finished_logs(tasks);
	return trace_file_check(&tasks->trace, err);
}

int read_last_logs(struct tasks *tasks, struct translated_process *process, enum log_ending ending,
		   struct hind_error *err)
{
	bool had_messages;
	if (!process->space)
		return 0;
	TRY(read_messages(tasks, process->space, err, &had_messages));
	read_switches(tasks);
	vec_for_each(each, &process->threads) {
		struct translated_thread *thread = *each;
		if (thread->slot && ending == LOGS_KILLED && !thread->slot->has_ended)
			find_end_of_log(thread);
		else if (thread->slot)
			thread->head = thread->slot->head;
	}
	vec_for_each(thread, &process->threads)
		if ((*thread)->slot)
			read_log_while_it_moves(tasks, *thread);
	follow_trigger_events(tasks, process, UINT64_MAX);
	vec_for_each(each, &process->threads) {
		struct translated_thread *thread = *each;
		struct pt_encoder *encoder = &thread->trace.encoder;
		if (!thread->slot)
			continue;
		TRY(check_log(thread, err));
		encode_pending_syscall(tasks, thread);
		if (ending == LOGS_REPLACED && process->threads.count > 1)
			thread->slot->prepared = 0; /* what was not published is still in it */
		if (encoder->enabled && ending != LOGS_KILLED)
			pt_encode_interrupt(encoder, thread->flow.ip);
		/* The trace of a killed thread simply stops, after its last branch. */
		encoder->enabled = false;
		thread->wants_snapshot = thread->has_entered_trigger;
	}
	follow_trigger_events(tasks, process, UINT64_MAX);
	return 0;
}

void write_traces(struct tasks *tasks)
{
	uint64_t long_ago = read_tsc() - SURELY_ASLEEP_TICKS;
	vec_for_each(process, &tasks->processes) {
		vec_for_each(each, &(*process)->threads) {
			struct translated_thread *thread = *each;
			struct translated_flow *flow = &thread->flow;
			if (!thread->slot ||
			    (flow->is_in_syscall && flow->syscall_time < long_ago &&
			     thread->slot->head == thread->position)) {
				encode_pending_syscall(tasks, thread);
				thread_trace_idle(&tasks->trace, &thread->trace, long_ago);
				flow->not_before = max_u64(flow->not_before, long_ago);
			}
			thread_trace_write(&tasks->trace, &thread->trace);
		}
	}
	trace_file_flush(&tasks->trace);
}
