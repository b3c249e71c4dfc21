/* Returns a process to native running, and takes the runtime out of it.
 *
 * Its threads are told to park in the runtime, where each one's state is the program's. Those in a
 * system call need not: the call is made with the program's registers. When all are at one of those
 * two places, ptrace stops them, has them undo what the runtime set up, and moves them to the
 * program's own addresses. That also works for a process that has been stopped since before the
 * injection. If it cannot be done in time, the threads leave by themselves. */
#ifndef TRANSLATE_DETACH_H
#define TRANSLATE_DETACH_H

#include "translate/tasks.h"

void begin_detach(struct address_space *space);
/* Goes on with each that has begun. A space that is done with has no processes left, or is gone. */
int serve_detaches(struct tasks *tasks, struct hind_error *err, bool *any_left);

#endif
