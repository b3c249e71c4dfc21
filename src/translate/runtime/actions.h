/* What the program believes about its signal handlers and its signal stack, and what the kernel
 * really has: our handler in place of each of the program's, and a stack of ours. */
#ifndef TRANSLATE_RUNTIME_ACTIONS_H
#define TRANSLATE_RUNTIME_ACTIONS_H

#include "translate/runtime/system.h"

/* The kernel's SA_RESTORER and SS_AUTODISARM, which the C library hides. */
#define SA_HAS_RESTORER 0x04000000U
#define SS_AUTO_DISARM (1U << 31)

enum { DEFAULT_ACTION = 0, IGNORE_SIGNAL = 1 };

static inline bool has_handler(const struct signal_action *action)
{
	return action->handler > IGNORE_SIGNAL;
}

/* Those that an instruction can raise. */
bool is_fault_signal(int signal);
/* Those that dump core are caught even with no handler, so that the trace and the dump end at the
 * program's own instruction. */
bool is_always_caught(int signal);

/* All signals must be blocked for any of these. */

void wrap_actions(struct signal_actions *actions);
void restore_actions(struct signal_actions *actions);
void copy_actions(struct signal_actions *to, struct signal_actions *from);
/* For CLONE_CLEAR_SIGHAND. */
void clear_actions(struct signal_actions *actions);
/* The action for a signal that has arrived. One that was to serve only once is reset. */
struct signal_action take_action(struct signal_actions *actions, int signal);
/* rt_sigaction(). False if the kernel has the program's actions again, and nothing was done. */
bool change_action(struct signal_actions *actions, int signal, const struct signal_action *next,
		   struct signal_action *previous);

stack_t own_signal_stack(const struct runtime_thread *thread);
/* Whether the kernel would say that the program is on its signal stack at @sp. */
bool is_on_signal_stack(const stack_t *stack, uint64_t sp);
/* sigaltstack(), for the program's stack pointer. Either argument may be NULL. */
int change_signal_stack(struct runtime_thread *thread, const stack_t *next, stack_t *previous);

#endif
