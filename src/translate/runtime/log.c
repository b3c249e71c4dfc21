#include "translate/runtime/log.h"

#include <sys/mman.h>

#include "translate/runtime/messages.h"

enum {
	/* Room is given in steps, which start small for the sake of short threads. */
	FIRST_STEP = 4 << 10,
	STEP = 64 << 10,
	/* Past its room, the log is prepared as far as translated code usually gets. */
	USUAL_OVERRUN = 4 << 10,
	LONGEST_UNFINISHED_ENTRY = offsetof(struct log_event, data),
	RESUME_SIZE = offsetof(struct log_event, data[1]),
};

void log_event(struct runtime_thread *thread, enum log_event_type type, uint32_t value,
	       const uint64_t *data, size_t count)
{
	struct log_event head = { .tag = LOG_EVENT,
				  .type = type,
				  .size = offsetof(struct log_event, data) + 8 * count,
				  .value = value };
	uint64_t time = read_tsc();
	uint8_t *at = thread->log;
	memcpy(at + offsetof(struct log_event, time), &time, sizeof(time));
	memcpy(at + offsetof(struct log_event, ip), &thread->ip, sizeof(thread->ip));
	for (size_t i = 0; i < count; i++)
		memcpy(at + offsetof(struct log_event, data) + 8 * i, &data[i], sizeof(data[i]));
	atomic_signal_fence(memory_order_release);
	memcpy(at, &head, offsetof(struct log_event, time));
	thread->log += head.size;
}

static uint64_t log_position(const struct runtime_thread *thread)
{
	return address_of(thread->log) + thread->position_bias;
}

void publish_log(struct runtime_thread *thread)
{
	atomic_store_explicit(&thread->slot->head, log_position(thread), memory_order_release);
}

void log_aside(struct runtime_thread *thread, enum log_event_type type, uint32_t value,
	       const uint64_t *data, size_t count)
{
	if (thread->process->has_left || !thread->slot || !thread->room_end ||
	    address_of(thread->log) > thread->room_end + LOG_SLACK / 2)
		return;
	log_event(thread, type, value, data, count);
	publish_log(thread);
}

void log_syscall_end(struct runtime_thread *thread, const uint64_t *result, uint64_t detail)
{
	if (result)
		log_event(thread, EVENT_SYSCALL_RETURN, 0, (const uint64_t[]){ *result, detail },
			  2);
	else
		log_event(thread, EVENT_SYSCALL_NOT_MADE, 0, NULL, 0);
	/* Else the recorder would take the thread for asleep, and move its clock on. */
	publish_log(thread);
}

void log_stamp(struct runtime_thread *thread)
{
	uint64_t time = read_tsc(), entry = thread->ip << LOG_TAG_BITS | LOG_STAMP;
	memcpy(thread->log + sizeof(entry), &time, sizeof(time));
	atomic_signal_fence(memory_order_release);
	memcpy(thread->log, &entry, sizeof(entry));
	thread->log += LOG_STAMP_SIZE;
	publish_log(thread);
}

void rewind_log(struct runtime_thread *thread, uint8_t *end)
{
	memset(end, LOG_EMPTY, thread->log - end + LONGEST_UNFINISHED_ENTRY);
	thread->log = end;
}

void end_tracing(struct runtime_thread *thread, enum log_event_type type)
{
	if (thread->is_traced)
		log_event(thread, type, 0, NULL, 0);
	thread->is_traced = false;
}

void start_tracing(struct runtime_thread *thread)
{
	log_event(thread, EVENT_RESUME, thread->version, &thread->ticks_waited, 1);
	thread->after_resume = thread->log;
	thread->ticks_waited = 0;
	thread->is_traced = true;
}

void cancel_start_of_tracing(struct runtime_thread *thread)
{
	if (!thread->is_traced || thread->log != thread->after_resume ||
	    thread->slot->head == log_position(thread) ||
	    load_u64(thread->log - RESUME_SIZE + offsetof(struct log_event, ip)) != thread->ip)
		return;
	thread->ticks_waited = load_u64(thread->log - sizeof(uint64_t));
	rewind_log(thread, thread->log - RESUME_SIZE);
	thread->after_resume = NULL;
	thread->is_traced = false;
}

static void wrap(struct runtime_thread *thread)
{
	log_event(thread, EVENT_WRAP, 0, NULL, 0);
	thread->log = thread->slot->log;
	thread->after_resume = NULL;
	thread->position_bias += LOG_SIZE;
}

/* Waits until the recorder has read up to @position. */
static bool wait_for_recorder(struct runtime_thread *thread, uint64_t position)
{
	struct thread_slot *slot = thread->slot;
	uint64_t start = read_tsc();
	publish_log(thread);
	for (;;) {
		slot->thread_waits = 1;
		if (slot->tail >= position)
			break;
		if (recorder_is_gone(thread->process))
			return false;
		wake_recorder(thread->process->channel);
		futex_wait(&slot->thread_waits, 1, RECORDER_WAIT_US);
	}
	thread->ticks_waited += read_tsc() - start;
	return true;
}

/* The page faults of a new log happen here, where they count as the recorder's time. */
static void prepare(struct runtime_thread *thread, uint64_t end)
{
	struct thread_slot *slot = thread->slot;
	uint64_t start = max_u64(slot->prepared, thread->log - slot->log);
	end = align_up(end, CODE_PAGE_SIZE);
	SYSCALL(madvise, address_of(slot->log) + page_of(start), end - page_of(start),
		MADV_POPULATE_WRITE);
	memset(slot->log + start, LOG_EMPTY, end - start);
	slot->prepared = end;
}

bool make_log_room(struct runtime_thread *thread)
{
	struct thread_slot *slot = thread->slot;
	if (address_of(thread->log) < thread->room_end)
		return true;

	uint64_t step = min_u64(max_u64(log_position(thread), FIRST_STEP), STEP);
	bool wraps = thread->log - slot->log + step + LOG_SLACK > LOG_SIZE;
	uint64_t offset = wraps ? 0 : thread->log - slot->log;
	uint64_t position =
		address_of(slot->log) + thread->position_bias + wraps * LOG_SIZE + offset;
	uint64_t end = position + step + LOG_SLACK;

	if (end > slot->tail + LOG_SIZE) {
		pause_tracing(thread);
		if (!wait_for_recorder(thread, end - LOG_SIZE))
			return false;
	} else if (position - slot->tail > LOG_SIZE / 8 &&
		   thread->process->channel->recorder_sleeps) {
		pause_tracing(thread);
		publish_log(thread);
		wake_recorder(thread->process->channel);
	}
	if (wraps)
		wrap(thread);
	if (offset + step + USUAL_OVERRUN > slot->prepared) {
		pause_tracing(thread);
		prepare(thread, offset + step + USUAL_OVERRUN);
	}
	thread->room_end = address_of(slot->log) + offset + step;
	return true;
}
