/* Notes a program's own backtraces at seeded points, for tests/tools/compare_backtraces.py. Each is
 * a line of addresses in backtraces.txt, and the pwrite that puts it there marks the point in a
 * trace.
 *
 * As a preloaded library it takes them itself, about once in $PROBE_EVERY times of $PROBE_AT:
 *   malloc  with the C library's backtrace(), which follows the unwind tables
 *   clock   where the program reads the time, along the frame pointers
 *   timer   each microsecond in which a thread runs, along the frame pointers */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEEPEST = 1024, DIGITS = 12, DESCRIPTOR = 700 };
enum place { NOWHERE, AT_MALLOC, AT_CLOCK, AT_TIMER };

static enum place place;
static uint64_t period;
static atomic_size_t written;

static __thread __attribute__((tls_model("initial-exec"))) struct {
	uint64_t seed;
	bool is_inside, has_timer;
	int timer;
	greg_t last_ip;
} thread;

static void note_backtrace(void *const *addresses, size_t count)
{
	char line[DEEPEST * (DIGITS + 1)], *at = line;
	if (!count || count >= DEEPEST)
		return;

	for (size_t i = 0; i < count; i++) {
		for (int digit = DIGITS; digit--;)
			*at++ = "0123456789abcdef"[(uintptr_t)addresses[i] >> 4 * digit & 15];
		*at++ = i + 1 < count ? ' ' : '\n';
	}
	syscall(SYS_pwrite64, DESCRIPTOR, line, at - line, atomic_fetch_add(&written, at - line));
}

/* For a Printexc.raw_backtrace. Each entry points to a description that starts with the address. */
intptr_t note_ocaml_backtrace(const uintptr_t *entries)
{
	void *addresses[DEEPEST];
	size_t count = entries[-1] >> 10;

	for (size_t i = 0; i < count && i < DEEPEST; i++)
		addresses[i] = *(void **)(entries[i] & ~(uintptr_t)1);
	note_backtrace(addresses + 1, count - 1);
	return 1;
}

static uint64_t next_random(void)
{
	thread.seed = thread.seed * 6364136223846793005U + 1442695040888963407U;
	return thread.seed >> 33;
}

static bool is_point(enum place here)
{
	return place == here && !thread.is_inside && next_random() % period == 0;
}

static void follow_frame_pointers(void *ip, void **frame)
{
	enum { LARGEST_FRAME = 1 << 20 };
	void *addresses[DEEPEST] = { ip }, **below = addresses, *words[2];
	size_t count = 1;

	while (count < DEEPEST && frame > below && (char *)frame - (char *)below < LARGEST_FRAME &&
	       process_vm_readv(getpid(), &(struct iovec){ words, sizeof(words) }, 1,
				&(struct iovec){ frame, sizeof(words) }, 1, 0) == sizeof(words)) {
		addresses[count++] = words[1];
		below = frame;
		frame = words[0];
	}
	note_backtrace(addresses, count);
}

static void wind_timer(uint64_t microseconds)
{
	struct itimerspec wait = { .it_value.tv_nsec = 1 + next_random() % (2000 * microseconds) };
	syscall(SYS_timer_settime, thread.timer, 0, &wait, NULL);
}

static void on_timer(int number, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	bool waits = registers[REG_RIP] == thread.last_ip;
	int error = errno;

	thread.last_ip = registers[REG_RIP];
	if (!waits)
		follow_frame_pointers((void *)registers[REG_RIP], (void **)registers[REG_RBP]);
	wind_timer(waits ? 100 * period : period);
	errno = error;
}

#ifndef WITHOUT_HOOKS
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	if (place == AT_TIMER && !thread.has_timer) {
		struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
					  .sigev_signo = SIGPROF,
					  ._sigev_un._tid = gettid() };
		thread.has_timer = true;
		syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &thread.timer);
		wind_timer(period);
	}
	if (is_point(AT_MALLOC)) {
		void *addresses[DEEPEST];
		thread.is_inside = true;
		note_backtrace(addresses + 1, backtrace(addresses, DEEPEST) - 1);
		thread.is_inside = false;
	}
	return __libc_malloc(size);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (is_point(AT_CLOCK))
		follow_frame_pointers(__builtin_return_address(0),
				      *(void ***)__builtin_frame_address(0));
	return syscall(SYS_clock_gettime, clock, time);
}
#endif

static void stop(void)
{
	place = NOWHERE;
}

__attribute__((constructor)) static void start(void)
{
	const char *at = getenv("PROBE_AT"), *every = getenv("PROBE_EVERY");
	void *unused;

	dup2(open("backtraces.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), DESCRIPTOR);
	if (!at || !every)
		return;
	/* Children would write over the lines. */
	unsetenv("LD_PRELOAD");
	pthread_atfork(NULL, NULL, stop);
	backtrace(&unused, 1); /* the first loads a library */
	period = strtoul(every, NULL, 10);
	place = !strcmp(at, "malloc") ? AT_MALLOC : !strcmp(at, "clock") ? AT_CLOCK : AT_TIMER;
	if (place == AT_TIMER) {
		struct sigaction action = { .sa_sigaction = on_timer,
					    .sa_flags = SA_SIGINFO | SA_RESTART };
		sigaction(SIGPROF, &action, NULL);
	}
}
