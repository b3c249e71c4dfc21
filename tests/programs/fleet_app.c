/* Makes calls at several depths, for as many rounds as its argument says. Between them it takes
 * enough branches for a trace with several checkpoints. */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile unsigned sink;

static NOINLINE void spin(unsigned turns)
{
	for (unsigned i = 0; i < turns; i++)
		sink += i;
}

static int compare(const void *a, const void *b)
{
	spin(50);
	return *(const int *)a - *(const int *)b;
}

static NOINLINE void sort(int round)
{
	int numbers[24];
	for (int i = 0; i < 24; i++)
		numbers[i] = (i * 37 + round) % 101;
	qsort(numbers, 24, sizeof(*numbers), compare);
	spin(100000);
}

int main(int count, char **arguments)
{
	long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
	for (int round = 0; round < rounds; round++)
		sort(round);
	return puts("done") < 0;
}
