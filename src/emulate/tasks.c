/* Threads have clocks of their own, so a change of code needs care. Code at a new address is dated
 * to the start of its program, which suits every clock. Code that replaces other code is dated
 * after all the clocks of its process, and its threads pause until then. */
#include "emulate/tasks.h"

#include "emulate/deaths.h"
#include "image/companions.h"
#include "pt/pause.h"
#include "record/software/syscall_notes.h"
#include "record/software/syscall_numbers.h"

#define FIRST_TSC (1000000000ULL * TICKS_PER_NS)

enum {
	/* Between a sideband record and the code on either side, so that their order is clear. */
	MARGIN_TICKS = 1000 * TICKS_PER_NS,
	/* A PSB can be placed after this many blocks. */
	WORDS_PER_STEP = 256,
};

const struct software_processor emulated_processor = {
	/* The number after the mark is the version of all that docs/emulation.md says of
	 * its files. */
	.description = "hindtrace emulator 1, one instruction a cycle @ 4.00GHz",
	.time_mult = (1U << 31) / TICKS_PER_NS,
	.time_shift = 31,
	.tsc_per_ctc = 128,
	/* Time is linear in instructions, so a decoder that interpolates needs no more MTCs. */
	.mtc_period = 3,
	.bus_ratio = 10 * TICKS_PER_NS,
};

/* A thread as it was when it asked for a new thread or process. */
struct creator {
	int32_t pid, tid;
	uint64_t time;
	char name[TASK_NAME_SIZE];
	int32_t new_tid; /* once the system call has returned */
};

struct guest_thread {
	struct ring *ring; /* NULL once the thread is gone */
	struct guest_flow flow;
	struct thread_trace trace;
	char name[TASK_NAME_SIZE];
	struct guest_syscall syscall; /* its `ip` is 0 outside one */
	struct creator as_creator;
	bool awaits_thread;
	struct thread_event signal_info; /* see deaths_follow_event() */
};

struct guest_process {
	struct ring *ring;
	int32_t pid, parent_pid;
	/* Once there is one, the first is the leader. It stays until the process ends. */
	VEC(struct guest_thread *) threads;
	struct block_list blocks;
	struct code_space code;
	trigger_addresses triggers;
	struct creator creator;	      /* of the latest task */
	VEC(struct creator) creators; /* of threads that are yet to be announced */
	uint64_t program_time;	      /* when the program, or the forked copy of it, started */
	uint64_t code_time;	      /* when code was last replaced */
	uint64_t latest_time;	      /* of a sideband record or a thread that is gone */
};

static void set_name(struct emulated_tasks *tasks, struct guest_thread *thread, const char *name,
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
			set_name(tasks, thread, (const char *)name, false);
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

static void read_threads(struct emulated_tasks *tasks, struct guest_process *process)
{
	vec_for_each(thread, &process->threads)
		read_thread(tasks, process, *thread);
}

/* Makes `creator` up to date. There may be thousands of other threads, which have no say in it. */
static void read_creator(struct emulated_tasks *tasks, struct guest_process *process,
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

static void set_ring(struct emulated_tasks *tasks, struct guest_thread *thread, struct ring *ring)
{
	if (thread->ring)
		tasks->ring_owners.items[thread->ring - tasks->channel->rings] = NULL;
	if (ring)
		tasks->ring_owners.items[ring - tasks->channel->rings] = thread;
	thread->ring = ring;
}

/* Of all that the process has done so far. */
static uint64_t latest_clock(struct emulated_tasks *tasks, struct guest_process *process)
{
	read_threads(tasks, process);
	uint64_t tsc = process->latest_time;
	vec_for_each(thread, &process->threads)
		tsc = max_u64(tsc, flow_time(&(*thread)->flow));
	return tsc;
}

static uint64_t time_after_all(struct emulated_tasks *tasks, struct guest_process *process)
{
	process->latest_time = latest_clock(tasks, process) + MARGIN_TICKS;
	return process->latest_time;
}

static struct guest_thread *add_thread(struct emulated_tasks *tasks, struct guest_process *process,
				       int32_t tid, uint64_t tsc)
{
	struct guest_thread *thread = calloc(1, sizeof(*thread));
	if (!thread || !vec_push(&process->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread_trace_begin(tasks->trace, &thread->trace, process->pid, tid, tsc);
	thread->flow.encoder = &thread->trace.encoder;
	tasks->thread_count++;
	tasks->result->threads++;
	tasks->result->processes += process->threads.count == 1;
	return thread;
}

static void stop_thread(struct emulated_tasks *tasks, struct guest_thread *thread)
{
	flow_stop(&thread->flow);
	/* A ring that may still be written to is never used again. */
	if (thread->ring && life_has_ended(&thread->ring->life))
		channel_release_ring(tasks->channel, thread->ring);
	set_ring(tasks, thread, NULL);
}

static void remove_thread(struct emulated_tasks *tasks, struct guest_process *process, size_t index)
{
	struct guest_thread *thread = process->threads.items[index];
	stop_thread(tasks, thread);
	uint64_t tsc = flow_time(&thread->flow) + MARGIN_TICKS;
	process->latest_time = max_u64(process->latest_time, tsc);
	trace_file_exit(tasks->trace, process->pid, thread->trace.tid, process->parent_pid,
			index ? tsc : process->latest_time);
	thread_trace_end(tasks->trace, &thread->trace);
	free(thread);
	tasks->thread_count--;
	process->threads.items[index] = process->threads.items[--process->threads.count];
}

static struct guest_process *add_process(struct emulated_tasks *tasks, struct ring *ring)
{
	struct guest_process *process = calloc(1, sizeof(*process));
	if (!process || !vec_push(&tasks->processes, process)) {
		free(process);
		return NULL;
	}
	process->ring = ring;
	return process;
}

static void remove_process(struct emulated_tasks *tasks, size_t index)
{
	struct guest_process *process = tasks->processes.items[index];
	while (process->threads.count)
		remove_thread(tasks, process, process->threads.count - 1);
	vec_free(&process->threads);
	vec_free(&process->creators);
	vec_free(&process->blocks.defined);
	code_space_free(&process->code);
	vec_free(&process->triggers);
	free(process);
	tasks->processes.items[index] = tasks->processes.items[--tasks->processes.count];
}

static int start_program(struct emulated_tasks *tasks, struct guest_process *process, int32_t pid,
			 struct hind_error *err)
{
	tasks->has_started = true;
	process->pid = pid;
	read_threads(tasks, process);
	while (process->threads.count > 1)
		remove_thread(tasks, process, process->threads.count - 1);
	if (!process->threads.count && !add_thread(tasks, process, pid, FIRST_TSC))
		return fail_memory(err);
	struct guest_thread *leader = process->threads.items[0];
	stop_thread(tasks, leader);

	leader->flow.resume_time = time_after_all(tasks, process);
	set_name(tasks, leader, process->ring->program_name, true);
	process->program_time = time_after_all(tasks, process);
	leader->flow.resume_time = time_after_all(tasks, process);
	/* No return in the new program may be matched with a call in the old. */
	leader->trace.encoder.until_psb = 0;
	process->blocks.defined.count = process->blocks.generation = 0;
	code_space_free(&process->code);
	vec_free(&process->triggers);
	return 0;
}

/* Of the task that `creator` asked for. */
static uint64_t birth_time(const struct guest_process *process)
{
	return max_u64(process->creator.time, process->code_time) + MARGIN_TICKS / 2;
}

static int start_thread(struct emulated_tasks *tasks, struct guest_process *process,
			const struct message *message, struct hind_error *err)
{
	struct ring *ring = &tasks->channel->rings[message->task.ring % CHANNEL_RINGS];
	if (process->threads.count && message->task.tid == process->pid) {
		set_ring(tasks, process->threads.items[0], ring);
		return 0;
	}
	read_creator(tasks, process, message);
	const struct creator *creator = &process->creator;
	uint64_t tsc = birth_time(process);
	if (!process->threads.count) {
		process->pid = message->task.pid;
		process->program_time = process->latest_time = tsc + MARGIN_TICKS;
	}
	int32_t tid = message->task.tid;
	trace_file_fork(tasks->trace, process->pid, tid, creator->pid, creator->tid, tsc);

	struct guest_thread *thread = add_thread(tasks, process, tid, tsc + 2 * MARGIN_TICKS);
	if (!thread)
		return fail_memory(err);
	set_ring(tasks, thread, ring);
	memcpy(thread->name, creator->name, TASK_NAME_SIZE);
	return 0;
}

static int fork_process(struct emulated_tasks *tasks, struct guest_process *parent,
			const struct message *message, struct hind_error *err)
{
	struct guest_process *child =
		add_process(tasks, &tasks->channel->rings[message->task.ring % CHANNEL_RINGS]);
	size_t count = parent->blocks.defined.count;
	if (!child || !code_space_copy(&parent->code, &child->code) ||
	    !vec_reserve(&child->blocks.defined, count))
		return fail_memory(err);
	vec_for_each(address, &parent->triggers)
		if (!vec_push(&child->triggers, *address))
			return fail_memory(err);
	if (count)
		memcpy(child->blocks.defined.items, parent->blocks.defined.items,
		       count * sizeof(struct guest_block));
	child->blocks.defined.count = count;
	child->blocks.generation = parent->blocks.generation;

	read_creator(tasks, parent, message);
	child->parent_pid = parent->pid;
	child->creator = parent->creator;
	child->code_time = parent->code_time;
	trace_file_expect_fork(tasks->trace, parent->pid, birth_time(child));
	parent->latest_time = max_u64(parent->latest_time, parent->creator.time);
	return 0;
}

static void announce_jitdump(struct emulated_tasks *tasks, struct guest_process *process,
			     const struct mapped_file *file)
{
	bool hides_code = code_space_had_code(&process->code, file->start, file->size);
	code_record_marker(tasks->code, process->pid, file,
			   hides_code ? time_after_all(tasks, process) : process->program_time);
}

/* No thread of the process runs another block before @tsc. */
static void pause_threads(struct emulated_tasks *tasks, struct guest_process *process, uint64_t tsc)
{
	vec_for_each(thread, &process->threads) {
		(*thread)->flow.pause_until = tsc;
		if (!(*thread)->flow.running)
			thread_trace_idle(tasks->trace, &(*thread)->trace, tsc);
	}
}

static int change_code(struct emulated_tasks *tasks, struct guest_process *process,
		       const struct message *message, struct hind_error *err)
{
	struct code_change change;
	if (message->type == MESSAGE_FILE) {
		struct mapped_file file = { .start = message->file.start,
					    .size = message->file.size,
					    .offset = message->file.offset,
					    .path = message->file.path };
		if (names_jitdump(file.path)) {
			announce_jitdump(tasks, process, &file);
			return 0;
		}
		TRY(code_add_file(tasks->code, &process->code, &file, err, &change));
		TRY(triggers_follow_file(&tasks->trigger, &change, err, &process->triggers));
		TRY(image_set_check(tasks->code->images, err));
	} else {
		TRY(code_add_page(tasks->code, &process->code, message->page.start,
				  message->page.bytes, err, &change));
	}
	if (!change.is_needed)
		return 0;

	uint64_t tsc = process->program_time;
	if (change.replaces_code) {
		tsc = time_after_all(tasks, process);
		process->code_time = process->latest_time = tsc + MARGIN_TICKS;
		pause_threads(tasks, process, process->code_time);
	}
	code_record_change(tasks->code, process->pid, &change, tsc);
	return 0;
}

/* A full trace keeps the page, so that the same code there needs no new copy. In a snapshot it
 * lasts until the latest clock. A thread that stayed behind that would need every page that ever
 * went. */
static int unmap_page(struct emulated_tasks *tasks, struct guest_process *process, uint64_t start,
		      struct hind_error *err)
{
	if (!tasks->trace->snapshot_size)
		return 0;
	uint64_t tsc = latest_clock(tasks, process);
	pause_threads(tasks, process, tsc);
	return code_unmap(tasks->code, &process->code, process->pid, start, GUEST_PAGE_SIZE,
			  tsc + MARGIN_TICKS, err);
}

static int add_block(struct guest_process *process, struct guest_block *block,
		     struct hind_error *err)
{
	code_note_run(&process->code, block->start, block->size);
	flow_note_block(block, triggers_within(&process->triggers, block->start, block->size));
	return vec_push(&process->blocks.defined, *block) ? 0 : fail_memory(err);
}

static int follow_message(struct emulated_tasks *tasks, struct guest_process *process,
			  struct message *message, struct hind_error *err)
{
	switch (message->type) {
	case MESSAGE_PROGRAM:
		return start_program(tasks, process, message->task.pid, err);
	case MESSAGE_THREAD:
		return start_thread(tasks, process, message, err);
	case MESSAGE_FORK:
		return fork_process(tasks, process, message, err);
	case MESSAGE_BLOCK:
		return add_block(process, &message->block, err);
	case MESSAGE_FORGET_BLOCKS:
		read_threads(tasks, process);
		process->blocks.defined.count = 0;
		process->blocks.generation ^= BLOCK_GENERATION;
		return 0;
	case MESSAGE_UNMAP:
		return unmap_page(tasks, process, message->page.start, err);
	default:
		return change_code(tasks, process, message, err);
	}
}

static int read_messages(struct emulated_tasks *tasks, struct guest_process *process,
			 struct hind_error *err)
{
	struct ring *ring = process->ring;
	uint32_t head = ring->head, tail = ring->tail;
	if (head == tail)
		return 0;
	tasks->words_read += head - tail;
	for (struct message message; tail != head; tail += message.words) {
		ring_read(ring, tail, &message, MESSAGE_HEADER_WORDS);
		if (message.type > MESSAGE_PAGE || message.words < MESSAGE_HEADER_WORDS ||
		    message.words > min_u64(head - tail, sizeof(message) / sizeof(uint32_t)))
			return fail(err, HIND_ERR_FORMAT,
				    "process %d has overwritten the emulator's memory",
				    process->pid);
		ring_read(ring, tail, &message, message.words);
		TRY(follow_message(tasks, process, &message, err));
	}
	ring->tail = tail;
	channel_wake(&ring->writer_waits);
	return 0;
}

static bool is_drained(const struct ring *ring)
{
	return ring->head == ring->tail;
}

static bool has_live_thread(const struct guest_process *process)
{
	return process->threads.count > 1 ||
	       (process->threads.count && process->threads.items[0]->ring);
}

/* Returns whether the process has ended. The order of the checks matters: only the living add to a
 * ring or to `starting`. */
static bool reap_threads(struct emulated_tasks *tasks, struct guest_process *process)
{
	for (size_t i = process->threads.count; i--;) {
		struct guest_thread *thread = process->threads.items[i];
		struct ring *ring = thread->ring;
		if (!ring || !is_drained(ring) || !life_has_ended(&ring->life) || !is_drained(ring))
			continue;
		if (i)
			remove_thread(tasks, process, i);
		else
			stop_thread(tasks, thread);
	}
	return !has_live_thread(process) && !process->ring->starting && is_drained(process->ring);
}

int tasks_read(struct emulated_tasks *tasks, struct hind_error *err)
{
	for (size_t i = 0; i < tasks->processes.count;) {
		struct guest_process *process = tasks->processes.items[i];
		TRY(read_messages(tasks, process, err));
		read_threads(tasks, process);
		if (reap_threads(tasks, process)) {
			channel_release_ring(tasks->channel, process->ring);
			remove_process(tasks, i);
		} else {
			i++;
		}
	}
	return trace_file_check(tasks->trace, err);
}

int tasks_expect_program(struct emulated_tasks *tasks, struct hind_error *err, struct ring **out)
{
	struct ring *ring = &tasks->channel->rings[channel_claim_ring(tasks->channel)];
	struct guest_process *process = add_process(tasks, ring);
	if (!process || !vec_extend_to(&tasks->ring_owners, CHANNEL_RINGS))
		return fail_memory(err);
	process->parent_pid = getpid();
	ring->starting = 1;
	*out = ring;
	return 0;
}

void tasks_write(struct emulated_tasks *tasks)
{
	struct trace_file *file = tasks->trace;
	bool is_snapshot = file->snapshot_size && trace_file_begin_snapshot(file, SNAPSHOT_NOW);
	vec_for_each(process, &tasks->processes) {
		vec_for_each(thread, &(*process)->threads) {
			if (is_snapshot) {
				flow_suspend(&(*thread)->flow);
				trace_file_add_to_snapshot(file, &(*thread)->trace);
			} else {
				thread_trace_write(file, &(*thread)->trace);
			}
		}
	}
	if (is_snapshot)
		trace_file_end_snapshot(file);
	trace_file_flush(file);
}

void tasks_stop(struct emulated_tasks *tasks, int32_t program)
{
	vec_for_each(process, &tasks->processes) {
		if (has_live_thread(*process) && (*process)->pid != program)
			software_result_add_left_behind(
				tasks->result, (*process)->threads.items[0]->name, (*process)->pid);
		vec_for_each(thread, &(*process)->threads)
			stop_thread(tasks, *thread);
	}
}

void tasks_end(struct emulated_tasks *tasks)
{
	while (tasks->processes.count)
		remove_process(tasks, tasks->processes.count - 1);
	vec_free(&tasks->processes);
	vec_free(&tasks->ring_owners);
	trigger_search_free(&tasks->trigger);
}
