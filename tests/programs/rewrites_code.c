/* Rewrites a function and calls it, as often as its argument says, while another thread sleeps.
 * Then a child process does the same once. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char *page;
static int pipe_ends[2];

static __attribute__((noinline)) void mark_sleeper(void)
{
	__asm__ volatile("");
}

static __attribute__((noinline)) void mark_child(void)
{
	__asm__ volatile("");
}

static void rewrite(int version)
{
	size_t nops = version % 7;
	memset(page, 0x90, nops);
	page[nops] = 0xc3;
}

static void call(void)
{
	((void (*)(void))(void *)page)();
}

/* It writes more than the pipe holds, so whoever reads a byte knows that it is in the kernel for
 * good. A thread that was only about to sleep might still run any version. */
static void *sleeper(void *unused)
{
	static char too_much[1 << 17];
	call();
	mark_sleeper();
	if (write(pipe_ends[1], too_much, sizeof(too_much)) < 0)
		abort();
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t thread;
	char byte;
	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (count < 2 || page == MAP_FAILED || pipe(pipe_ends))
		return 1;
	rewrite(0);
	pthread_create(&thread, NULL, sleeper, NULL);
	if (read(pipe_ends[0], &byte, 1) != 1)
		return 1;
	for (int version = (int)strtol(arguments[1], NULL, 10); version; version--) {
		rewrite(version);
		call();
	}
	if (!fork()) {
		call();
		mark_child();
		_exit(0);
	}
	wait(NULL);
	return 0;
}
