#include "translate/runtime/observers.h"

#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/wait.h>

#include "translate/runtime/leave.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/memory.h"
#include "translate/runtime/messages.h"

/* If the target is this process, the thread goes on to park before it is back in the program. */
static void wait_until_native(struct runtime_thread *thread, struct observer_question question)
{
	enum { NAP_US = 500 };
	struct process_slot *slot = thread->process->slot;
	struct process_message message;
	message.type = ASK_OBSERVER;
	message.time = read_tsc();
	message.observer = question;
	/* At the first question, the recorder may not have read of the fork that made
	 * the target. */
	for (bool is_first = true;; is_first = false) {
		lock_process(thread);
		bool must_wait = ask_recorder(thread, &message, message.observer) &&
				 slot->observer_must_wait;
		unlock_process(thread);
		if (is_to_park(thread) || !(must_wait || is_first))
			return;
		if (must_wait)
			futex_wait(&slot->order, slot->order, NAP_US);
	}
}

static bool shares_memory_with(const struct runtime_process *process, int32_t tid)
{
	const struct runtime_thread *other;
	for (uint32_t i = 0; (other = next_thread(process, &i));)
		if (other->tid == tid)
			return true;
	return false;
}

/* LeakSanitizer stops all threads from a process that shares their memory. One that it stopped with
 * the lock would keep it from translating any more of its own code. */
static struct syscall_result attach_debugger(struct runtime_thread *thread, int32_t tid)
{
	siginfo_t stop;
	lock_process(thread);
	bool is_ours = shares_memory_with(thread->process, tid);
	struct syscall_result result = make_program_syscall();
	while (is_ours && result.outcome == SYSCALL_DONE && !result.value &&
	       SYSCALL(waitid, P_PID, tid, address_of(&stop), WSTOPPED | WNOWAIT | __WALL) ==
		       -EINTR)
		continue;
	unlock_process(thread);
	return result;
}

struct syscall_result call_ptrace(struct runtime_thread *thread, const uint64_t *arguments)
{
	int32_t tid = arguments[1];
	/* Afterwards the recorder could not hold the target to detach it. */
	if ((arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE) && tid > 0)
		wait_until_native(thread,
				  (struct observer_question){ .tid = tid, .is_debugger = true });
	return arguments[0] == PTRACE_ATTACH ? attach_debugger(thread, tid)
					     : make_program_syscall();
}

/* The call comes first, since programs try events that the kernel refuses, and do without. */
struct syscall_result open_perf_event(struct runtime_thread *thread, const uint64_t *arguments)
{
	int32_t tid = arguments[4] & PERF_FLAG_PID_CGROUP ? EVERY_THREAD : (int32_t)arguments[1];
	struct observer_question question = { .tid = tid ? tid : thread->tid };
	struct syscall_result result = make_program_syscall();
	if (result.outcome == SYSCALL_DONE && !is_error(result.value) &&
	    peek_program(question.attr, arguments[0], sizeof(question.attr)))
		wait_until_native(thread, question);
	return result;
}
