#include "translate/calls.h"

#include "translate/log_reader.h"
#include "translate/tsc.h"

/* Calls that never return, as after a longjmp, must not pile up for ever. */
enum { MOST_OPEN_CALLS = 1 << 18 };
/* Go moves a stack when it grows, to another whose size is also a multiple of this. */
enum { SMALLEST_GO_STACK = 2048 };

struct open_call {
	int32_t tid;
	uint64_t start, recorder_ticks;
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

static void open_call(struct tasks *tasks, struct translated_thread *thread)
{
	struct address_space *space = thread->process->space;
	struct table_entry key = key_of(space, &thread->trigger_event);
	if (space->open_calls.count == MOST_OPEN_CALLS)
		forget_open_calls(tasks, space);
	struct open_call *call = table_pointer(&space->open_calls, key.key, key.subkey);
	if (!call) {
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
				    .start = thread->trace.encoder.now,
				    .recorder_ticks = thread->flow.recorder_ticks };
}

/* The recorder's own time does not make a call slow, or the first one would always be. */
static uint64_t close_call(struct tasks *tasks, struct translated_thread *thread)
{
	const struct software_processor *processor = &tasks->trace.processor;
	struct address_space *space = thread->process->space;
	struct table_entry key = key_of(space, &thread->trigger_event);
	AUTO_FREE struct open_call *open = table_pointer(&space->open_calls, key.key, key.subkey);
	if (!open)
		return 0;
	table_remove(&space->open_calls, key.key, key.subkey);

	uint64_t end = max_u64(open->start, thread->trace.encoder.now);
	uint64_t own = open->tid == thread->trace.tid
			       ? thread->flow.recorder_ticks - open->recorder_ticks
			       : 0;
	struct slow_call dropped, call = {
		.pid = thread->trace.pid,
		.tid = thread->trace.tid,
		.start_ns = processor->time_zero + ns_of_ticks(processor, open->start),
		.end_ns = processor->time_zero + ns_of_ticks(processor, end),
	};
	call.recorder_ns = min_u64(ns_of_ticks(processor, own), call.end_ns - call.start_ns);
	struct slow_calls *calls = &tasks->result->slow_calls;
	if (!slow_calls_count(calls, slow_call_length(&call)))
		return 0;
	tasks->trace.out_of_memory |= !slow_calls_keep(calls, &call, &dropped);
	tasks->result->software.trigger = TRIGGER_REACHED;
	return slow_call_length(&call);
}

uint64_t follow_trigger_event(struct tasks *tasks, struct translated_thread *thread)
{
	thread->has_trigger_event = false;
	if (tasks->is_ending)
		return 0;
	if (thread->trigger_event.type == EVENT_TRIGGER_RETURN)
		return close_call(tasks, thread);
	if (tasks->options->software->slower_than)
		open_call(tasks, thread);
	else
		thread->has_entered_trigger = true;
	return 0;
}
