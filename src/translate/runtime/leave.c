#include "translate/runtime/leave.h"

#include <asm/prctl.h>

#include "translate/runtime/actions.h"
#include "translate/runtime/cache.h"
#include "translate/runtime/gates.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/signals.h"

/* The child of a vfork goes on to its exec, since its parent cannot stop before that. */
bool is_to_park(const struct runtime_thread *thread)
{
	const struct runtime_process *process = thread->process;
	return process->slot->order == ORDER_PARK && thread->pid == process->pid && thread->slot &&
	       !recorder_is_gone(process);
}

void park(struct runtime_thread *thread)
{
	if (!hold_signals(thread, &thread->signal_mask))
		return;
	pause_tracing(thread);
	publish_log(thread);
	thread->is_parked = true;
	wake_recorder(thread->process->channel);
	while (is_to_park(thread))
		futex_wait(&thread->process->slot->order, ORDER_PARK, RECORDER_WAIT_US);
	thread->is_parked = false;
	set_signal_mask(thread->signal_mask);
}

static void report_leaving(struct runtime_thread *thread, bool wants_detach)
{
	struct process_message message;
	if (thread->reason <= LEAVE_ON_REQUEST)
		return;
	message.type = TELL_LEAVING;
	message.time = read_tsc();
	message.leaving.reason = thread->reason;
	message.leaving.wants_detach = wants_detach;
	/* It waits, so that the recorder can still learn the program's name. */
	ask_recorder(thread, &message, message.leaving);
	thread->reason = LEAVE_ON_REQUEST;
}

void end_translation(struct runtime_thread *thread)
{
	report_leaving(thread, false);
	thread->process->has_left = true;
	cache_clear_of_threads(thread);
	cache_close(thread->process);
}

static bool has_other_threads(const struct runtime_thread *thread)
{
	const struct runtime_thread *other;
	for (uint32_t i = 0; (other = next_thread(thread->process, &i));)
		if (other != thread)
			return true;
	return false;
}

/* A thread that waits in a system call would leave late, and by system calls that the program may
 * be about to forbid. So with several threads the recorder is asked to detach them all. Returns
 * whether this one is to leave now. */
static bool decide_to_leave(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	if (process->has_left)
		return true;
	if (thread->is_vfork_child && thread->actions == &thread->own_actions) {
		report_leaving(thread, false);
		return true;
	}
	if (thread->reason > LEAVE_ON_REQUEST && has_other_threads(thread) &&
	    thread->pid == process->pid && thread->slot) {
		report_leaving(thread, true);
		return false;
	}
	if (is_to_park(thread))
		return false;
	end_translation(thread);
	return true;
}

void leave(struct runtime_thread *thread)
{
	uint64_t mask;
	if (!hold_signals(thread, &mask))
		return;
	pause_tracing(thread);
	lock_process(thread);
	bool leaves = decide_to_leave(thread);
	unlock_process(thread);
	if (!leaves) {
		set_signal_mask(mask);
		return;
	}
	if (thread->slot) {
		publish_log(thread);
		thread->slot->has_ended = true;
		unmap_thread_slot(thread);
	}
	restore_actions(thread->actions);
	SYSCALL(sigaltstack, address_of(&thread->signal_stack));
	SYSCALL(arch_prctl, ARCH_SET_GS, 0);
	set_signal_mask(mask);
	jump_with_state(thread->registers, thread->ip, thread->flags);
}
