/* Generates code at ever new addresses, and frees it, while other threads sleep. */
#include "scenes.h"

#include <semaphore.h>

static sem_t has_started;

static void *sleep_for_ever(void *unused)
{
	sem_post(&has_started);
	pause();
	return NULL;
}

static void generate(long number)
{
	void *address = (char *)0x100000000000 + number * 4096;
	char *page = mmap(address, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, "\xb8\1\0\0\0\xc3", 6);
	((int (*)(void))page)();
	munmap(page, 4096);
}

static void beside_sleepers(void)
{
	sem_init(&has_started, 0, 0);
	for (long i = 0; i < 4000; i++) {
		if (i % 2000 == 0) {
			start_thread(sleep_for_ever, NULL);
			sem_wait(&has_started);
		}
		generate(i);
	}
}

/* The parent runs nothing after the child's code has come. */
static void in_a_vfork(void)
{
	if (!vfork()) {
		generate(0);
		kill(getppid(), SIGKILL);
		_exit(0);
	}
}

SCENES(SCENE(beside_sleepers), SCENE(in_a_vfork))
