/* Nearly every call has a path of its own, and some paths get heavy only late. */
#include <stdint.h>
#include <stdlib.h>

static uint64_t seed = 1;
static volatile long sink;
static void (*table[4])(int);

static uint64_t next_random(void)
{
	return (seed = seed * 6364136223846793005 + 1442695040888963407) >> 40;
}

#define WALKER(name)                                         \
	static void name(int depth)                          \
	{                                                    \
		if (depth)                                   \
			table[next_random() % 4](depth - 1); \
		sink++;                                      \
	}
WALKER(north)
WALKER(east)
WALKER(south)
WALKER(west)

int main(int argc, char **argv)
{
	table[0] = north;
	table[1] = east;
	table[2] = south;
	table[3] = west;
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		seed = left < 1000 ? left % 8 : seed;
		north(14);
	}
	return 0;
}
