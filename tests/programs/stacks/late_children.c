/* Forks from two places in turn. On one processor, children first run after later forks. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

static void child_of_first(void)
{
	_exit(0);
}

static void child_of_second(void)
{
	_exit(0);
}

static void first(void)
{
	if (!fork())
		child_of_first();
}

static void second(void)
{
	if (!fork())
		child_of_second();
}

int main(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < 20; i++) {
		first();
		second();
	}
	while (wait(NULL) > 0)
		;
}
