/* A busy server that checks all that it computes and is told, until SIGTERM. Its threads spin, wait
 * in every sort of system call, take signals, rewrite code, and start threads and programs. */
#include "scenes.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>

static volatile long is_over, faults, ticks;
static int requests[2], never[2];

static void expect(int condition, const char *what)
{
	if (!condition && !is_over) {
		printf("%s (errno %d)\n", what, errno);
		faults++;
	}
}

static KEPT uint64_t serve_request(uint64_t value)
{
	volatile double wide = (double)value;
	for (int i = 0; i < 100; i++) {
		value = value * 6364136223846793005U + (value >> 7 & 1 ? 1 : 3);
		wide = wide * 0.5 + i;
	}
	return value + (uint64_t)wide;
}

static void *compute(void *unused)
{
	for (uint64_t first = serve_request((uintptr_t)&unused); !is_over;)
		expect(serve_request((uintptr_t)&unused) == first, "a wrong sum");
	return NULL;
}

static void *spin_with_no_branch(void *unused)
{
	for (volatile long count = 0;;)
		count++;
	return NULL;
}

static void *wait_in_read(void *unused)
{
	char byte;
	expect(read(never[0], &byte, 1) == 1 && is_over, "read ended");
	return NULL;
}

static void *wait_in_epoll(void *unused)
{
	int fd = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };
	epoll_ctl(fd, EPOLL_CTL_ADD, requests[0], &event);
	for (char byte; !is_over;)
		expect(epoll_wait(fd, &event, 1, -1) == 1 && read(requests[0], &byte, 1) == 1,
		       "epoll failed");
	return NULL;
}

static void *sleep_and_ask(void *unused)
{
	while (!is_over) {
		struct timespec before, after;
		clock_gettime(CLOCK_MONOTONIC, &before);
		expect(!usleep(20000) && !poll(NULL, 0, 5), "a sleep failed");
		clock_gettime(CLOCK_MONOTONIC, &after);
		expect((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec -
				       before.tv_nsec >=
			       25000000,
		       "a sleep was short");
		expect(write(requests[1], "x", 1) == 1, "write failed");
	}
	return NULL;
}

static void *rewrite_once(void *page)
{
	static int value;
	memcpy(page, "\xb8\0\0\0\0\xc3", 6);
	value++;
	memcpy((char *)page + 1, &value, sizeof(value));
	expect(((int (*)(void))page)() == value, "stale code ran");
	return NULL;
}

static void *start_others(void *unused)
{
	void *page = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (int round = 0; !is_over; round++) {
		pthread_join(start_thread(rewrite_once, page), NULL);
		if (round % 20 == 0)
			expect(system("exit 3") == 3 << 8, "a child failed");
		usleep(1000);
	}
	return NULL;
}

static char signal_stack[1 << 16];

static void on_signal(int signal, siginfo_t *info, void *context)
{
	expect((uintptr_t)((char *)&signal - signal_stack) < sizeof(signal_stack),
	       "a handler ran on the wrong stack");
	ticks++;
	is_over |= signal == SIGTERM;
}

int main(void)
{
	void *(*const jobs[])(void *) = { compute,	 spin_with_no_branch, wait_in_read,
					  wait_in_epoll, sleep_and_ask,	      start_others };
	sigset_t all, none;
	sigfillset(&all);
	setvbuf(stdout, NULL, _IONBF, 0);
	expect(!pipe(requests) && !pipe(never), "no pipes");
	sigprocmask(SIG_SETMASK, &all, &none);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		start_thread(jobs[i], NULL);

	sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL);
	handle(SIGALRM, on_signal, SA_ONSTACK);
	handle(SIGTERM, on_signal, SA_ONSTACK);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 700 }, { 0, 700 } }, NULL);
	puts("ready");
	for (long before = ticks; !is_over; before = ticks) {
		sigsuspend(&none);
		expect(ticks > before, "sigsuspend ended with no signal");
	}
	printf("%ld faults\n", faults);
	_exit(0);
}
