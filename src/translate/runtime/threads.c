#include "translate/runtime/threads.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/mman.h>

#include "translate/runtime/actions.h"
#include "translate/runtime/cache.h"
#include "translate/runtime/leave.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/syscalls.h"

_Static_assert(BLOCK_FREE == 2, "gates.S agrees");

/* Before it first takes the lock, so that others can tell whether it lives. */
static void learn_ids(struct runtime_thread *thread)
{
	thread->pid = SYSCALL(getpid);
	thread->tid = SYSCALL(gettid);
}

/* Every thread comes here with all signals blocked, and with the lock. */
static _Noreturn void begin_thread(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	stack_t own_stack = own_signal_stack(thread);
	struct process_message message;

	thread->renaming.fd = -1;
	SYSCALL(sigaltstack, address_of(&own_stack));
	if (thread->slot) {
		message.type = TELL_THREAD;
		message.time = thread->creator.time;
		message.thread = (struct new_thread){ .pid = thread->pid,
						      .tid = thread->tid,
						      .creator = thread->creator.slot,
						      .state = address_of(thread),
						      .has_foreign_ids = process->has_foreign_ids };
		send_message(thread, &message, &message.thread + 1, process->has_foreign_ids);
	}
	unlock_process(thread);
	set_signal_mask(thread->signal_mask);
	/* The kernel remembers how to go on with a sleep only until the next timed wait is
	 * interrupted, and the runtime has such waits. */
	if (thread->restart_result && thread->slot)
		handle_syscall(thread, SYSCALL_LENGTH);
	resume(thread);
}

/* Injected threads */

static bool open_channel(struct runtime_process *process)
{
	uint64_t address = address_of(process->base) + CHANNEL_OFFSET;
	int64_t mapped =
		SYSCALL(mmap, address, sizeof(struct channel_header), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_FIXED_NOREPLACE, process->start.channel_fd);
	SYSCALL(close, process->start.channel_fd);
	if (mapped != (int64_t)address)
		return false;
	process->channel = pointer_to(address);
	process->slot = map_process_slot(process, FIRST_PROCESS_SLOT, process->slot_window);
	return process->slot;
}

/* The recorder has mapped all of it writable and executable. */
static void protect_runtime(const struct runtime_process *process)
{
	uint64_t base = address_of(process->base);
	uint64_t bottom = thread_block_address(base, process->block_count - 1);
	SYSCALL(mprotect, bottom, base - bottom, PROT_READ | PROT_WRITE);
	SYSCALL(mprotect, base, PROCESS_OFFSET, PROT_READ | PROT_EXEC);
	SYSCALL(mprotect, base + PROCESS_OFFSET, CHANNEL_OFFSET - PROCESS_OFFSET,
		PROT_READ | PROT_WRITE);
}

static bool start_process(struct runtime_process *process)
{
	process->base = runtime_base;
	process->pid = SYSCALL(getpid);
	process->block_count = process->start.thread_count;
	process->has_foreign_ids = process->start.has_foreign_ids;
	for (uint32_t i = 0; i < process->block_count; i++)
		process->blocks[i] = BLOCK_IN_USE;
	protect_runtime(process);
	if (!open_channel(process) || !cache_open(process))
		return false;
	wrap_actions(&process->actions);
	return true;
}

void start_thread(struct runtime_thread *thread)
{
	struct runtime_process *process = (struct runtime_process *)(runtime_base + PROCESS_OFFSET);
	thread->process = process;
	thread->actions = &process->actions;
	SYSCALL(sigaltstack, 0, address_of(&thread->signal_stack));
	learn_ids(thread);
	lock_process(thread);
	if (!process->base && !start_process(process))
		thread->reason = LEAVE_NO_MEMORY;
	else if (!process->has_left)
		thread->reason = open_thread_slot(thread);
	if (thread->reason)
		end_translation(thread);
	begin_thread(thread);
}

/* New threads and processes */

static void discard_child(struct runtime_thread *child)
{
	unmap_thread_slot(child);
	child->process->blocks[child->index] = BLOCK_FREE;
}

static void abandon_child(struct runtime_thread *child)
{
	if (child->slot)
		child->process->channel->slot_in_use[child->slot_number] = false;
	discard_child(child);
}

static void inherit(struct runtime_thread *child, struct runtime_thread *parent, uint64_t flags)
{
	memcpy(child->registers, parent->registers, sizeof(child->registers));
	child->ip = child->registers[RCX] = parent->ip;
	child->flags = child->registers[R11] = parent->flags;
	child->registers[RAX] = 0;
	child->is_vfork_child = flags & CLONE_VM && flags & CLONE_VFORK;
	child->signal_stack = flags & CLONE_VM && !child->is_vfork_child
				      ? (stack_t){ .ss_flags = SS_DISABLE }
				      : parent->signal_stack;
	child->actions = flags & CLONE_SIGHAND ? parent->actions : &child->own_actions;
	if (!(flags & CLONE_SIGHAND))
		copy_actions(child->actions, parent->actions);
	child->creator.flags = flags;
	child->creator.time = read_tsc();
	child->creator.slot = parent->slot_number;
}

static void tell_of_fork(struct runtime_thread *thread, enum process_message_type type,
			 uint32_t slot)
{
	struct process_message message;
	message.type = type;
	message.time = read_tsc();
	message.slot = slot;
	tell_recorder(thread, &message, message.slot);
}

/* All that can fail is done in the parent, which can still leave and make the call natively. */
static enum leave_reason prepare_child(struct runtime_thread *thread, struct runtime_thread *child,
				       uint64_t flags, uint32_t *process_slot)
{
	struct runtime_process *process = thread->process;
	enum leave_reason reason = open_thread_slot(child);
	if (reason || flags & CLONE_VM)
		return reason;
	*process_slot = claim_slot(process->channel);
	if (!*process_slot)
		return LEAVE_TOO_MANY_THREADS;
	child->creator.process_slot =
		map_process_slot(process, *process_slot, !process->slot_window);
	if (!child->creator.process_slot) {
		process->channel->slot_in_use[*process_slot] = false;
		return LEAVE_NO_MEMORY;
	}
	tell_of_fork(thread, TELL_FORK, *process_slot);
	return LEAVE_NEVER;
}

/* A fork keeps the lock, so that the child gets the cache in one piece. */
static int64_t make_child(struct runtime_thread *thread, struct runtime_thread *child,
			  uint32_t process_slot)
{
	bool shares_memory = child->creator.flags & CLONE_VM;
	bool is_done_with_block = !shares_memory || child->is_vfork_child;
	if (shares_memory)
		unlock_process(thread);
	int64_t result = make_program_clone(child);
	if (child->is_vfork_child)
		child->has_ended_vfork = true;
	if (shares_memory)
		lock_process(thread);
	else
		unmap_process_slot(child->creator.process_slot);

	if (is_error(result) && !shares_memory)
		tell_of_fork(thread, TELL_FORK_FAILED, process_slot);
	if (is_error(result))
		abandon_child(child);
	else if (is_done_with_block)
		discard_child(child);
	return result;
}

struct syscall_result clone_task(struct runtime_thread *thread, uint64_t flags)
{
	struct runtime_process *process = thread->process;
	struct syscall_result result = { .outcome = SYSCALL_NOT_MADE };
	uint32_t process_slot = 0;
	uint64_t mask;
	if (!hold_signals(thread, &mask))
		return result;

	lock_process(thread);
	/* A thread in a vfork cannot be stopped, so none starts once the recorder wants
	 * to detach. */
	bool may_start = !process->has_left && !is_to_park(thread);
	struct runtime_thread *child = may_start ? take_thread_block(process) : NULL;
	if (may_start)
		thread->reason = child ? prepare_child(thread, child, flags, &process_slot)
				       : LEAVE_NO_MEMORY;
	if (child && !thread->reason) {
		process->has_foreign_ids |= !!(flags & CLONE_NEWPID);
		inherit(child, thread, flags);
		child->signal_mask = mask;
		result =
			(struct syscall_result){ .value = make_child(thread, child, process_slot) };
	} else if (child) {
		abandon_child(child);
	}
	unlock_process(thread);
	set_signal_mask(mask);
	return result;
}

static void adopt_process(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	unmap_other_threads(thread);
	unmap_process_slot(process->slot);
	process->slot = thread->creator.process_slot;
	process->slot_window = !process->slot_window;
	process->pid = SYSCALL(getpid);
	copy_actions(&process->actions, thread->actions);
	thread->actions = &process->actions;
	inherit_lock(thread);
}

void start_child(struct runtime_thread *thread)
{
	SYSCALL(arch_prctl, ARCH_SET_GS, address_of(thread));
	/* A parent in another PID namespace has no id in this one. */
	if ((thread->creator.flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM && !SYSCALL(getppid))
		thread->process->spans_pid_namespaces = true;
	learn_ids(thread);
	if (thread->creator.flags & CLONE_VM)
		lock_process(thread);
	else
		adopt_process(thread);
	if (thread->creator.flags & CLONE_CLEAR_SIGHAND)
		clear_actions(thread->actions);
	begin_thread(thread);
}

struct syscall_result end_thread(struct runtime_thread *thread)
{
	uint64_t mask;
	if (thread->is_vfork_child) /* its parent cleans up */
		return make_program_syscall();
	if (!hold_signals(thread, &mask))
		return (struct syscall_result){ .outcome = SYSCALL_NOT_MADE };
	thread->slot->has_ended = true;
	unmap_thread_slot(thread);
	exit_thread(&thread->process->blocks[thread->index], thread->registers[RDI]);
}
