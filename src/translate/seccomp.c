#include "translate/seccomp.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* All that the runtime and its injection call, but for one that need only be harmless. */
static const uint16_t needed_calls[] = {
	SYS_mmap,	    SYS_munmap,	      SYS_mremap,      SYS_mprotect,
	SYS_madvise,	    SYS_memfd_create, SYS_close,       SYS_futex,
	SYS_getpid,	    SYS_gettid,	      SYS_tgkill,      SYS_rt_sigaction,
	SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_rt_tgsigqueueinfo,
	SYS_arch_prctl,	    SYS_prctl,	      SYS_faccessat,   SYS_restart_syscall,
	SYS_getppid,	    SYS_waitid,	      SYS_shmctl,      SYS_fstatfs,
};

/* Runs a filter, for as long as it looks only at the architecture and the call's number, in the
 * ways that the usual compilers of filters do. Gives its action, and for anything else
 * the worst. */
static uint32_t action_for(const struct sock_filter *program, size_t length, uint32_t number)
{
	uint32_t value = 0;
	for (size_t at = 0; at < length; at++) {
		const struct sock_filter *step = &program[at];
		switch (step->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (step->k > offsetof(struct seccomp_data, arch))
				return SECCOMP_RET_KILL_PROCESS;
			value = step->k == offsetof(struct seccomp_data, nr) ? number
									     : AUDIT_ARCH_X86_64;
			break;
		case BPF_JMP | BPF_JA:
			at += step->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += value == step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += value > step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += value >= step->k ? step->jt : step->jf;
			break;
		case BPF_JMP | BPF_JSET | BPF_K:
			at += value & step->k ? step->jt : step->jf;
			break;
		case BPF_RET | BPF_K:
			return step->k & SECCOMP_RET_ACTION_FULL;
		default:
			return SECCOMP_RET_KILL_PROCESS;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

static bool allows(const struct sock_filter *program, size_t length, uint32_t number)
{
	uint32_t action = action_for(program, length, number);
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

/* Such a filter would see the runtime's address in place of the program's. */
static bool reads_instruction_pointer(const struct sock_filter *program, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (program[i].code == (BPF_LD | BPF_W | BPF_ABS) &&
		    program[i].k - offsetof(struct seccomp_data, instruction_pointer) <
			    sizeof(uint64_t))
			return true;
	return false;
}

static const char *obstacle_in_thread(int32_t tid)
{
	struct sock_filter program[BPF_MAXINSNS];
	if (!status_number(tid, "Seccomp", NULL))
		return NULL;
	/* Then they are the filters of a container or a session that the recorder is in too. */
	int64_t own_count = status_number(getpid(), "Seccomp_filters", NULL);
	if (own_count && own_count == status_number(tid, "Seccomp_filters", NULL))
		return NULL;

	for (long index = 0;; index++) {
		memset(program, 0, sizeof(program));
		long length = syscall(SYS_ptrace, PTRACE_SECCOMP_GET_FILTER, tid, index, program);
		if (length < 0 && errno == ENOENT && index)
			return NULL;
		if (length < 0)
			return "it filters its system calls (seccomp), and only root can read whether "
			       "the filter allows those of the recorder";
		bool is_allowed =
			!reads_instruction_pointer(program, length) &&
			(allows(program, length, SYS_process_vm_readv) ||
			 action_for(program, length, SYS_process_vm_readv) == SECCOMP_RET_ERRNO);
		for (size_t i = 0; i < COUNT_OF(needed_calls); i++)
			is_allowed &= allows(program, length, needed_calls[i]);
		if (!is_allowed)
			return "its seccomp filter may forbid system calls that translation needs";
	}
}

const char *obstacle_in_filters(const tracee_list *threads)
{
	const char *obstacle = NULL;
	for (size_t i = 0; !obstacle && i < threads->count; i++)
		obstacle = obstacle_in_thread(threads->items[i].tid);
	return obstacle;
}
