/* An array of variable length moves the stack pointer, and is no switch. For clang. */
#include "marks.h"

MARK(mark_last);

FRAME void fill(char *bytes)
{
	bytes[0] = 0;
}

// expect main;last;mark_last 5
FRAME void last(int size)
{
	(void)size;
	mark_last();
	STAY();
}

static void (*volatile filler)(char *) = fill;
static void (*volatile next)(int) = last;

FRAME void with_array(int size)
{
	{
		char bytes[size];
		filler(bytes);
	}
	__attribute__((musttail)) return next(size);
}

int main(void)
{
	for (volatile int size = 1; size <= 5; size++)
		with_array(size);
	return 0;
}
