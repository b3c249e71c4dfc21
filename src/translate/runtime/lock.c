#include "translate/runtime/lock.h"

#include <linux/futex.h>
#include <sys/uio.h>
#include <time.h>

#include "translate/runtime/cache.h"
#include "translate/runtime/gates.h"

/* The process's lock has its holder's index above these bits. */
enum { UNLOCKED = 0, LOCKED = 1, WANTED = 2, HOLDER_SHIFT = 2 };

static bool replace(_Atomic uint32_t *mutex, uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(mutex, &from, to);
}

/* Gives UNLOCKED once it has stored @held, or else the value on which to wait. */
static uint32_t try_to_lock(_Atomic uint32_t *mutex, uint32_t held)
{
	enum { SPINS = 100 }; /* about as long as a translation takes */
	for (int round = 0;; round++) {
		uint32_t seen = *mutex;
		if (seen == UNLOCKED && replace(mutex, seen, held))
			return UNLOCKED;
		if (seen != UNLOCKED && round >= SPINS && replace(mutex, seen, seen | WANTED))
			return seen | WANTED;
		__builtin_ia32_pause();
	}
}

void mutex_lock(_Atomic uint32_t *mutex)
{
	for (uint32_t seen; (seen = try_to_lock(mutex, LOCKED));)
		SYSCALL(futex, address_of(mutex), FUTEX_WAIT_PRIVATE, seen);
}

void mutex_unlock(_Atomic uint32_t *mutex)
{
	/* All are woken, since one that was woken alone might be stopped by a debugger. */
	if (atomic_exchange(mutex, UNLOCKED) & WANTED)
		SYSCALL(futex, address_of(mutex), FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* A zombie still takes signals, but has no memory to read. */
bool has_died(const struct runtime_thread *thread, const struct runtime_thread *other)
{
	uint8_t byte;
	struct iovec to = { .iov_base = &byte, .iov_len = 1 },
		     from = { .iov_base = other->self, .iov_len = 1 };
	if (other->has_ended_vfork)
		return true;
	if (other->pid == thread->pid || !other->tid || thread->process->spans_pid_namespaces)
		return false;
	int64_t result =
		SYSCALL(process_vm_readv, other->tid, address_of(&to), 1, address_of(&from), 1);
	return result == -ESRCH || result == -EFAULT ||
	       SYSCALL(tgkill, other->pid, other->tid, 0) == -ESRCH;
}

static uint32_t held_by(const struct runtime_thread *thread)
{
	return thread->index << HOLDER_SHIFT | LOCKED;
}

void lock_process(struct runtime_thread *thread)
{
	static const struct timespec patience = { .tv_nsec = 2000000 };
	struct runtime_process *process = thread->process;
	for (uint32_t seen; (seen = try_to_lock(&process->lock, held_by(thread)));) {
		const struct runtime_thread *holder = pointer_to(
			thread_state_address(address_of(runtime_base), seen >> HOLDER_SHIFT));
		bool may_die_alone = holder->pid != thread->pid || process->spans_pid_namespaces;
		if (SYSCALL(futex, address_of(&process->lock), FUTEX_WAIT_PRIVATE, seen,
			    may_die_alone ? address_of(&patience) : 0) != -ETIMEDOUT ||
		    !has_died(thread, holder) ||
		    !replace(&process->lock, seen, held_by(thread) | WANTED))
			continue;
		/* It may have left any of the tables half changed. */
		if (!process->has_left)
			cache_empty(thread);
		break;
	}
	thread->holds_lock = true;
}

void inherit_lock(struct runtime_thread *thread)
{
	thread->process->lock = held_by(thread);
	thread->holds_lock = true;
}

void unlock_process(struct runtime_thread *thread)
{
	thread->holds_lock = false;
	if (thread->process->keeps_threads_out && !thread->process->has_left)
		thread->process->keeps_threads_out = false;
	mutex_unlock(&thread->process->lock);
}
