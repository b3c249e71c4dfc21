/* --trigger: matches the calls of the trigger with their returns, and takes the snapshots. */
#ifndef TRANSLATE_CALLS_H
#define TRANSLATE_CALLS_H

#include "translate/tasks.h"

/* Of all threads, as far as their logs have been read. @rank is as for trace_file_begin_snapshot().
 */
void take_snapshot(struct tasks *tasks, uint64_t rank);

/* Follows the thread's `trigger_event`. Gives the rank of the snapshot that is due, or 0. */
uint64_t follow_trigger_event(struct tasks *tasks, struct translated_thread *thread);
void forget_open_calls(struct tasks *tasks, struct address_space *space);

#endif
