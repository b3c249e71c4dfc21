#include "emulate/plugin/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "emulate/plugin/code.h"
#include "emulate/plugin/exec.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/numbers.h"
#include "emulate/plugin/report.h"
#include "emulate/plugin/shadow.h"
#include "emulate/plugin/siginfo.h"
#include "emulate/plugin/signals.h"
#include "record/software/syscall_detail.h"

enum { HIGHEST_ERRNO = 4095, GUEST_ADDRESS_BITS = 47, SMALLEST_STACK_FOR_QEMU = 256 << 10 };

static _Thread_local struct {
	uint64_t arguments[6];
	uint64_t start_ns;
	long earlier_blocks;
	bool sets_stack_limit;
	struct rlimit stack_limit;
} call;

static enum syscall_role role_of(int64_t number)
{
	if (number == X64_CLONE && (call.arguments[0] & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		return SYSCALL_CREATES_THREAD;
	if (number == X64_CLONE || number == X64_FORK || number == X64_VFORK)
		return SYSCALL_CREATES_PROCESS;
	return number == X64_RT_SIGRETURN ? SYSCALL_ENDS_HANDLER : SYSCALL_ORDINARY;
}

static void report_name(void)
{
	uint64_t name[TASK_NAME_SIZE / sizeof(uint64_t)] = { 0 };
	if (!prctl(PR_GET_NAME, name))
		report_event(THREAD_NAME, name[0], name[1]);
}

/* QEMU only pretends to set this limit, so a later exec would not get it. It is read beforehand,
 * since prlimit may store the old limit in the same place. */
static bool read_stack_limit(int64_t number, const uint64_t *arguments, struct rlimit *limit)
{
	if (number == X64_PRLIMIT && (!arguments[0] || (pid_t)arguments[0] == getpid()))
		arguments++;
	else if (number != X64_SETRLIMIT)
		return false;
	if (arguments[0] != GUEST_RLIMIT_STACK || !arguments[1] ||
	    !guest_read(arguments[1], limit, sizeof(*limit)))
		return false;
	limit->rlim_cur = max_u64(limit->rlim_cur, SMALLEST_STACK_FOR_QEMU);
	limit->rlim_max = max_u64(limit->rlim_max, SMALLEST_STACK_FOR_QEMU);
	return true;
}

static uint64_t end_of_pages(uint64_t start, uint64_t size)
{
	return start + align_up(size, GUEST_PAGE_SIZE);
}

/* A call that is going to fail leaves the code where it is. */
static void report_unmapping(uint64_t start, uint64_t size)
{
	if (start % GUEST_PAGE_SIZE || (start | size | (start + size)) >> GUEST_ADDRESS_BITS)
		return;
	report_lock();
	if (!code_report_unmapping(start, end_of_pages(start, size)))
		report_give_up();
	report_unlock();
}

/* How often the thread has given up its processor. */
static long count_blocks(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static bool read_guest(void *to, uint64_t from, size_t size)
{
	return guest_read(from, to, size);
}

void syscalls_on_entry(int64_t number, const uint64_t arguments[6])
{
	memcpy(call.arguments, arguments, sizeof(call.arguments));
	for (size_t i = 0; i < COUNT_OF(call.arguments); i += 2)
		report_event(THREAD_ARGUMENTS, arguments[i], arguments[i + 1]);
	report_event(THREAD_SYSCALL, role_of(number), number);
	if (number == X64_EXECVE || number == X64_EXECVEAT)
		report_event(THREAD_CLOCK, monotonic_ns(), true);
	shadow_watch(number, arguments);
	call.sets_stack_limit = read_stack_limit(number, arguments, &call.stack_limit);

	if (role_of(number) == SYSCALL_CREATES_THREAD)
		report_thread_coming();
	else if (number == X64_MUNMAP)
		report_unmapping(arguments[0], arguments[1]);
	else if (number == X64_RT_SIGACTION)
		signals_note_action(arguments[1]);
	else if (number == X64_RT_SIGRETURN)
		signals_report_handler_end();
	else if (number == X64_EXECVE)
		exec_under_qemu(AT_FDCWD, arguments[0], arguments[1], arguments[2]);
	else if (number == X64_EXECVEAT)
		exec_under_qemu((int)arguments[0], arguments[1], arguments[2], arguments[3]);
	else if (number == X64_EXIT || number == X64_EXIT_GROUP)
		report_name(); /* another thread may have set it, through /proc */
	call.earlier_blocks = count_blocks();
	call.start_ns = monotonic_ns();
	report_event(THREAD_CLOCK, call.start_ns, true);
}

/* Files of data are not worth remembering: code seldom runs from one. */
static bool note_mapping(int64_t number, uint64_t result)
{
	const uint64_t *arguments = call.arguments;
	uint64_t end = end_of_pages(result, arguments[1]);

	if (number == X64_MUNMAP)
		return code_forget(arguments[0], end_of_pages(arguments[0], arguments[1]));
	if (number == X64_MREMAP)
		return code_forget(result, end_of_pages(result, arguments[2]));
	if (arguments[3] & GUEST_MAP_ANONYMOUS)
		return code_note_memory(result, end);
	if (arguments[2] & GUEST_PROT_EXEC)
		return code_note_file(result, end, (int)arguments[4], arguments[5]);
	return code_forget(result, end);
}

static void follow_mapping(int64_t number, uint64_t result)
{
	report_lock();
	if (!note_mapping(number, result))
		report_give_up();
	report_unlock();
}

static void report_child(int64_t pid, uint64_t status_address)
{
	uint32_t status;
	if (pid > 0 && status_address && guest_read(status_address, &status, sizeof(status)))
		report_event(THREAD_CHILD_ENDED, pid, status);
}

void syscalls_on_return(int64_t number, int64_t result)
{
	uint64_t length = monotonic_ns() - call.start_ns;
	bool has_blocked = count_blocks() > call.earlier_blocks;
	report_event(THREAD_OUTCOME, syscall_detail(number, call.arguments, result, read_guest),
		     has_blocked);
	report_event(THREAD_RETURN, length, result);

	bool failed = result < 0 && result >= -HIGHEST_ERRNO;
	if (role_of(number) == SYSCALL_CREATES_THREAD)
		report_thread_result(failed ? 0 : (int32_t)result);
	else if (role_of(number) == SYSCALL_CREATES_PROCESS)
		report_fork_result(failed);
	else if ((number == X64_MMAP || number == X64_MUNMAP || number == X64_MREMAP) && !failed)
		follow_mapping(number, result);
	else if (number == X64_PRCTL && call.arguments[0] == PR_SET_NAME)
		report_name();
	else if (number == X64_EXECVE || number == X64_EXECVEAT)
		report_exec_failed();
	else if (number == X64_RT_SIGACTION)
		siginfo_watch(call.arguments[0]);
	else if (number == X64_WAIT4)
		report_child(result, call.arguments[1]);
	else if (call.sets_stack_limit && !failed)
		setrlimit(RLIMIT_STACK, &call.stack_limit);
}
