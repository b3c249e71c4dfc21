/* How a process gets back to running natively. The recorder detaches it if it can, which leaves
 * nothing behind. Otherwise each thread leaves by itself when it next comes to the runtime. */
#ifndef TRANSLATE_RUNTIME_LEAVE_H
#define TRANSLATE_RUNTIME_LEAVE_H

#include "translate/runtime/system.h"

bool is_to_park(const struct runtime_thread *thread);
/* Waits, with the program's whole state in the thread's, for the recorder to detach it. Returns if
 * that does not happen, or if a signal comes first. */
void park(struct runtime_thread *thread);
/* For the thread's `reason`, or because the others have. Returns only if there is something to do
 * first. */
void leave(struct runtime_thread *thread);
/* Makes it so that every thread leaves. Needs the lock. */
void end_translation(struct runtime_thread *thread);

#endif
