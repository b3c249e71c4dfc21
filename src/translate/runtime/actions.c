#include "translate/runtime/actions.h"

#include "translate/runtime/gates.h"
#include "translate/runtime/lock.h"

bool is_fault_signal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGTRAP;
}

bool is_always_caught(int signal)
{
	return is_fault_signal(signal) || signal == SIGABRT || signal == SIGQUIT ||
	       signal == SIGSYS || signal == SIGXCPU || signal == SIGXFSZ;
}

static void tell_kernel(int signal, const struct signal_action *action)
{
	SYSCALL(rt_sigaction, signal, address_of(action), 0, sizeof(action->mask));
}

static bool needs_wrapping(const struct signal_actions *actions, int signal)
{
	const struct signal_action *action = &actions->of[signal];
	return has_handler(action) ||
	       (action->handler == DEFAULT_ACTION && is_always_caught(signal));
}

static void install(struct signal_actions *actions, int signal)
{
	enum { KEPT_FLAGS = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT };
	const struct signal_action *action = &actions->of[signal];
	struct signal_action wrapper = {
		.handler = address_of(signal_gate),
		.flags = (action->flags & KEPT_FLAGS) | SA_SIGINFO | SA_ONSTACK | SA_HAS_RESTORER,
		.mask = UINT64_MAX,
	};
	bool wraps = needs_wrapping(actions, signal) && !actions->are_restored;
	tell_kernel(signal, wraps ? &wrapper : action);
	actions->wrapped =
		(actions->wrapped & ~signal_bit(signal)) | (wraps ? signal_bit(signal) : 0);
}

void wrap_actions(struct signal_actions *actions)
{
	for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
		SYSCALL(rt_sigaction, signal, 0, address_of(&actions->of[signal]),
			sizeof(uint64_t));
		if (needs_wrapping(actions, signal))
			install(actions, signal);
	}
}

void restore_actions(struct signal_actions *actions)
{
	mutex_lock(&actions->lock);
	actions->are_restored = true;
	for (int signal = 1; signal <= LAST_SIGNAL; signal++)
		if (actions->wrapped & signal_bit(signal))
			install(actions, signal);
	mutex_unlock(&actions->lock);
}

void copy_actions(struct signal_actions *to, struct signal_actions *from)
{
	mutex_lock(&from->lock);
	memcpy(to, from, sizeof(*to));
	mutex_unlock(&from->lock);
	to->lock = 0;
}

void clear_actions(struct signal_actions *actions)
{
	memset(actions, 0, sizeof(*actions));
	wrap_actions(actions);
}

struct signal_action take_action(struct signal_actions *actions, int signal)
{
	mutex_lock(&actions->lock);
	struct signal_action action = actions->of[signal];
	/* A child's copy can be older than what the kernel gave it, so that is put right too. */
	if (!has_handler(&action) || action.flags & SA_RESETHAND) {
		if (has_handler(&action))
			actions->of[signal].handler = DEFAULT_ACTION;
		install(actions, signal);
	}
	mutex_unlock(&actions->lock);
	return action;
}

bool change_action(struct signal_actions *actions, int signal, const struct signal_action *next,
		   struct signal_action *previous)
{
	const uint64_t expose_tag_bits = 0x800;
	const uint64_t known_flags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
				     SA_RESTART | SA_NODEFER | SA_RESETHAND | SA_HAS_RESTORER |
				     expose_tag_bits;
	mutex_lock(&actions->lock);
	bool is_ours = !actions->are_restored;
	*previous = actions->of[signal];
	if (next && is_ours) {
		actions->of[signal] = *next;
		actions->of[signal].flags &= known_flags;
		actions->of[signal].mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
		install(actions, signal);
	}
	mutex_unlock(&actions->lock);
	return is_ours;
}

stack_t own_signal_stack(const struct runtime_thread *thread)
{
	uint64_t block = thread_block_address(address_of(runtime_base), thread->index);
	return (stack_t){ .ss_sp = pointer_to(block), .ss_size = SIGNAL_STACK_SIZE };
}

bool is_on_signal_stack(const stack_t *stack, uint64_t sp)
{
	return !(stack->ss_flags & SS_AUTO_DISARM) &&
	       sp - address_of(stack->ss_sp) - 1 < stack->ss_size;
}

/* The kernel judges the new stack, by having it for a moment. */
static int check_signal_stack(const struct runtime_thread *thread, const stack_t *stack)
{
	stack_t own = own_signal_stack(thread);
	int64_t result = SYSCALL(sigaltstack, address_of(stack));
	if (!result)
		SYSCALL(sigaltstack, address_of(&own));
	return result;
}

int change_signal_stack(struct runtime_thread *thread, const stack_t *next, stack_t *previous)
{
	stack_t *stack = &thread->signal_stack;
	bool is_on_it = is_on_signal_stack(stack, thread->registers[RSP]);
	if (previous) {
		memset(previous, 0, sizeof(*previous));
		previous->ss_sp = stack->ss_sp;
		previous->ss_size = stack->ss_size;
		previous->ss_flags = (stack->ss_flags & SS_AUTO_DISARM) |
				     (!stack->ss_size ? SS_DISABLE : is_on_it * SS_ONSTACK);
	}
	if (!next || is_on_it)
		return next ? -EPERM : 0;
	if (next->ss_sp == stack->ss_sp && next->ss_size == stack->ss_size &&
	    next->ss_flags == stack->ss_flags)
		return 0;
	int result = check_signal_stack(thread, next);
	if (!result)
		*stack = next->ss_flags & SS_DISABLE ? (stack_t){ .ss_flags = next->ss_flags }
						     : *next;
	return result;
}
