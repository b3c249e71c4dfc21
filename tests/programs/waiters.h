/* For programs whose threads must block whatever the machine's load. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

/* Whether the kernel has the thread asleep in a futex within @size bytes of @object; or without
 * one, in another call that waits. A recorder has futexes of its own. */
static inline int is_blocked(int tid, const void *object, size_t size)
{
	static const long calls[] = { SYS_read,	  SYS_write,	SYS_poll,	SYS_ppoll,
				      SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait,
				      SYS_accept, SYS_accept4,	SYS_wait4,	SYS_rt_sigtimedwait,
				      SYS_flock };
	char text[256], *rest;
	snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", tid);
	int fd = open(text, O_RDONLY);
	ssize_t length = read(fd, text, sizeof(text) - 1);
	close(fd);
	if (length <= 0)
		abort();
	text[length] = '\0';

	long number = strtol(text, &rest, 10);
	if (object)
		return number == SYS_futex && strtoull(rest, NULL, 16) - (uintptr_t)object < size;
	for (size_t i = 0; rest > text && i < sizeof(calls) / sizeof(*calls); i++)
		if (number == calls[i])
			return 1;
	return 0;
}

static inline void await_blocked(const _Atomic int *tid, const void *object, size_t size)
{
	while (!*tid || !is_blocked(*tid, object, size))
		usleep(200);
}

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Gives the time at which the thread will have run for long enough to stand out. */
static inline double begin_work(void)
{
	return seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.03;
}

static inline int is_done(double work)
{
	return seconds_on(CLOCK_THREAD_CPUTIME_ID) > work;
}
