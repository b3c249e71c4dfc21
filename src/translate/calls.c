#include "translate/calls.h"

#include "translate/log_reader.h"
#include "translate/tsc.h"

/* Calls that never return, as after a longjmp, must not pile up for ever. */
enum { MOST_OPEN_CALLS = 1 << 18 };
/* Go moves a stack when it grows, to another whose size is also a multiple of this. */
enum { SMALLEST_GO_STACK = 2048 };

struct open_call {
	int32_t tid;
	uint32_t return_top; /* of that thread's encoder */
	uint64_t start, shown_start, recorder_ticks;
};

void take_snapshot(struct tasks *tasks, uint64_t rank)
{
	if (!trace_file_begin_snapshot(&tasks->trace, rank))
		return;
	vec_for_each(process, &tasks->processes) {
		vec_for_each(each, &(*process)->threads) {
			struct translated_thread *thread = *each;
			struct pt_encoder *encoder = &thread->trace.encoder;
			encode_pending_syscall(tasks, thread);
			bool is_running = encoder->enabled;
			if (is_running)
				pt_encode_interrupt(encoder, thread->flow.ip);
			trace_file_add_to_snapshot(&tasks->trace, &thread->trace);
			if (is_running)
				pt_encode_enable(encoder, thread->flow.ip);
		}
	}
	trace_file_end_snapshot(&tasks->trace);
}

void forget_open_calls(struct tasks *tasks, struct address_space *space)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&space->open_calls, entry));)
		free(entry->pointer);
	tasks->result->slow_calls.untimed += space->open_calls.count;
	table_free(&space->open_calls);
}

/* A call is known by its return address and its place on the stack, which hold whatever becomes of
 * the frames above it and whichever thread goes on with it. Go keeps the goroutine in r14. */
static struct table_entry key_of(const struct address_space *space, const struct log_event *event)
{
	uint64_t return_address = event->data[0], stack = event->data[1];
	if (!space->moves_stacks)
		return (struct table_entry){ .key = return_address, .subkey = stack };
	return (struct table_entry){ .key = return_address | stack % SMALLEST_GO_STACK << 52,
				     .subkey = event->data[2] };
}

/* The trace dates code as if it had not been pre-empted since the last stamp, which would move that
 * wait into a call or out of it. */
static uint64_t true_time(const struct translated_thread *thread)
{
	return max_u64(thread->trace.encoder.now, thread->flow.recorder_since);
}

/* A call can reach the entry again, as after a signal there or when Go has grown its stack. A new
 * one in the place of one that never returned comes by a call instruction of its own. */
static bool is_another_call(const struct open_call *open, const struct translated_thread *thread)
{
	const struct pt_encoder *encoder = &thread->trace.encoder;
	return encoder->returns[encoder->return_top % PT_ENCODER_RETURN_DEPTH] ==
		       thread->trigger_event.data[0] &&
	       (open->tid != thread->trace.tid || open->return_top != encoder->return_top);
}

static void open_call(struct tasks *tasks, struct translated_thread *thread)
{
	struct address_space *space = thread->process->space;
	struct table_entry key = key_of(space, &thread->trigger_event);
	if (space->open_calls.count == MOST_OPEN_CALLS)
		forget_open_calls(tasks, space);
	struct open_call *call = table_pointer(&space->open_calls, key.key, key.subkey);
	if (call) {
		tasks->result->slow_calls.untimed += is_another_call(call, thread);
	} else {
		call = malloc(sizeof(*call));
		struct table_entry *entry =
			call ? table_insert(&space->open_calls, key.key, key.subkey) : NULL;
		if (!entry) {
			free(call);
			tasks->trace.out_of_memory = true;
			return;
		}
		entry->pointer = call;
	}
	*call = (struct open_call){ .tid = thread->trace.tid,
				    .return_top = thread->trace.encoder.return_top,
				    .start = true_time(thread),
				    .shown_start = thread->trace.encoder.now,
				    .recorder_ticks = thread->flow.recorder_ticks };
}

/* What the other threads did meanwhile may be why the trigger was slow. */
static void take_snapshot_for(struct tasks *tasks, const struct translated_thread *cause,
			      uint64_t rank)
{
	for_each_log(thread, tasks)
		if (thread != cause)
			read_log_while_it_moves(tasks, thread);
	take_snapshot(tasks, rank);
}

/* The recorder's own time does not make a call slow, or the first one would always be. */
static void close_call(struct tasks *tasks, struct translated_thread *thread)
{
	const struct software_processor *processor = &tasks->trace.processor;
	struct address_space *space = thread->process->space;
	struct table_entry key = key_of(space, &thread->trigger_event);
	AUTO_FREE struct open_call *open = table_pointer(&space->open_calls, key.key, key.subkey);
	if (!open)
		return;
	table_remove(&space->open_calls, key.key, key.subkey);

	uint64_t end = max_u64(open->start, true_time(thread));
	uint64_t not_its_own = open->start - open->shown_start;
	if (open->tid == thread->trace.tid)
		not_its_own += thread->flow.recorder_ticks - open->recorder_ticks;
	struct slow_call dropped, call = {
		.pid = thread->trace.pid,
		.tid = thread->trace.tid,
		.start_ns = processor->time_zero + ns_of_ticks(processor, open->shown_start),
		.end_ns = processor->time_zero + ns_of_ticks(processor, end),
	};
	call.recorder_ns =
		min_u64(ns_of_ticks(processor, not_its_own), call.end_ns - call.start_ns);
	struct slow_calls *calls = &tasks->result->slow_calls;
	if (!slow_calls_count(calls, slow_call_length(&call)))
		return;

	take_snapshot_for(tasks, thread, slow_call_length(&call));
	const struct translated_thread *caller = table_pointer(&tasks->threads, open->tid, 0);
	call.lacks_start = caller && !thread_trace_reaches(&caller->trace, open->shown_start);
	tasks->trace.out_of_memory |= !slow_calls_keep(calls, &call, &dropped);
	tasks->result->software.trigger = TRIGGER_REACHED;
}

static void follow_trigger_event(struct tasks *tasks, struct translated_thread *thread)
{
	thread->has_trigger_event = false;
	if (tasks->is_ending)
		return;
	if (thread->trigger_event.type == EVENT_TRIGGER_RETURN)
		close_call(tasks, thread);
	else if (tasks->options->software->slower_than)
		open_call(tasks, thread);
	else
		thread->has_entered_trigger = true;
}

static void take_triggered_snapshot(struct tasks *tasks, struct translated_thread *thread)
{
	struct software_result *result = &tasks->result->software;
	thread->wants_snapshot = thread->has_entered_trigger = false;
	if (result->trigger != TRIGGER_REACHED && !tasks->is_ending) {
		take_snapshot_for(tasks, thread, SNAPSHOT_NOW);
		result->trigger = TRIGGER_REACHED;
	}
}

/* A thread whose log stands at an event of the trigger, or just after the trigger's entry. */
struct waiting_thread {
	uint64_t time;
	struct translated_thread *thread;
};

static bool waits(const struct translated_thread *thread)
{
	return thread->has_trigger_event || thread->wants_snapshot;
}

static bool is_of(const struct translated_thread *thread, const struct translated_process *process)
{
	return !process || thread->process == process;
}

static bool any_waits(const struct tasks *tasks, const struct translated_process *process)
{
	for_each_log(thread, tasks)
		if (waits(thread) && is_of(thread, process))
			return true;
	return false;
}

bool follow_trigger_events(struct tasks *tasks, const struct translated_process *process,
			   uint64_t horizon)
{
	if (!tasks->options->software->trigger || !any_waits(tasks, process))
		return false;

	/* A call may return on another thread, so any log may hold the next event. */
	VEC(struct waiting_thread) waiting = { 0 };
	for_each_log(thread, tasks) {
		if (!is_of(thread, process))
			continue;
		read_log_while_it_moves(tasks, thread);
		struct waiting_thread added = { .time = thread->trigger_event.time,
						.thread = thread };
		tasks->trace.out_of_memory |= waits(thread) && !vec_push(&waiting, added);
	}
	while (waiting.count) {
		struct waiting_thread *first = waiting.items;
		vec_for_each(each, &waiting)
			first = each->time < first->time ? each : first;
		if (first->time > horizon)
			break;

		struct translated_thread *thread = first->thread;
		if (thread->has_trigger_event)
			follow_trigger_event(tasks, thread);
		else
			take_triggered_snapshot(tasks, thread);
		read_log_while_it_moves(tasks, thread);
		first->time = thread->trigger_event.time;
		if (!waits(thread))
			*first = waiting.items[--waiting.count];
	}
	bool any_left = waiting.count;
	vec_free(&waiting);
	return any_left;
}
