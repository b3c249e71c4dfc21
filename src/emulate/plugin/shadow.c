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
	case GUEST_OPEN:
		return !(arguments[1] & GUEST_O_WRITES);
	case GUEST_OPENAT:
		return !(arguments[2] & GUEST_O_WRITES);
	case GUEST_READ:
	case GUEST_CLOSE:
	case GUEST_LSEEK:
		return (int)arguments[0] > STDERR_FILENO;
	case GUEST_STAT:
	case GUEST_FSTAT:
	case GUEST_LSTAT:
	case GUEST_MMAP:
	case GUEST_MPROTECT:
	case GUEST_MUNMAP:
	case GUEST_BRK:
	case GUEST_RT_SIGACTION:
	case GUEST_RT_SIGPROCMASK:
	case GUEST_PREAD:
	case GUEST_ACCESS:
	case GUEST_MADVISE:
	case GUEST_GETPID:
	case GUEST_UNAME:
	case GUEST_GETCWD:
	case GUEST_READLINK:
	case GUEST_GETRLIMIT:
	case GUEST_SIGALTSTACK:
	case GUEST_PERSONALITY:
	case GUEST_PRCTL:
	case GUEST_ARCH_PRCTL:
	case GUEST_SETRLIMIT:
	case GUEST_GETTID:
	case GUEST_FUTEX:
	case GUEST_SCHED_GETAFFINITY:
	case GUEST_SET_TID_ADDRESS:
	case GUEST_CLOCK_GETTIME:
	case GUEST_NEWFSTATAT:
	case GUEST_READLINKAT:
	case GUEST_SET_ROBUST_LIST:
	case GUEST_PRLIMIT:
	case GUEST_GETRANDOM:
	case GUEST_STATX:
	case GUEST_RSEQ:
		return true;
	default:
		return false;
	}
}

void shadow_watch(int64_t number, const uint64_t arguments[6])
{
	if (!has_left_a_mark && !leaves_no_mark(number, arguments))
		has_left_a_mark = true;
	if (number != GUEST_MMAP || arguments[1] <= LARGEST_ORDINARY_MAPPING ||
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
