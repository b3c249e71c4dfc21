/* Recursion, tail calls, cold parts, switch tables, callbacks and lazy binding. */
#include <stdlib.h>

#include "marks.h"

MARK(mark_bottom);
MARK(mark_tail);
MARK(mark_cold);
MARK(mark_case);
MARK(mark_compare);
MARK(mark_end);

static volatile int rare = 1;

// expect main;recurse;recurse;recurse;recurse;mark_bottom 1
FRAME void recurse(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		recurse(depth - 1);
	else
		mark_bottom();
	STAY();
}

/* 1,000 jumps to and fro, each with a call that must not hang under the last. */
// expect main;ping;mark_tail 1000
__asm__(".text\n.globl ping\n.type ping,@function\nping:\n"
	"push %rdi\ncall mark_tail\npop %rdi\ndec %edi\njnz pong\nret\n.size ping,.-ping\n"
	".type pong,@function\npong:\nlea ping(%rip),%rax\njmp *%rax\n.size pong,.-pong");
void ping(int rounds);

// expect main;split;complain;mark_cold 1
FRAME __attribute__((cold)) void complain(void)
{
	mark_cold();
	STAY();
}

FRAME int split(int value)
{
	if (rare) {
		complain();
		value = value * rare + 7;
	}
	return value + rare;
}

// expect main;choose;mark_case 3
FRAME int choose(int value)
{
	switch (value) {
	case 0:
		return rare + 1;
	case 1:
		mark_case();
		return rare * 3;
	case 2:
		return rare << 4;
	case 3:
		mark_case();
		return rare - 9;
	case 4:
		return rare ^ 77;
	case 5:
		mark_case();
		return rare / 5;
	default:
		return 0;
	}
}

// expect main;*;compare;mark_compare 1
FRAME int compare(const void *a, const void *b)
{
	mark_compare();
	return *(const int *)a - *(const int *)b;
}

// expect main;mark_end 1
int main(void)
{
	int pair[] = { 2, 1 }, sum = 0;

	recurse(2 + rare);
	ping(1000);
	sum += split(rare);
	for (int i = 0; i < 6 + rare; i++)
		sum += choose(i);
	qsort(pair, 2, sizeof(pair[0]), compare);
	mark_end();
	return sum == 12345;
}
