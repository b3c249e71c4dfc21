#include "emulate/plugin/shadow.h"

#include "emulate/plugin/exec.h"
#include "emulate/plugin/numbers.h"
#include "emulate/plugin/qemu.h"
#include "emulate/plugin/report.h"

#define LARGEST_ORDINARY_MAPPING (1ULL << 40)

static atomic_bool has_left_a_mark;

/* What the dynamic linker and a sanitizer do before the mapping, all of which an exec undoes or can
 * repeat. */
static bool leaves_no_mark(int64_t number, const uint64_t *arguments)
{
	switch (number) {
	case X64_OPEN:
		return !(arguments[1] & GUEST_O_WRITES);
	case X64_OPENAT:
		return !(arguments[2] & GUEST_O_WRITES);
	case X64_READ:
	case X64_CLOSE:
	case X64_LSEEK:
		return (int)arguments[0] > STDERR_FILENO;
	case X64_STAT:
	case X64_FSTAT:
	case X64_LSTAT:
	case X64_MMAP:
	case X64_MPROTECT:
	case X64_MUNMAP:
	case X64_BRK:
	case X64_RT_SIGACTION:
	case X64_RT_SIGPROCMASK:
	case X64_PREAD:
	case X64_ACCESS:
	case X64_MADVISE:
	case X64_GETPID:
	case X64_UNAME:
	case X64_GETCWD:
	case X64_READLINK:
	case X64_GETRLIMIT:
	case X64_SIGALTSTACK:
	case X64_PERSONALITY:
	case X64_PRCTL:
	case X64_ARCH_PRCTL:
	case X64_SETRLIMIT:
	case X64_GETTID:
	case X64_FUTEX:
	case X64_SCHED_GETAFFINITY:
	case X64_SET_TID_ADDRESS:
	case X64_CLOCK_GETTIME:
	case X64_NEWFSTATAT:
	case X64_READLINKAT:
	case X64_SET_ROBUST_LIST:
	case X64_PRLIMIT:
	case X64_GETRANDOM:
	case X64_STATX:
	case X64_RSEQ:
		return true;
	default:
		return false;
	}
}

void shadow_watch(int64_t number, const uint64_t arguments[6])
{
	if (!has_left_a_mark && !leaves_no_mark(number, arguments))
		has_left_a_mark = true;
	if (number != X64_MMAP || arguments[1] <= LARGEST_ORDINARY_MAPPING ||
	    !(arguments[3] & GUEST_MAP_ANONYMOUS) ||
	    !(arguments[3] & (GUEST_MAP_FIXED | GUEST_MAP_FIXED_NOREPLACE)))
		return;
	if (!has_left_a_mark)
		exec_again_untraced(
			"it maps terabytes of shadow memory, as a sanitizer build does, "
			"which QEMU cannot hold; use --translate");
	if (qemu_release() >= QEMU_RELEASE(8, 0))
		return;
	report_blame("was ended as it mapped terabytes, like a sanitizer build, for which QEMU 7.2 "
		     "takes memory without end");
	_exit(EXIT_FAILURE);
}
