/* The runtime's locks. The child of a vfork shares the process's lock with its parent, and either
 * can be killed without the other. So that lock names its holder, and can be taken from a
 * dead one. */
#ifndef TRANSLATE_RUNTIME_LOCK_H
#define TRANSLATE_RUNTIME_LOCK_H

#include "translate/runtime/system.h"

void mutex_lock(_Atomic uint32_t *mutex);
void mutex_unlock(_Atomic uint32_t *mutex);

/* It may empty the cache, so the thread must be out of it. */
void lock_process(struct runtime_thread *thread);
void unlock_process(struct runtime_thread *thread);
/* For the child of a fork, whose copy of the lock its parent held. */
void inherit_lock(struct runtime_thread *thread);

/* Whether @other is of another process that shared this memory, and no longer does. */
bool has_died(const struct runtime_thread *thread, const struct runtime_thread *other);

#endif
