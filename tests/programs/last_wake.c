/* The main thread exits as soon as another has woken it. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

static int word;

static void *wake(void *unused)
{
	while (!syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1))
		usleep(1000);
	return unused;
}

static __attribute__((noinline)) void await_wake(void)
{
	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
	_exit(0);
}

int main(void)
{
	cpu_set_t one;
	pthread_t waker;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&waker, NULL, wake, NULL);
	await_wake();
}
