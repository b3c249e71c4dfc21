#include "translate/runtime/syscalls.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>

#include "record/software/syscall_detail.h"
#include "translate/runtime/actions.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/observers.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/threads.h"

static const struct syscall_result not_made = { .outcome = SYSCALL_NOT_MADE };

static struct syscall_result done(int64_t value)
{
	return (struct syscall_result){ .value = value, .outcome = SYSCALL_DONE };
}

/* These three run with signals held. */

static struct syscall_result emulate_sigaction(struct runtime_thread *thread,
					       const uint64_t *arguments)
{
	struct signal_action next, previous;
	int signal = arguments[0];
	if (arguments[3] != sizeof(next.mask))
		return done(-EINVAL);
	if (arguments[1] && !read_program(&next, arguments[1], sizeof(next)))
		return done(-EFAULT);
	if (signal < 1 || signal > LAST_SIGNAL ||
	    (arguments[1] && (signal == SIGKILL || signal == SIGSTOP)))
		return done(-EINVAL);
	if (!change_action(thread->actions, signal, arguments[1] ? &next : NULL, &previous))
		return not_made;
	return done(!arguments[2] || write_program(arguments[2], &previous, sizeof(previous))
			    ? 0
			    : -EFAULT);
}

static struct syscall_result emulate_sigaltstack(struct runtime_thread *thread,
						 const uint64_t *arguments)
{
	stack_t next, previous;
	if (arguments[0] && !read_program(&next, arguments[0], sizeof(next)))
		return done(-EFAULT);
	int result = change_signal_stack(thread, arguments[0] ? &next : NULL, &previous);
	if (!result && arguments[1] && !write_program(arguments[1], &previous, sizeof(previous)))
		return done(-EFAULT);
	return done(result);
}

static struct syscall_result emulate_sigreturn(struct runtime_thread *thread)
{
	return_from_handler(thread);
	return not_made;
}

static struct syscall_result emulate_signal_call(struct runtime_thread *thread,
						 const struct program_syscall *call)
{
	uint64_t mask;
	if (!hold_signals(thread, &mask))
		return not_made;
	struct syscall_result result =
		call->number == SYS_rt_sigaction  ? emulate_sigaction(thread, call->arguments)
		: call->number == SYS_sigaltstack ? emulate_sigaltstack(thread, call->arguments)
						  : emulate_sigreturn(thread);
	set_signal_mask(mask);
	return result;
}

static void ask_under_lock(struct runtime_thread *thread, struct process_message *message,
			   const void *end)
{
	message->time = read_tsc();
	lock_process(thread);
	send_message(thread, message, end, true);
	unlock_process(thread);
}

/* The recorder holds the thread with ptrace for the length of the call, to inject the runtime into
 * the new program. A search of PATH makes many calls that fail, which are not worth that. */
static struct syscall_result execute(struct runtime_thread *thread, int folder, uint64_t path)
{
	struct process_message message;
	size_t size = read_program_string(message.exec.path, path, sizeof(message.exec.path));
	if (!size || (message.exec.path[0] &&
		      SYSCALL(faccessat, folder, address_of(message.exec.path), F_OK) == -ENOENT))
		return make_program_syscall();

	/* Under Yama only an ancestor may attach, and a daemon has none. */
	if (!thread->process->has_foreign_ids)
		SYSCALL(prctl, PR_SET_PTRACER, thread->process->channel->recorder_pid);
	message.type = ASK_EXEC;
	message.exec.folder = folder;
	ask_under_lock(thread, &message, message.exec.path + size);
	struct syscall_result result = make_program_syscall();
	message.type = ASK_EXEC_FAILED;
	ask_under_lock(thread, &message, &message.time + 1);
	return result;
}

static struct syscall_result perform(struct runtime_thread *thread,
				     const struct program_syscall *call)
{
	const uint64_t *arguments = call->arguments;
	uint64_t flags;
	switch (call->number) {
	case SYS_rt_sigaction:
	case SYS_sigaltstack:
	case SYS_rt_sigreturn:
		return emulate_signal_call(thread, call);
	case SYS_fork:
		return clone_task(thread, 0);
	case SYS_vfork:
		return clone_task(thread, CLONE_VM | CLONE_VFORK);
	case SYS_clone:
		return clone_task(thread, (uint32_t)arguments[0]);
	case SYS_clone3:
		return read_program(&flags, arguments[0], sizeof(flags)) ? clone_task(thread, flags)
									 : make_program_syscall();
	case SYS_exit:
		return end_thread(thread);
	case SYS_execve:
		return execute(thread, AT_FDCWD, arguments[0]);
	case SYS_execveat:
		return execute(thread, arguments[0], arguments[1]);
	case SYS_ptrace:
		return call_ptrace(thread, arguments);
	case SYS_perf_event_open:
		return open_perf_event(thread, arguments);
	case SYS_rseq:
		/* The kernel restarts a critical section by its addresses, which translated code
		 * does not have. Every user of rseq can do without it, but glibc only if it
		 * never had it. So a running process keeps it, and must have no such sections. */
		return thread->process->start.was_running ? make_program_syscall() : done(-ENOSYS);
	default:
		return make_program_syscall();
	}
}

static void complete(struct runtime_thread *thread, const struct program_syscall *call,
		     unsigned length)
{
	uint64_t *registers = thread->registers;
	thread->ip += length;
	struct syscall_result result = perform(thread, call);
	if (result.outcome == SYSCALL_NOT_MADE) {
		thread->ip -= length;
		log_syscall_end(thread, NULL, 0);
		return;
	}

	uint64_t shown = result.outcome == SYSCALL_DONE ? result.value : RESTART_BY_FLAG;
	log_syscall_end(
		thread, &shown,
		syscall_detail(call->number, call->arguments, (int64_t)shown, peek_program));
	thread->restart_result = 0;
	registers[RAX] = result.value;
	registers[RCX] = thread->ip;
	registers[R11] = thread->flags;
	if (result.outcome == SYSCALL_DONE)
		note_syscall_result(thread, call, result.value);
	else
		thread->ip -= SYSCALL_LENGTH;
}

void handle_syscall(struct runtime_thread *thread, unsigned length)
{
	const uint64_t *registers = thread->registers;
	struct program_syscall call = { .number = (int)registers[RAX],
					.arguments = { registers[RDI], registers[RSI],
						       registers[RDX], registers[R10],
						       registers[R8], registers[R9] } };
	if (thread->signal_frame)
		return;
	thread->reason = obstacle_in_syscall(thread, &call);
	if (thread->reason)
		return;

	log_event(thread, EVENT_SYSCALL, call.number, call.arguments, COUNT_OF(call.arguments));
	thread->is_traced = false;
	publish_log(thread);

	/* A program may stop its threads by taking their code away for a while. That must not
	 * happen while one of them reads it to translate it. */
	bool needs_lock = call.number == SYS_mprotect || call.number == SYS_pkey_mprotect;
	if (needs_lock)
		lock_process(thread);
	complete(thread, &call, length);
	if (needs_lock)
		unlock_process(thread);
}
