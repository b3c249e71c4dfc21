#include "translate/tracee.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/id_list.h"
#include "translate/runtime/state.h"

enum { SYSCALL_STOP = SIGTRAP | 0x80 };
/* A thread in a vfork, or in a wait on a dead disk, cannot stop. */
static const uint64_t longest_wait_ns = 3ULL * NS_PER_SECOND;

static bool request(int what, int32_t tid, uint64_t address, uint64_t data)
{
	return !syscall(SYS_ptrace, what, tid, address, data);
}

bool tracee_seize(int32_t tid)
{
	return request(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
}

int tracee_poll(int32_t tid, int *status)
{
	siginfo_t info = { 0 };
	if (waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
		return -1;
	if (!info.si_pid)
		return 0;
	bool is_stop = info.si_code == CLD_TRAPPED;
	if (is_stop) {
		/* Without WEXITED, so that it is not reaped if it has been killed since. */
		info.si_pid = 0;
		waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL);
		*status = W_STOPCODE(info.si_status);
		return info.si_pid != 0;
	}
	if (status_number(tid, "Tgid", NULL) != tid || status_number(tid, "PPid", NULL) != getpid())
		waitpid(tid, NULL, __WALL);
	errno = ESRCH;
	return -1;
}

static bool wait_for_stop(int32_t tid, int *status)
{
	enum { SPINS = 200, NAP_NS = 50000 };
	uint64_t deadline = monotonic_ns() + longest_wait_ns;
	bool is_late = false;
	/* It looks once more after the deadline, since the recorder itself may have been
	 * held up. */
	for (int round = 0; !is_late; round++) {
		is_late = monotonic_ns() > deadline;
		int found = tracee_poll(tid, status);
		if (found)
			return found > 0;
		if (round < SPINS)
			sched_yield();
		else
			nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
	errno = ETIMEDOUT;
	return false;
}

static int event_of(int status)
{
	return status >> 16;
}

/* The signal that a stop is about to deliver, or 0. */
static int signal_of(int status)
{
	return event_of(status) || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

static bool is_group_stop(int status)
{
	return event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
}

void tracee_pass_stop(int32_t tid, int status)
{
	request(is_group_stop(status) ? PTRACE_LISTEN : PTRACE_CONT, tid, 0, signal_of(status));
}

/* Any other stop takes the place of the one that was asked for, so that is asked for again. */
static bool await_interruption(int32_t tid, int *status)
{
	while (wait_for_stop(tid, status)) {
		if (event_of(*status) == PTRACE_EVENT_STOP)
			return true;
		if (!request(PTRACE_INTERRUPT, tid, 0, 0) ||
		    !request(PTRACE_CONT, tid, 0, signal_of(*status)))
			return false;
	}
	return false;
}

bool tracee_interrupt(int32_t tid)
{
	request(PTRACE_INTERRUPT, tid, 0, 0);
	return await_interruption(tid, &(int){ 0 });
}

bool tracee_interrupt_again(int32_t tid)
{
	return request(PTRACE_INTERRUPT, tid, 0, 0) && request(PTRACE_CONT, tid, 0, 0) &&
	       await_interruption(tid, &(int){ 0 });
}

bool tracee_load(int32_t tid, struct tracee *out)
{
	*out = (struct tracee){ .tid = tid };
	return request(PTRACE_GETREGS, tid, 0, (uintptr_t)&out->registers) &&
	       request(PTRACE_GETSIGMASK, tid, sizeof(out->signal_mask),
		       (uintptr_t)&out->signal_mask);
}

bool tracee_store(const struct tracee *tracee)
{
	return request(PTRACE_SETREGS, tracee->tid, 0, (uintptr_t)&tracee->registers) &&
	       request(PTRACE_SETSIGMASK, tracee->tid, sizeof(tracee->signal_mask),
		       (uintptr_t)&tracee->signal_mask);
}

void tracee_reap(int32_t tid)
{
	int status;
	wait_for_stop(tid, &status);
}

void tracee_release(const struct tracee *tracee)
{
	if (!tracee_store(tracee) || !request(PTRACE_DETACH, tracee->tid, 0, 0))
		tracee_reap(tracee->tid);
}

/* epoll_wait() and a few others fail when they are only stopped, and a program that has no signal
 * handlers need not expect that. They start again instead, with their whole timeout. */
static void restart_interrupted_call(struct user_regs_struct *registers)
{
	if ((int64_t)registers->orig_rax >= 0 && registers->orig_rax != SYS_close &&
	    (int64_t)registers->rax == -EINTR)
		registers->rax = RESTART_UNLESS_HANDLED;
}

static int compare_tracees(const void *a, const void *b)
{
	return compare_u64(((const struct tracee *)a)->tid, ((const struct tracee *)b)->tid);
}

static bool is_among(const struct tracee *sorted, size_t count, int32_t tid)
{
	return count && bsearch(&(struct tracee){ .tid = tid }, sorted, count, sizeof(*sorted),
				compare_tracees);
}

/* Stops the threads that are not in @list yet. Gives 0 or an errno value. */
static int stop_new_threads(int32_t pid, tracee_list *list, bool *found)
{
	AUTO_ID_LIST id_list tids = { 0 };
	size_t held = list->count, asked = 0;
	int error =
		id_list_read_folder(&tids, path_of("/proc/%d/task", pid).text, NULL) ? ENOMEM : 0;

	for (size_t i = 0; !error && i < tids.count; i++) {
		int32_t tid = tids.items[i];
		if (is_among(list->items, held, tid))
			continue;
		if (!vec_reserve(list, asked + 1)) {
			error = ENOMEM;
		} else if (tracee_seize(tid)) {
			request(PTRACE_INTERRUPT, tid, 0, 0);
			tids.items[asked++] = tid;
		} else {
			error = errno;
			error = error == ESRCH || is_ending(tid) ? 0 : error;
		}
	}
	/* The leader comes last: if it has died, it is not reported before the others
	 * are reaped. */
	for (size_t i = asked; i--;) {
		struct tracee *tracee = &list->items[list->count];
		int status;
		if (await_interruption(tids.items[i], &status) &&
		    tracee_load(tids.items[i], tracee)) {
			tracee->is_in_group_stop = is_group_stop(status);
			restart_interrupted_call(&tracee->registers);
			list->count++;
		} else if (errno == ETIMEDOUT && !is_ending(tids.items[i])) {
			error = ETIMEDOUT;
		}
	}
	vec_sort(list, compare_tracees);
	*found = asked;
	return error;
}

bool tracees_stop(int32_t pid, tracee_list *out)
{
	int error = 0;
	for (bool found = true; found && !error;)
		error = stop_new_threads(pid, out, &found);
	if (!error && out->count)
		return true;
	tracees_release(out);
	errno = error ? error : ESRCH;
	return false;
}

void tracees_release(tracee_list *list)
{
	for (size_t i = list->count; i--;)
		tracee_release(&list->items[i]);
	vec_free(list);
}

/* Only SIGSTOP gets through the mask. The kernel stops the thread for it when it is released. */
bool tracee_finish_syscall(int32_t tid, int64_t *result)
{
	struct __ptrace_syscall_info info = { 0 };
	bool has_entered = false;
	for (int status, signal = 0; !has_entered || info.op != PTRACE_SYSCALL_INFO_EXIT;
	     signal = signal_of(status)) {
		if (!request(PTRACE_SYSCALL, tid, 0, signal) || !wait_for_stop(tid, &status) ||
		    syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info) < 0)
			return false;
		has_entered |= info.op == PTRACE_SYSCALL_INFO_ENTRY;
	}
	*result = info.exit.rval;
	errno = info.exit.is_error ? -(int)info.exit.rval : 0;
	return !info.exit.is_error;
}

bool tracee_syscall(const struct tracee *tracee, uint64_t address,
		    const uint64_t number_and_arguments[5])
{
	struct tracee caller = { .tid = tracee->tid,
				 .registers = tracee->registers,
				 .signal_mask = UINT64_MAX };
	int64_t result;
	caller.registers.rip = address;
	caller.registers.orig_rax = -1;
	caller.registers.rax = number_and_arguments[0];
	caller.registers.rdi = number_and_arguments[1];
	caller.registers.rsi = number_and_arguments[2];
	caller.registers.rdx = number_and_arguments[3];
	caller.registers.r10 = number_and_arguments[4];
	return tracee_store(&caller) && tracee_finish_syscall(tracee->tid, &result);
}

static bool transfer(long number, int32_t tid, uint64_t address, const void *bytes, size_t size)
{
	uint64_t here[] = { (uintptr_t)bytes, size }, there[] = { address, size };
	errno = EFAULT;
	return syscall(number, tid, here, 1, there, 1, 0) == (long)size;
}

bool tracee_read(int32_t tid, uint64_t address, void *bytes, size_t size)
{
	memset(bytes, 0, size);
	return transfer(SYS_process_vm_readv, tid, address, bytes, size);
}

bool tracee_write(int32_t tid, uint64_t address, const void *bytes, size_t size)
{
	return transfer(SYS_process_vm_writev, tid, address, bytes, size);
}

bool tracee_patch(int32_t tid, uint64_t address, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!request(PTRACE_POKEDATA, tid, address + i * sizeof(*words), words[i]))
			return false;
	return true;
}

struct setting status_line(int32_t tid, const char *key)
{
	return setting_find(path_of("/proc/%d/status", tid), key);
}

int64_t status_number(int32_t tid, const char *key, int *count)
{
	struct setting line = status_line(tid, key);
	int64_t number = 0;
	int found = 0;
	for (char *at = line.text, *end;; at = end, found++) {
		int64_t next = strtoll(at, &end, 10);
		if (end == at)
			break;
		number = next;
	}
	if (count)
		*count = found;
	return number;
}

bool is_ending(int32_t tid)
{
	return !status_number(tid, "VmSize", NULL);
}

bool is_stopped_by_signal(int32_t pid)
{
	return status_line(pid, "State").text[0] == 'T';
}
