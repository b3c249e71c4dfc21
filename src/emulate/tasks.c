/* Threads have clocks of their own, so a change of code needs care. Code at a new address is dated
 * to the start of its program, which suits every clock. Code that replaces other code is dated
 * after all the clocks of its process, and its threads pause until then. */
#include "emulate/tasks.h"

#include "emulate/threads.h"
#include "image/companions.h"

#define FIRST_TSC (1000000000ULL * TICKS_PER_NS)

/* Between a sideband record and the code on either side, so that their order is clear. */
enum { MARGIN_TICKS = 1000 * TICKS_PER_NS };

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
	guest_read_threads(tasks, process);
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
	guest_read_threads(tasks, process);
	while (process->threads.count > 1)
		remove_thread(tasks, process, process->threads.count - 1);
	if (!process->threads.count && !add_thread(tasks, process, pid, FIRST_TSC))
		return fail_memory(err);
	struct guest_thread *leader = process->threads.items[0];
	stop_thread(tasks, leader);

	leader->flow.resume_time = time_after_all(tasks, process);
	guest_set_name(tasks, leader, process->ring->program_name, true);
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
	guest_read_creator(tasks, process, message);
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

	guest_read_creator(tasks, parent, message);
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
		guest_read_threads(tasks, process);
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
		guest_read_threads(tasks, process);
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
