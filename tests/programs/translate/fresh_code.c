/* Generates code at ever new addresses, and frees it, while other threads sleep. */
#include "scenes.h"

static void *fill_pipe(void *fd)
{
	static char too_much[1 << 17];
	if (write((int)(long)fd, too_much, sizeof(too_much)) < 0)
		abort();
	return NULL;
}

/* Returns once it is in the kernel for good. One that was only about to sleep might still run any
 * of the code. */
static void start_sleeper(void)
{
	int ends[2];
	char byte;
	if (pipe(ends))
		abort();
	start_thread(fill_pipe, (void *)(long)ends[1]);
	if (read(ends[0], &byte, 1) != 1)
		abort();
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
	for (long i = 0; i < 4000; i++) {
		if (i % 2000 == 0)
			start_sleeper();
		generate(i);
	}
}

static volatile int has_slept;

static void *nap(void *unused)
{
	usleep(300000);
	has_slept = 1;
	return unused;
}

/* Under emulation a sleep takes its real time and a loop far less, so this thread's clock is
 * behind. */
static void behind_another_clock(void)
{
	start_thread(nap, NULL);
	while (!has_slept)
		__builtin_ia32_pause();
	beside_sleepers();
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

SCENES(SCENE(beside_sleepers), SCENE(behind_another_clock), SCENE(in_a_vfork))
