/* Reads threads' logs into their traces. */
#ifndef TRANSLATE_LOG_READER_H
#define TRANSLATE_LOG_READER_H

#include "translate/tasks.h"

/* Reads towards the thread's `head`, and gives the room back. It stops early after a fair share, at
 * a version that the process has not told of yet, and wherever it sets one of the thread's flags.
 * Different threads can be read at once. */
void read_log(struct tasks *tasks, struct translated_thread *thread);
/* The same, with no limit to its share. */
void read_log_while_it_moves(struct tasks *tasks, struct translated_thread *thread);

static inline uint64_t unread_size(const struct translated_thread *thread)
{
	return thread->head - min_u64(thread->head, thread->position);
}

/* For a thread that is dead: moves its `head` to the last whole entry, published or not. */
void find_end_of_log(struct translated_thread *thread);
/* Takes the system call that the thread is in as made. */
void encode_pending_syscall(struct tasks *tasks, struct translated_thread *thread);

#endif
