/* The two flags that would act on the translator's own instructions.
 *
 * With the trap flag, a process leaves. The alignment check cannot be treated so, since programs
 * such as the JVM set it for a few instructions to tell a 386 from a 486. It may stay set until the
 * next call, return, system call or signal. Until then only the stamp gate and the comparisons of
 * generated code can fault, and both are helped past. */
#ifndef TRANSLATE_RUNTIME_ALIGNMENT_H
#define TRANSLATE_RUNTIME_ALIGNMENT_H

#include "translate/runtime/point.h"

/* Whether translation can go on past the popf at the thread's `ip`. */
bool can_pop_flags(const struct runtime_thread *thread);
/* For a misaligned access at @state. False, with no change, if the process has to leave. */
bool step_past_misalignment(const struct runtime_thread *thread, struct machine_state *state);

#endif
