/* For self_sampler.c to sample at every instruction: prologues, epilogues, PLT stubs, the dynamic
 * linker and the C library. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenes.h"

SCENE int compare(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

SCENE int sorts(size_t size)
{
	_Alignas(64) const char *words[] = { "pear", "apple", "fig" };
	char *room = alloca(size);

	qsort(words, 3, sizeof(*words), compare);
	return snprintf(room, size, "%s %zu", words[0], size);
}

/* Its caller's caller finds its frame through a register that this one saves. */
SCENE int recurses(int depth, int sum)
{
	int below = depth ? recurses(depth - 1, sum + depth) : sorts(sum + 32);
	STAY();
	return below * depth + sum;
}

SCENE int grows(int size)
{
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room) : "memory");
	return recurses(size, 0) + 1;
}

int main(int count, char **arguments)
{
	probe();
	_exit(grows(count + 1) < 0);
}
