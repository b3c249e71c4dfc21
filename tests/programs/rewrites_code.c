/* Rewrites a function and calls it, as often as its argument says, while another thread sleeps.
 * Then a child process does the same once. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned char *page;
static pthread_barrier_t has_run;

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

static void *sleeper(void *unused)
{
	call();
	mark_sleeper();
	pthread_barrier_wait(&has_run);
	pause();
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t thread;
	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (count < 2 || page == MAP_FAILED)
		return 1;
	rewrite(0);
	pthread_barrier_init(&has_run, NULL, 2);
	pthread_create(&thread, NULL, sleeper, NULL);
	pthread_barrier_wait(&has_run);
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
