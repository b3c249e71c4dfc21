/* Signals, as the program would get them natively.
 *
 * The kernel builds each frame on a stack of ours, and calls catch_signal() with all signals
 * blocked. That brings the thread to resume(), where its state is the program's: by undoing half a
 * sequence, or by letting the runtime's own code run on. deliver_signal() then puts a copy of the
 * frame where the kernel would have, with the program's addresses and registers in it, and the
 * handler runs as translated code. Nothing is remembered of the frame, so the handler may change
 * it, or never return. */
#ifndef TRANSLATE_RUNTIME_SIGNALS_H
#define TRANSLATE_RUNTIME_SIGNALS_H

#include "translate/runtime/system.h"

/* Of the signal in the thread's `signal_frame`. */
void deliver_signal(struct runtime_thread *thread);

/* Blocks all signals, and gives the program's mask. False if one has been caught already; then it
 * must be delivered before anything is done for the program. */
MUST_USE bool hold_signals(struct runtime_thread *thread, uint64_t *mask);

/* rt_sigreturn(), with signals held. Returns only if it has set the thread's `reason`
 * or `fault`. */
void return_from_handler(struct runtime_thread *thread);

#endif
