#include "translate/rounds.h"

#include "translate/calls.h"
#include "translate/log_reader.h"
#include "translate/messages.h"

/* Less than this is not worth another thread, or another round without a wait. */
enum { BUSY_BYTES = 32 << 10 };
/* Far longer than a running thread goes without publishing its log. */
enum { SURELY_ASLEEP_TICKS = 1 << 28 };

#define for_each_log(thread, tasks)                                                                \
	for (struct table_entry *entry_ = NULL; (entry_ = table_next(&(tasks)->threads, entry_));) \
		for (struct translated_thread * (thread) = entry_->pointer; (thread);              \
		     (thread) = NULL)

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

static uint64_t unread(const struct translated_thread *thread)
{
	return thread->head - min_u64(thread->head, thread->position);
}

/* Returns whether any log was long. */
static bool read_shares(struct tasks *tasks)
{
	VEC(struct log_task) long_ones = { 0 };
	for_each_log(thread,
		     tasks) if (unread(thread) &&
				(unread(thread) < BUSY_BYTES ||
				 !vec_push(&long_ones,
					   (struct log_task){ .task = { .run = run_log_task },
							      .tasks = tasks,
							      .thread = thread })))
		read_log(tasks, thread);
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

static void read_while_it_moves(struct tasks *tasks, struct translated_thread *thread)
{
	for (uint64_t before = 0; unread(thread) && unread(thread) != before;
	     read_log(tasks, thread))
		before = unread(thread);
}

/* What the other threads did meanwhile may be why the trigger was slow. */
static void take_snapshot_for(struct tasks *tasks, const struct translated_thread *cause,
			      uint64_t rank)
{
	for_each_log(thread, tasks) if (thread != cause) read_while_it_moves(tasks, thread);
	take_snapshot(tasks, rank);
}

/* Returns whether the log can be read further now. */
static bool attend_to(struct tasks *tasks, struct translated_thread *thread)
{
	struct software_result *result = &tasks->result->software;
	if (thread->has_trigger_event) {
		uint64_t rank = follow_trigger_event(tasks, thread);
		if (rank)
			take_snapshot_for(tasks, thread, rank);
		return true;
	}
	if (!thread->wants_snapshot)
		return false;
	thread->wants_snapshot = thread->has_entered_trigger = false;
	if (result->trigger != TRIGGER_REACHED && !tasks->is_ending) {
		take_snapshot_for(tasks, thread, SNAPSHOT_NOW);
		result->trigger = TRIGGER_REACHED;
	}
	return true;
}

static int finish_reading(struct tasks *tasks, struct translated_thread *thread, bool catches_up,
			  struct hind_error *err)
{
	if (catches_up)
		read_while_it_moves(tasks, thread);
	while (attend_to(tasks, thread))
		read_while_it_moves(tasks, thread);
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
			if (thread->slot && thread->has_ended && !unread(thread))
				end_log(tasks, thread, true);
		}
	}
}

/* The heads come first. Then the messages and switches cover all that the logs say up to them. */
int read_round(struct tasks *tasks, bool catches_up, struct hind_error *err,
	       struct round_outcome *out)
{
	*out = (struct round_outcome){ 0 };
	for_each_log(thread, tasks)
	{
		thread->has_ended = thread->slot->has_ended;
		thread->head = thread->slot->head;
	}
	for (size_t i = 0; i < tasks->spaces.count; i++)
		TRY(read_messages(tasks, tasks->spaces.items[i], err, &out->had_messages));
	read_switches(tasks);
	out->is_busy = read_shares(tasks);
	for_each_log(thread, tasks) TRY(finish_reading(tasks, thread, catches_up, err));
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
	vec_for_each(each, &process->threads) {
		struct translated_thread *thread = *each;
		struct pt_encoder *encoder = &thread->trace.encoder;
		if (!thread->slot)
			continue;
		TRY(finish_reading(tasks, thread, true, err));
		encode_pending_syscall(tasks, thread);
		if (ending == LOGS_REPLACED && process->threads.count > 1)
			thread->slot->prepared = 0; /* what was not published is still in it */
		if (encoder->enabled && ending != LOGS_KILLED)
			pt_encode_interrupt(encoder, thread->flow.ip);
		/* The trace of a killed thread simply stops, after its last branch. */
		encoder->enabled = false;
		thread->wants_snapshot = thread->has_entered_trigger;
		attend_to(tasks, thread);
	}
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
