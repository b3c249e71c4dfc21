#include "profile/waits/roles.h"

#include <stdio.h>

#include "base/options.h"
#include "base/prefix.h"

static const struct {
	uint8_t part, reason;
	const char *names;
} known_calls[] = {
	{ PART_FUTEX, HIND_WAIT_FUTEX, "futex" },
	{ PART_NONE, HIND_WAIT_FUTEX, "futex_waitv" },
	{ PART_READS, HIND_WAIT_IO, "read,readv,preadv2" },
	{ PART_READS, HIND_WAIT_SOCKET, "recvfrom,recvmsg,recvmmsg" },
	{ PART_WRITES, HIND_WAIT_IO, "write,writev,pwritev2,sendfile,sendfile64" },
	{ PART_WRITES, HIND_WAIT_SOCKET, "sendto,sendmsg,sendmmsg" },
	{ PART_NONE, HIND_WAIT_IO,
	  "pread64,pwrite64,preadv,pwritev,fsync,fdatasync,sync,syncfs,sync_file_range,msync,"
	  "fallocate,ftruncate,truncate,splice,copy_file_range,getdents64,newstat,newlstat,"
	  "newfstatat,statx,rename,renameat,renameat2,unlink,unlinkat,mkdir,mkdirat,rmdir,"
	  "io_getevents,io_pgetevents,io_uring_enter" },
	{ PART_POLLS, HIND_WAIT_POLL, "poll,ppoll,select,pselect6" },
	{ PART_EPOLL_WAITS, HIND_WAIT_POLL, "epoll_wait,epoll_pwait,epoll_pwait2" },
	{ PART_EPOLL_ADDS, HIND_WAIT_OTHER, "epoll_ctl" },
	{ PART_NONE, HIND_WAIT_SLEEP, "nanosleep,clock_nanosleep" },
	{ PART_REAPS, HIND_WAIT_CHILD, "wait4,waitid" },
	{ PART_CLONES, HIND_WAIT_OTHER, "fork,clone,clone3" },
	{ PART_CLONES, HIND_WAIT_CHILD, "vfork" },
	{ PART_EXECS, HIND_WAIT_OTHER, "execve,execveat" },
	{ PART_ENDS_THREAD, HIND_WAIT_OTHER, "exit" },
	{ PART_ENDS_PROCESS, HIND_WAIT_OTHER, "exit_group" },
	{ PART_AWAITS_SIGNAL, HIND_WAIT_SIGNAL, "pause,rt_sigsuspend,rt_sigtimedwait" },
	{ PART_SIGNALS_PROCESS, HIND_WAIT_OTHER, "kill" },
	{ PART_SIGNALS_THREAD, HIND_WAIT_OTHER, "tkill,tgkill" },
	{ PART_FLOCK, HIND_WAIT_FILE_LOCK, "flock" },
	{ PART_FCNTL, HIND_WAIT_FILE_LOCK, "fcntl" },
	{ PART_OPENS, HIND_WAIT_IO, "open,openat,openat2,creat,memfd_create" },
	{ PART_OPENS, HIND_WAIT_SOCKET, "socket" },
	{ PART_OPENS, HIND_WAIT_SLEEP, "timerfd_create" },
	{ PART_OPENS, HIND_WAIT_SIGNAL, "signalfd,signalfd4" },
	{ PART_OPENS, HIND_WAIT_OTHER,
	  "epoll_create,epoll_create1,inotify_init,inotify_init1,pidfd_open" },
	{ PART_OPENS_EVENTFD, HIND_WAIT_PIPE, "eventfd,eventfd2" },
	{ PART_OPENS_PAIR, HIND_WAIT_PIPE, "pipe,pipe2" },
	{ PART_OPENS_PAIR, HIND_WAIT_SOCKET, "socketpair" },
	{ PART_DUPLICATES, HIND_WAIT_OTHER, "dup,dup2,dup3" },
	{ PART_CLOSES, HIND_WAIT_IO, "close" },
	{ PART_CLOSES_RANGE, HIND_WAIT_IO, "close_range" },
	{ PART_SHUTS_DOWN, HIND_WAIT_SOCKET, "shutdown" },
	{ PART_BINDS, HIND_WAIT_SOCKET, "bind,getsockname" },
	{ PART_CONNECTS, HIND_WAIT_SOCKET, "connect" },
	{ PART_ACCEPTS, HIND_WAIT_SOCKET, "accept,accept4" },
};

void syscall_roles_init(struct syscall_roles *roles)
{
	for (size_t number = 0; number <= SYSCALL_LIMIT; number++) {
		struct known_syscall *role = &roles->by_number[number];
		role->name = number < SYSCALL_LIMIT ? syscall_names[number].name : NULL;
		role->reason = HIND_WAIT_OTHER;
		for (size_t i = 0; role->name && i < COUNT_OF(known_calls); i++) {
			if (is_listed(known_calls[i].names, role->name)) {
				role->part = known_calls[i].part;
				role->reason = known_calls[i].reason;
			}
		}
	}
}

void syscall_roles_free(struct syscall_roles *roles)
{
	table_free(&roles->clues);
}

bool function_is_in_kernel(const struct function *function)
{
	enum image_kind kind = function->image ? image_describe(function->image)->kind : IMAGE_FILE;
	return kind == IMAGE_KERNEL || kind == IMAGE_MODULE;
}

enum { CLUE_WAKES_FUTEX = 0x80, CLUE_INTERRUPT };

/* Parts of names. A clue is a reason, or one of those two. */
static const struct {
	bool is_in_kernel;
	uint8_t clue;
	const char *parts[8];
} known_names[] = {
	{ true, HIND_WAIT_PIPE, { "pipe_read", "pipe_write", "eventfd_read" } },
	{ true, HIND_WAIT_SOCKET, { "sock_read_iter", "sock_write_iter" } },
	{ true, HIND_WAIT_PAGE_FAULT, { "page_fault", "handle_mm_fault" } },
	{ true, HIND_WAIT_IO, { "io_schedule" } },
	{ true, CLUE_INTERRUPT, { "irq_exit", "sysvec_", "common_interrupt", "run_ksoftirqd" } },
	{ false, HIND_WAIT_JOIN, { "pthread_join", "pthread_clockjoin" } },
	{ false,
	  CLUE_WAKES_FUTEX,
	  { "lock_wake", "futex_wake", "_unlock", "cond_signal", "cond_broadcast", "sem_post" } },
	{ false,
	  HIND_WAIT_FUTEX,
	  { "lock_wait", "futex", "mutex_lock", "cond_wait", "cond_timedwait", "sem_wait",
	    "pthread_rwlock", "barrier_wait" } },
};

/* The system call that @function serves or wraps, or SYSCALL_LIMIT. */
static size_t call_named_by(const struct function *function)
{
	const char *name = function->name, *rest = strstr(name, "_sys_");
	char plain[32];

	if (function_is_in_kernel(function) && (!rest || *name != '_'))
		return SYSCALL_LIMIT;
	name = rest ? rest + strlen("_sys_") : name;
	name += strspn(name, "_");
	if (take_prefix(&name, "GI_"))
		name += strspn(name, "_");
	take_prefix(&name, "libc_");
	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(name, "@."), name);

	size_t number = 0;
	while (number < SYSCALL_LIMIT &&
	       (!syscall_names[number].name || strcmp(syscall_names[number].name, plain) != 0))
		number++;
	return number;
}

static uint8_t clue_in(const struct function *function)
{
	for (size_t i = 0; i < COUNT_OF(known_names); i++) {
		if (known_names[i].is_in_kernel != function_is_in_kernel(function))
			continue;
		for (size_t k = 0; k < COUNT_OF(known_names[i].parts) && known_names[i].parts[k];
		     k++)
			if (strstr(function->name, known_names[i].parts[k]))
				return known_names[i].clue;
	}
	return 0;
}

/* One more than the call's number, above a byte with the clue. */
static uint64_t look_up(struct syscall_roles *roles, const struct function *function)
{
	uint64_t known = table_number(&roles->clues, (uintptr_t)function, 0);
	if (known)
		return known;

	known = (call_named_by(function) + 1) << 8 | clue_in(function);
	struct table_entry *entry = table_insert(&roles->clues, (uintptr_t)function, 0);
	if (entry)
		entry->number = known;
	return known;
}

struct stack_clues stack_clues_of(struct syscall_roles *roles,
				  const struct function *const *functions, size_t count)
{
	enum { LIBRARY_FRAMES = 4 };
	struct stack_clues clues = { .call = &roles->by_number[SYSCALL_LIMIT] };
	uint8_t reason = 0;

	for (size_t i = 0, user_frames = 0; i < count && user_frames < LIBRARY_FRAMES; i++) {
		uint64_t known = look_up(roles, functions[i]);
		uint8_t clue = (uint8_t)known;
		user_frames += !function_is_in_kernel(functions[i]);
		if (!clues.call->name)
			clues.call = &roles->by_number[(known >> 8) - 1];
		clues.wakes_futex |= clue == CLUE_WAKES_FUTEX;
		clues.is_in_interrupt |= clue == CLUE_INTERRUPT;
		/* An outer frame says more, but the caller of another system call says nothing. */
		bool is_beside_the_point =
			user_frames && clues.call->name && clues.call->part != PART_FUTEX;
		if (clue && clue < CLUE_WAKES_FUTEX && !is_beside_the_point &&
		    reason != HIND_WAIT_JOIN)
			reason = clue;
	}
	clues.reason = reason ? reason : clues.call->reason;
	return clues;
}
