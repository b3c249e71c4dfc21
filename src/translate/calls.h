/* --trigger: matches the calls of the trigger with their returns, and takes the snapshots. */
#ifndef TRANSLATE_CALLS_H
#define TRANSLATE_CALLS_H

#include "translate/tasks.h"

/* Of all threads, as far as their logs have been read. @rank is as
 * for trace_file_begin_snapshot(). */
void take_snapshot(struct tasks *tasks, uint64_t rank);

/* Follows the trigger's events that are dated up to @horizon, in order of time, and takes the
 * snapshots that are due. It reads on the logs of @process, or all if that is NULL, as far as that
 * takes it. Returns whether later events wait. */
bool follow_trigger_events(struct tasks *tasks, const struct translated_process *process,
			   uint64_t horizon);
void forget_open_calls(struct tasks *tasks, struct address_space *space);

#endif
