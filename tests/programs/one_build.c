/* One of several builds of a program, which differ in -DNAME=FUNCTION and in their code. It first
 * deletes the file that its first argument names, and runs the command in its second. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME work
#endif

static __attribute__((noinline)) void NAME(void)
{
	for (volatile int i = 0; i < 2000; i++)
		continue;
}

int main(int count, char **arguments)
{
	if (count > 1)
		unlink(arguments[1]);
	if (count > 2 && system(arguments[2]))
		return 1;
	for (int i = 0; i < 100; i++)
		NAME();
	/* A recorder that samples needs more. */
	while (!access("spin", F_OK) && clock() < CLOCKS_PER_SEC / 10)
		for (int i = 0; i < 100; i++)
			NAME();
	return 0;
}
