/* The runtime's side of a thread's log: its events, and room for translated code to write in. */
#ifndef TRANSLATE_RUNTIME_LOG_H
#define TRANSLATE_RUNTIME_LOG_H

#include "translate/runtime/system.h"

/* Logs an event at the thread's `ip`, with the first @count words of @data. */
void log_event(struct runtime_thread *thread, enum log_event_type type, uint32_t value,
	       const uint64_t *data, size_t count);
/* The same for an event that the trace can do without, and that may come any number of times
 * between two checks of the room. It is left out if there is none, and else published. */
void log_aside(struct runtime_thread *thread, enum log_event_type type, uint32_t value,
	       const uint64_t *data, size_t count);
/* @result is NULL if the call was not made. */
void log_syscall_end(struct runtime_thread *thread, const uint64_t *result, uint64_t detail);
/* As the stamp gate does. */
void log_stamp(struct runtime_thread *thread);
/* Lets the recorder read all that is logged. */
void publish_log(struct runtime_thread *thread);
/* Takes back the entries from @end on, and any that is half written. None of them is published. */
void rewind_log(struct runtime_thread *thread, uint8_t *end);

/* Ends tracing with an event of @type, unless it has ended. The time until it starts again is the
 * recorder's, but for that of a system call. */
void end_tracing(struct runtime_thread *thread, enum log_event_type type);
void start_tracing(struct runtime_thread *thread);
/* Takes back a start after which no code has run. */
void cancel_start_of_tracing(struct runtime_thread *thread);

static inline void pause_tracing(struct runtime_thread *thread)
{
	end_tracing(thread, EVENT_INTERRUPT);
}

/* Sees that the log has room up to `room_end` and LOG_SLACK beyond. False if the recorder
 * is gone. */
MUST_USE bool make_log_room(struct runtime_thread *thread);

/* Has the thread come to the runtime at its next check. */
static inline void call_thread_in(struct runtime_thread *thread)
{
	thread->log_limit = 0;
	thread->next_stamp = 0;
}

#endif
