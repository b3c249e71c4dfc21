/* A program with hot, cold and dead code, for compilers' profiles and for coverage. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) int never_called(int value)
{
	if (value > 5)
		return value * 3;
	return value;
}

__attribute__((noinline)) int rare(int value)
{
	return value / 7;
}

__attribute__((noinline)) int classify(int value)
{
	if (value < 0)
		return never_called(value);
	if (value % 100 == 0)
		return rare(value) + 1;
	return value & 3;
}

__attribute__((noinline)) int ascending(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int count, char **arguments)
{
	int pair[] = { 2, 1 };
	long sum = 0;

	for (int i = 0; i < 20000; i++)
		sum += classify(i * count);
	qsort(pair, 2, sizeof(*pair), ascending);
	if (count > 1)
		puts(arguments[1]);
	printf("%ld\n", sum + pair[0]);
	return 0;
}
