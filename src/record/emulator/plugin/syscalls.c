#include "record/emulator/plugin/syscalls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>

#include "record/emulator/plugin/code.h"
#include "record/emulator/plugin/exec.h"
#include "record/emulator/plugin/qemu.h"
#include "record/emulator/plugin/report.h"
#include "record/emulator/plugin/signals.h"

/* x86-64's numbers, whatever the host's are. */
enum {
	GUEST_MMAP = 9,
	GUEST_MUNMAP = 11,
	GUEST_RT_SIGACTION = 13,
	GUEST_RT_SIGRETURN = 15,
	GUEST_MREMAP = 25,
	GUEST_CLONE = 56,
	GUEST_FORK,
	GUEST_VFORK,
	GUEST_EXECVE,
	GUEST_EXIT,
	GUEST_PRCTL = 157,
	GUEST_EXIT_GROUP = 231,
	GUEST_EXECVEAT = 322,
};

enum { GUEST_PROT_EXEC = 4, GUEST_MAP_ANONYMOUS = 0x20, HIGHEST_ERRNO = 4095 };

static _Thread_local struct {
	uint64_t arguments[6];
	uint64_t start_ns;
} call;

static enum syscall_role role_of(int64_t number)
{
	if (number == GUEST_CLONE && (call.arguments[0] & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		return SYSCALL_CREATES_THREAD;
	if (number == GUEST_CLONE || number == GUEST_FORK || number == GUEST_VFORK)
		return SYSCALL_CREATES_PROCESS;
	return number == GUEST_RT_SIGRETURN ? SYSCALL_ENDS_HANDLER : SYSCALL_ORDINARY;
}

static void report_name(void)
{
	uint64_t name[TASK_NAME_SIZE / sizeof(uint64_t)] = { 0 };
	if (!prctl(PR_GET_NAME, name))
		report_event(THREAD_NAME, name[0], name[1]);
}

static void on_syscall(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first,
		       uint64_t second, uint64_t third, uint64_t fourth, uint64_t fifth,
		       uint64_t sixth, uint64_t seventh, uint64_t eighth)
{
	(void)plugin, (void)cpu, (void)seventh, (void)eighth;
	memcpy(call.arguments, (uint64_t[]){ first, second, third, fourth, fifth, sixth },
	       sizeof(call.arguments));
	report_event(THREAD_ARGUMENTS, first, second);
	report_event(THREAD_ARGUMENTS, third, fourth);
	report_event(THREAD_ARGUMENTS, fifth, sixth);
	report_event(THREAD_SYSCALL, role_of(number), number);

	if (role_of(number) == SYSCALL_CREATES_THREAD)
		report_thread_coming();
	else if (number == GUEST_RT_SIGACTION)
		signals_note_action(second);
	else if (number == GUEST_EXECVE)
		exec_under_qemu(AT_FDCWD, first, second, third);
	else if (number == GUEST_EXECVEAT)
		exec_under_qemu((int)first, second, third, fourth);
	else if (number == GUEST_EXIT || number == GUEST_EXIT_GROUP)
		report_name(); /* another thread may have set it, through /proc */
	call.start_ns = monotonic_ns();
}

static uint64_t end_of_pages(uint64_t start, uint64_t size)
{
	return start + align_up(size, GUEST_PAGE_SIZE);
}

/* Files of data are not worth remembering: code seldom runs from one. */
static bool note_mapping(int64_t number, uint64_t result)
{
	const uint64_t *arguments = call.arguments;
	uint64_t end = end_of_pages(result, arguments[1]);

	if (number == GUEST_MUNMAP)
		return code_forget(arguments[0], end_of_pages(arguments[0], arguments[1]));
	if (number == GUEST_MREMAP)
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

static void on_syscall_return(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
	(void)plugin, (void)cpu;
	report_event(THREAD_RETURN, monotonic_ns() - call.start_ns, result);

	bool failed = result < 0 && result >= -HIGHEST_ERRNO;
	if (role_of(number) == SYSCALL_CREATES_THREAD)
		report_thread_result(failed ? 0 : (int32_t)result);
	else if (role_of(number) == SYSCALL_CREATES_PROCESS)
		report_fork_result(failed);
	else if ((number == GUEST_MMAP || number == GUEST_MUNMAP || number == GUEST_MREMAP) &&
		 !failed)
		follow_mapping(number, result);
	else if (number == GUEST_PRCTL && call.arguments[0] == PR_SET_NAME)
		report_name();
}

void syscalls_install(uint64_t plugin)
{
	qemu_plugin_register_vcpu_syscall_cb(plugin, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_syscall_return);
}
