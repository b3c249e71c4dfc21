/* What a system call that is made as the program asked means for the runtime. */
#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/membarrier.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include "translate/runtime/cache.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/regions.h"
#include "translate/runtime/syscalls.h"

enum { ENABLE_SHADOW_STACK = 0x5001, SET_MDWE = 65, TASK_NAME_LENGTH = 15 };

static enum leave_reason obstacle_in_prctl(const uint64_t *arguments)
{
	switch ((int)arguments[0]) {
	case PR_SET_SECCOMP:
		return arguments[1] == SECCOMP_MODE_STRICT || arguments[2] ? LEAVE_SYSCALL_FILTER
									   : LEAVE_NEVER;
	case PR_SET_SYSCALL_USER_DISPATCH:
		return arguments[1] ? LEAVE_SYSCALL_FILTER : LEAVE_NEVER;
	case SET_MDWE:
		return arguments[1] ? LEAVE_NO_WRITABLE_CODE : LEAVE_NEVER;
	case PR_SET_TSC:
		return arguments[1] == PR_TSC_SIGSEGV ? LEAVE_NO_TSC : LEAVE_NEVER;
	default:
		return LEAVE_NEVER;
	}
}

static bool clashes(const struct runtime_process *process, const struct program_syscall *call)
{
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_mmap:
		return arguments[0] && overlaps_runtime(process, arguments[0], arguments[1]);
	case SYS_mremap:
		return arguments[3] & MREMAP_FIXED &&
		       overlaps_runtime(process, arguments[4], arguments[2]);
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_madvise:
		return overlaps_runtime(process, arguments[0], arguments[1]);
	default:
		return false;
	}
}

enum leave_reason obstacle_in_syscall(const struct runtime_thread *thread,
				      const struct program_syscall *call)
{
	const uint64_t *arguments = call->arguments;
	int request = arguments[0];
	if (thread->flags & ALIGNMENT_CHECK)
		return LEAVE_SINGLE_STEP;
	switch (call->number) {
	case SYS_arch_prctl:
		return request == ARCH_SET_GS || request == ARCH_GET_GS ? LEAVE_GS
		       : request == ENABLE_SHADOW_STACK			? LEAVE_SHADOW_STACK
									: LEAVE_NEVER;
	case SYS_prctl:
		return obstacle_in_prctl(arguments);
	case SYS_seccomp:
		/* Libraries probe for it with calls that cannot succeed. */
		return (request == SECCOMP_SET_MODE_STRICT && !arguments[1]) ||
				       (request == SECCOMP_SET_MODE_FILTER && arguments[2])
			       ? LEAVE_SYSCALL_FILTER
			       : LEAVE_NEVER;
	case SYS_ptrace:
		return request == PTRACE_TRACEME ? LEAVE_DEBUGGED : LEAVE_NEVER;
	default:
		return clashes(thread->process, call) ? LEAVE_ADDRESS_CLASH : LEAVE_NEVER;
	}
}

/* Mappings. It is enough to forget code after the call: no thread can rely on the change before the
 * caller is back. */

static void note_mapping(struct runtime_thread *thread, const struct program_syscall *call,
			 uint64_t result)
{
	const uint64_t *arguments = call->arguments;
	struct shmid_ds segment;
	switch (call->number) {
	case SYS_mmap:
		forget_regions(thread, result, arguments[1], arguments[2] & PROT_EXEC);
		if (arguments[2] & PROT_EXEC && !(arguments[3] & MAP_ANONYMOUS))
			note_mapped_file(thread, result, arguments[4]);
		break;
	case SYS_munmap:
		note_unmapping(thread, arguments[0], arguments[1]);
		break;
	case SYS_mremap:
		forget_regions(thread, arguments[0], arguments[1], false);
		forget_regions(thread, result, arguments[2], false);
		break;
	case SYS_shmat:
		if (!SYSCALL(shmctl, arguments[0], IPC_STAT, address_of(&segment)))
			forget_regions(thread, result, segment.shm_segsz, false);
		break;
	case SYS_membarrier:
		/* It promises that no thread goes on with instructions from before it. */
		cache_clear_of_threads(thread);
		break;
	default:
		note_protection(thread, arguments[0], arguments[1], arguments[2]);
	}
}

static void note_mapping_under_lock(struct runtime_thread *thread,
				    const struct program_syscall *call, uint64_t result)
{
	bool had_lock = thread->holds_lock;
	if (!had_lock)
		lock_process(thread);
	if (!thread->process->has_left)
		note_mapping(thread, call, result);
	if (!had_lock)
		unlock_process(thread);
}

/* Files in /proc */

static bool take_text(const char **text, const char *expected)
{
	const char *at = *text;
	for (; *expected; expected++)
		if (*at++ != *expected)
			return false;
	*text = at;
	return true;
}

static bool may_be_in_proc(int fd)
{
	struct statfs file_system = { .f_type = PROC_SUPER_MAGIC };
	SYSCALL(fstatfs, fd, address_of(&file_system));
	return file_system.f_type == PROC_SUPER_MAGIC;
}

static void note_opened(struct runtime_thread *thread, uint64_t address, uint64_t flags, int fd)
{
	enum { LONGEST_PATH = 255 }; /* of any file that matters here */
	char copy[LONGEST_PATH + 1];
	const char *path = copy;
	int32_t last_id = thread->pid, id = 0;
	if ((flags & O_ACCMODE) == O_RDONLY || !peek_string(copy, address, LONGEST_PATH))
		return;
	bool has_whole_path = take_text(&path, "/proc/");
	const char *name = path;
	for (const char *at = path; *at; at++) {
		if (*at != '/') {
			id = id >= 0 && id < INT_MAX / 16 && *at >= '0' && *at <= '9'
				     ? id * 10 + *at - '0'
				     : -1;
			continue;
		}
		last_id = take_text(&name, "thread-self") ? thread->tid : id > 0 ? id : last_id;
		name = at + 1;
		id = 0;
	}
	if (has_whole_path && take_text(&name, "comm")) {
		thread->renaming.fd = fd;
		thread->renaming.tid = last_id;
	} else if (take_text(&name, "mem") && !*name && may_be_in_proc(fd)) {
		/* Writes to it change code whatever its protection. */
		lock_process(thread);
		if (!thread->process->has_left && !thread->process->distrusts_files)
			cache_empty(thread);
		thread->process->distrusts_files = true;
		unlock_process(thread);
	}
}

static void log_name(struct runtime_thread *thread, int32_t tid, uint64_t address, size_t most)
{
	uint64_t name[2] = { 0 };
	if (peek_string((char *)name, address, min_u64(most, TASK_NAME_LENGTH)))
		log_event(thread, EVENT_NAME, tid, name, COUNT_OF(name));
}

/* No handler of ours sees a signal such as SIGKILL. */
static void note_child(struct runtime_thread *thread, int32_t pid, uint64_t status_address)
{
	int status;
	if (pid && status_address && peek_program(&status, status_address, sizeof(status)) &&
	    WIFSIGNALED(status))
		log_aside(thread, EVENT_CHILD_KILLED, pid, &(uint64_t){ status }, 1);
}

/* Some calls have a signal mask of their own while they wait. A handler that interrupts one starts
 * from that mask, which the frame does not show. Gives its address, or 0. */
static uint64_t find_waiting_mask(const struct program_syscall *call)
{
	enum { URING_EXTENDED_ARGUMENT = 8 };
	const uint64_t *arguments = call->arguments;
	uint64_t address = 0;
	switch (call->number) {
	case SYS_rt_sigsuspend:
		return arguments[0];
	case SYS_ppoll:
		return arguments[3];
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return arguments[4];
	case SYS_pselect6:
	case SYS_io_pgetevents:
		return read_program(&address, arguments[5], sizeof(address)) ? address : 0;
	case SYS_io_uring_enter:
		if (!(arguments[3] & URING_EXTENDED_ARGUMENT))
			return arguments[4];
		return read_program(&address, arguments[4], sizeof(address)) ? address : 0;
	default:
		return 0;
	}
}

void note_syscall_result(struct runtime_thread *thread, const struct program_syscall *call,
			 int64_t result)
{
	const uint64_t *arguments = call->arguments;
	uint64_t flags;
	if (result == -EINTR && thread->signal_frame)
		thread->has_waiting_mask =
			read_program(&thread->waiting_mask, find_waiting_mask(call),
				     sizeof(thread->waiting_mask));
	/* mprotect() can fail halfway. */
	if (is_error(result) && call->number != SYS_mprotect && call->number != SYS_pkey_mprotect)
		return;

	switch (call->number) {
	case SYS_membarrier:
		if (arguments[0] == MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
			note_mapping_under_lock(thread, call, result);
		break;
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_shmat:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		if (page_of(arguments[0]) == arguments[0] || !is_error(result))
			note_mapping_under_lock(thread, call, result);
		break;
	case SYS_open:
		note_opened(thread, arguments[0], arguments[1], result);
		break;
	case SYS_openat:
		note_opened(thread, arguments[1], arguments[2], result);
		break;
	case SYS_openat2:
		if (peek_program(&flags, arguments[2], sizeof(flags)))
			note_opened(thread, arguments[1], flags, result);
		break;
	case SYS_write:
		if ((int)arguments[0] == thread->renaming.fd)
			log_name(thread, thread->renaming.tid, arguments[1], result);
		break;
	case SYS_close:
		if ((int)arguments[0] == thread->renaming.fd)
			thread->renaming.fd = -1;
		break;
	case SYS_prctl:
		if (arguments[0] == PR_SET_NAME)
			log_name(thread, thread->tid, arguments[1], SIZE_MAX);
		break;
	case SYS_wait4:
		note_child(thread, (int32_t)result, arguments[1]);
		break;
	case SYS_unshare:
	case SYS_setns:
		if (arguments[call->number == SYS_setns] & CLONE_NEWPID ||
		    (call->number == SYS_setns && !arguments[1]))
			thread->process->has_foreign_ids = true;
		break;
	default:
		break;
	}
}
