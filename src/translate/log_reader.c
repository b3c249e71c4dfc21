#include "translate/log_reader.h"

#include <sys/syscall.h>

#include "translate/packets.h"

/* Small enough that a question from a program does not wait long behind it. */
enum { FAIR_SHARE = 256 << 10, CLEARING_STEP = 8 << 10 };
enum { SHORTEST_EVENT = offsetof(struct log_event, data) };
/* A log is never this full, so what follows an entry can always be read. */
enum { LOG_END = LOG_SIZE - 2 * LOG_READ_AHEAD };

static void write_tracepoint(struct tasks *tasks, const struct translated_thread *thread,
			     enum syscall_side side, uint64_t tsc)
{
	const struct guest_syscall *call = &thread->flow.syscall;
	if (!syscalls_have_tracepoint(&tasks->trace.events, call->number, side))
		return;
	pthread_mutex_lock(&tasks->trace_lock);
	trace_file_syscall(&tasks->trace, thread->trace.pid, thread->trace.tid, call, side, tsc);
	pthread_mutex_unlock(&tasks->trace_lock);
}

void encode_pending_syscall(struct tasks *tasks, struct translated_thread *thread)
{
	if (thread->flow.is_in_syscall && !thread->flow.is_syscall_encoded)
		write_tracepoint(tasks, thread, SYSCALL_ENTRY, flow_enter_syscall(&thread->flow));
}

/* The id is of the thread's own namespace, so another thread's is used only if it is ours too. */
static void rename_thread(struct tasks *tasks, const struct translated_thread *thread,
			  const struct log_event *event)
{
	char name[sizeof(uint64_t[2]) + 1] = "";
	memcpy(name, event->data, sizeof(name) - 1);
	int32_t tid = (int32_t)event->value;
	vec_for_each(other, &thread->process->threads)
		if ((*other)->own_tid == (int32_t)event->value)
			tid = (*other)->trace.tid;
	if (tid == (int32_t)event->value && thread->own_tid != thread->trace.tid)
		return;
	pthread_mutex_lock(&tasks->trace_lock);
	trace_file_comm(&tasks->trace, thread->trace.pid, tid, name, false, event->time);
	pthread_mutex_unlock(&tasks->trace_lock);
}

/* For an event that may tell how a process ended. */
static void tell_death_log(struct tasks *tasks, const struct translated_thread *thread,
			   const struct log_event *event)
{
	struct death_log *deaths = &tasks->trace.deaths;
	int32_t pid = thread->trace.pid, tid = thread->trace.tid;
	struct noted_signal signal =
		signal_of_info(tid, (int32_t)event->value, (int32_t)event->data[0], event->data[1],
			       thread->trace.encoder.now);

	pthread_mutex_lock(&tasks->trace_lock);
	if (event->type == EVENT_HANDLER && signal_dumps_core(signal.number))
		deaths_see_handler(deaths, (struct open_handler){ .pid = pid,
								  .signal = signal,
								  .ip = event->ip,
								  .frame = event->data[2] });
	else if (event->type == EVENT_HANDLER_END)
		deaths_see_handler_end(deaths, tid, event->data[0], event->data[1]);
	else if (event->type == EVENT_FATAL_SIGNAL)
		deaths_see_fatal(deaths, pid, signal);
	else if (event->type == EVENT_RESUME)
		deaths_see_survival(deaths, pid);
	else if (event->type == EVENT_SYSCALL)
		deaths_see_exit(deaths, pid, event->data[0]);
	else if (event->type == EVENT_CHILD_KILLED && thread->own_tid == tid)
		deaths_see_child(deaths, (int32_t)event->value, (int)event->data[0], event->time);
	pthread_mutex_unlock(&tasks->trace_lock);
}

static void follow_signal(struct tasks *tasks, struct translated_thread *thread,
			  const struct log_event *event)
{
	if (event->type == EVENT_HANDLER)
		shadow_stack_enter_handler(&thread->flow.stack, event->ip);
	else if (event->type == EVENT_HANDLER_END)
		shadow_stack_leave_handler(&thread->flow.stack, event->ip);
	thread->is_dying |= event->type == EVENT_FATAL_SIGNAL;
	tell_death_log(tasks, thread, event);
}

/* False if it has to wait. */
static bool follow_event(struct tasks *tasks, struct translated_thread *thread,
			 const struct log_event *event)
{
	const struct address_space *space = thread->process->space;
	struct translated_flow *flow = &thread->flow;
	uint64_t tsc;
	switch (event->type) {
	case EVENT_RESUME:
		if (event->value > latest_version(space))
			return false;
		if (thread->is_dying)
			tell_death_log(tasks, thread, event);
		thread->is_dying = false;
		flow_resume(flow, event, version_start(space, event->value),
			    version_start(space, max_u64(event->value, space->first_version) + 1));
		return true;
	case EVENT_SYSCALL:
		flow_note_syscall(flow, event);
		if (event->value == SYS_exit_group)
			tell_death_log(tasks, thread, event);
		break;
	case EVENT_SYSCALL_RETURN:
		encode_pending_syscall(tasks, thread);
		tsc = flow_leave_syscall(flow, event);
		if (flow->syscall.number != SYS_rt_sigreturn)
			write_tracepoint(tasks, thread, SYSCALL_EXIT, tsc);
		break;
	case EVENT_SYSCALL_NOT_MADE:
		flow_cancel_syscall(flow, event);
		break;
	case EVENT_NAME:
		rename_thread(tasks, thread, event);
		break;
	case EVENT_TRIGGER_CALL:
	case EVENT_TRIGGER_RETURN:
		thread->trigger_event = *event;
		thread->has_trigger_event = true;
		break;
	case EVENT_STACK_SWITCH:
		flow_switch_stack(flow, event);
		return true;
	case EVENT_HANDLER:
	case EVENT_HANDLER_END:
	case EVENT_FATAL_SIGNAL:
	case EVENT_CHILD_KILLED:
		follow_signal(tasks, thread, event);
		return true;
	case EVENT_WRAP:
		return true;
	default:
		flow_pause(flow, event);
	}
	thread->wants_snapshot = thread->has_entered_trigger;
	return true;
}

/* The size of the entry at @log, or 0 if there is none. */
static size_t entry_size(const uint8_t *log)
{
	if (*log <= 1)
		return 1;
	if ((*log & LOG_TAG_MASK) < LOG_CALL)
		return 0;
	if ((*log & LOG_TAG_MASK) != LOG_EVENT)
		return (*log & LOG_TAG_MASK) == LOG_STAMP ? LOG_STAMP_SIZE : LOG_ENTRY_SIZE;
	size_t size = load_u16(log + offsetof(struct log_event, size));
	bool is_sound = *log == LOG_EVENT && log[offsetof(struct log_event, type)] <= EVENT_WRAP &&
			size >= SHORTEST_EVENT && size <= sizeof(struct log_event);
	return is_sound ? size : 0;
}

static bool is_wrap(const uint8_t *log)
{
	return *log == LOG_EVENT && log[offsetof(struct log_event, type)] == EVENT_WRAP;
}

/* Any entry but a branch. Gives its size, or 0 if it has to wait or makes no sense. */
static size_t follow_entry(struct tasks *tasks, struct translated_thread *thread,
			   const uint8_t *log)
{
	size_t size = entry_size(log);
	uint64_t value = log_entry_value(load_u64(log));
	struct log_event event;
	if (size && *log == LOG_EVENT) {
		memcpy(&event, log, sizeof(event));
		return follow_event(tasks, thread, &event) ? size : 0;
	}
	if (!size || !thread->trace.encoder.enabled) {
		thread->is_damaged = true;
		return 0;
	}
	if (size == LOG_STAMP_SIZE) {
		flow_stamp(&thread->flow, value, load_u64(log + sizeof(uint64_t)));
		thread->wants_snapshot = thread->has_entered_trigger;
	} else {
		flow_stamp_call(&thread->flow, log);
	}
	return size;
}

static bool needs_attention(const struct translated_thread *thread)
{
	return thread->has_trigger_event || thread->wants_snapshot || thread->is_damaged;
}

/* Reads no further than the end of a lap. It stops only where the flow's `ip` holds. Returns
 * whether there may be more to read at once. */
static bool read_lap(struct tasks *tasks, struct translated_thread *thread)
{
	uint8_t *start = thread->slot->log + thread->position % LOG_SIZE, *cleared = start;
	const uint8_t *log = start, *last = log;
	const uint8_t *end = start + min_u64(thread->head - thread->position,
					     LOG_END - min_u64(LOG_END, start - thread->slot->log));
	size_t size = 1;

	while (size && log < end) {
		if (thread->flow.held_stamp)
			flow_release_stamp(&thread->flow, *log);
		if (thread->trace.encoder.enabled)
			log = flow_encode_branches(&thread->flow, log, end);
		if (log >= end)
			break;
		last = log;
		size = follow_entry(tasks, thread, log);
		log += size;
		if (is_wrap(last) || needs_attention(thread) ||
		    (size > LOG_ENTRY_SIZE && log - start > FAIR_SHARE))
			break;
		/* While it is still in the first-level cache. */
		if (log - cleared > CLEARING_STEP) {
			memset(cleared, LOG_EMPTY, last - cleared);
			cleared += last - cleared;
		}
	}
	bool wraps = size && log > start && is_wrap(last);
	memset(cleared, LOG_EMPTY, log - cleared);
	thread->position += wraps ? LOG_SIZE - thread->position % LOG_SIZE : (size_t)(log - start);
	thread->is_damaged |= thread->position > thread->head || end == start;
	return wraps && thread->position < thread->head && !needs_attention(thread);
}

void read_log(struct tasks *tasks, struct translated_thread *thread)
{
	struct thread_slot *slot = thread->slot;
	while (thread->position < thread->head && !needs_attention(thread) &&
	       read_lap(tasks, thread))
		continue;
	slot->tail = thread->position;
	/* A thread that is woken for every little room would spend its time on waking. */
	if (slot->thread_waits && slot->head - thread->position < LOG_SIZE / 2) {
		slot->thread_waits = 0;
		wake_futex(&slot->thread_waits);
	}
	pthread_mutex_lock(&tasks->trace_lock);
	thread_trace_bound(&tasks->trace, &thread->trace);
	pthread_mutex_unlock(&tasks->trace_lock);
}

void read_log_while_it_moves(struct tasks *tasks, struct translated_thread *thread)
{
	for (uint64_t before = 0; unread_size(thread) && unread_size(thread) != before;
	     read_log(tasks, thread))
		before = unread_size(thread);
}

void find_end_of_log(struct translated_thread *thread)
{
	struct thread_slot *slot = thread->slot;
	uint64_t position = max_u64(slot->head, thread->position), limit = position + LOG_SIZE;
	size_t prepared = min_u64(slot->prepared, LOG_END), size = 0, size_before = 0;
	uint8_t *log = slot->log + position % LOG_SIZE;

	for (size_t next;
	     log < slot->log + prepared && (next = entry_size(log)) && position < limit;) {
		size_before = size;
		size = is_wrap(log) ? LOG_SIZE - position % LOG_SIZE : next;
		position += size;
		log = slot->log + position % LOG_SIZE;
	}
	/* An entry of seven bytes is written as eight, and the last looks like an outcome. */
	if (size == 1 && size_before == LOG_ENTRY_SIZE && !log[-1]) {
		log--;
		position--;
	}
	/* Whatever was being written goes, so that the slot can serve again. */
	size_t offset = log - slot->log;
	if (offset < LOG_END)
		memset(log, LOG_EMPTY, sizeof(struct log_event));
	thread->head = position;
}
