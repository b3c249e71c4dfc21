#include "emulate/threads.h"

#include "emulate/deaths.h"
#include "pt/pause.h"
#include "record/software/syscall_notes.h"
#include "record/software/syscall_numbers.h"

/* A PSB can be placed after this many blocks. */
enum { WORDS_PER_STEP = 256 };

void guest_set_name(struct emulated_tasks *tasks, struct guest_thread *thread, const char *name,
		    bool exec)
{
	memcpy(thread->name, name, TASK_NAME_SIZE - 1);
	trace_file_comm(tasks->trace, thread->trace.pid, thread->trace.tid, thread->name, exec,
			flow_time(&thread->flow));
}

/* The samples lie just inside the time for which tracing is off. */
static void follow_syscall(struct emulated_tasks *tasks, struct guest_thread *thread,
			   const struct thread_event *event)
{
	enum { QEMU_SIGRETURN = -513 }; /* the result of a call that does not return */
	struct guest_syscall *call = &thread->syscall;
	int32_t pid = thread->trace.pid, tid = thread->trace.tid;
	uint64_t tsc = flow_time(&thread->flow);

	if (event->word == (WORD_IS_EVENT | THREAD_ARGUMENTS)) {
		memmove(call->arguments, call->arguments + 2,
			sizeof(call->arguments) - 2 * sizeof(uint64_t));
		call->arguments[SYSCALL_ARGUMENTS - 2] = event->value;
		call->arguments[SYSCALL_ARGUMENTS - 1] = event->frame;
	} else if (event->word == (WORD_IS_EVENT | THREAD_SYSCALL)) {
		call->number = (int64_t)event->frame;
		if (call->number == X64_EXIT_GROUP)
			deaths_see_exit(&tasks->trace->deaths, pid, call->arguments[0]);
		call->ip = thread->flow.pending.start + thread->flow.pending.size;
		trace_file_syscall(tasks->trace, pid, tid, call, SYSCALL_ENTRY, tsc + TICKS_PER_NS);
		syscall_note_entry(&thread->trace.encoder, call);
	} else if (event->word == (WORD_IS_EVENT | THREAD_OUTCOME)) {
		call->detail = event->value;
		call->has_blocked = event->frame;
	} else if (event->word == (WORD_IS_EVENT | THREAD_RETURN) && call->ip) {
		call->result = (int64_t)event->frame;
		syscall_note_return(&thread->trace.encoder, call);
		if (call->result != QEMU_SIGRETURN)
			trace_file_syscall(tasks->trace, pid, tid, call, SYSCALL_EXIT,
					   tsc - TICKS_PER_NS);
		call->ip = 0;
	}
}

/* Only the real clock can order threads, so one thread alone needs it only at system calls. */
static void note_real_time(const struct emulated_tasks *tasks, struct guest_thread *thread,
			   const struct thread_event *event)
{
	struct pt_encoder *encoder = &thread->trace.encoder;
	bool starts_call = event->frame;

	if (starts_call ? !thread->syscall.ip : !encoder->enabled || tasks->thread_count == 1)
		return;
	if (!starts_call)
		pt_encode_maintenance(encoder, pause_payload(NOTE_VIRTUAL_TIME, encoder->now));
	pt_encode_maintenance(encoder, pause_payload(NOTE_REAL_TIME, event->value));
}

static void note_creator(struct guest_process *process, struct guest_thread *thread)
{
	thread->as_creator = (struct creator){ .pid = process->pid,
					       .tid = thread->trace.tid,
					       .time = flow_time(&thread->flow) };
	memcpy(thread->as_creator.name, thread->name, TASK_NAME_SIZE);
	process->creator = thread->as_creator;
}

static void follow_event(struct emulated_tasks *tasks, struct guest_process *process,
			 struct guest_thread *thread, const struct thread_event *event)
{
	if (event->word == (WORD_IS_EVENT | THREAD_CLOCK)) {
		note_real_time(tasks, thread, event);
		return;
	}
	flow_follow_event(&thread->flow, event);
	deaths_follow_event(&tasks->trace->deaths, &thread->trace, &thread->flow, event,
			    &thread->signal_info);
	follow_syscall(tasks, thread, event);
	if (event->word == (WORD_IS_EVENT | THREAD_SYSCALL)) {
		thread->awaits_thread = event->value == SYSCALL_CREATES_THREAD;
		if (thread->awaits_thread || event->value == SYSCALL_CREATES_PROCESS)
			note_creator(process, thread);
	} else if (event->word == (WORD_IS_EVENT | THREAD_RETURN) && thread->awaits_thread) {
		thread->as_creator.new_tid = (int32_t)event->frame;
		if (thread->as_creator.new_tid > 0 &&
		    !vec_push(&process->creators, thread->as_creator))
			tasks->trace->out_of_memory = true;
	} else if (event->word == (WORD_IS_EVENT | THREAD_NAME)) {
		uint64_t name[] = { event->value, event->frame };
		if (strncmp(thread->name, (const char *)name, TASK_NAME_SIZE) != 0)
			guest_set_name(tasks, thread, (const char *)name, false);
	}
}

static void note_trigger(struct emulated_tasks *tasks, struct guest_thread *thread)
{
	thread->flow.reached_trigger = false;
	thread_trace_bound(tasks->trace, &thread->trace);
	if (tasks->result->trigger != TRIGGER_REACHED)
		tasks_write(tasks);
	tasks->result->trigger = TRIGGER_REACHED;
}

/* Reads until the ring is empty or names a block whose message has not been read. */
static void read_thread(struct emulated_tasks *tasks, struct guest_process *process,
			struct guest_thread *thread)
{
	struct ring *ring = thread->ring;
	if (!ring)
		return;
	uint32_t head = ring->head, tail = ring->tail, first = tail;
	for (size_t done = 1; done && tail != head; tail += done) {
		uint32_t index = tail % RING_WORDS;
		size_t count = min_u64(min_u64(head - tail, RING_WORDS - index), WORDS_PER_STEP);
		if (ring->words[index] & WORD_IS_EVENT) {
			struct thread_event event;
			done = min_u64(EVENT_WORDS, head - tail);
			ring_read(ring, tail, &event, EVENT_WORDS);
			follow_event(tasks, process, thread, &event);
		} else {
			done = flow_follow_blocks(&thread->flow, &process->blocks,
						  ring->words + index, count);
		}
		if (thread->flow.reached_trigger)
			note_trigger(tasks, thread);
	}
	if (tail == first)
		return;
	tasks->words_read += tail - first;
	ring->tail = tail;
	channel_wake(&ring->writer_waits);
	thread_trace_bound(tasks->trace, &thread->trace);
}

void guest_read_threads(struct emulated_tasks *tasks, struct guest_process *process)
{
	vec_for_each(thread, &process->threads)
		read_thread(tasks, process, *thread);
}

/* There may be thousands of other threads, which have no say in it. */
void guest_read_creator(struct emulated_tasks *tasks, struct guest_process *process,
			const struct message *message)
{
	struct guest_thread *thread =
		tasks->ring_owners.items[message->task.creator % CHANNEL_RINGS];
	if (thread && thread->trace.pid == process->pid) {
		read_thread(tasks, process, thread);
		if (thread->as_creator.tid)
			process->creator = thread->as_creator;
	}
	vec_for_each(creator, &process->creators) {
		if (message->type == MESSAGE_THREAD && creator->new_tid == message->task.tid) {
			process->creator = *creator;
			*creator = process->creators.items[--process->creators.count];
			break;
		}
	}
}
