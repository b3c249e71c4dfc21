/* Indirect branches to addresses at which no program can have code. */
#ifndef TRANSLATE_RUNTIME_BAD_TARGET_H
#define TRANSLATE_RUNTIME_BAD_TARGET_H

#include "translate/runtime/system.h"

/* Moves the thread's `ip` to its `target`, which an indirect branch has not found. Or, if the
 * processor would have faulted at the branch, takes that back, sets `fault` and returns true. */
bool refuse_target(struct runtime_thread *thread);

#endif
