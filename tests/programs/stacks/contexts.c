/* Coroutines that all stop in the same function, and are resumed in an irregular order. */
#include <ucontext.h>

#include "marks.h"

MARK(mark_woken);
MARK(mark_work);
MARK(mark_scheduler);

enum { STACK_SIZE = 1 << 16 };

static ucontext_t scheduler, contexts[3];
static char stacks[3][STACK_SIZE];
static int current;

// expect red;red_step;yield;mark_woken 49
// expect green;yield;mark_woken 24
// expect blue;blue_step;blue_step;yield;mark_woken 24
FRAME void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
	mark_woken();
	STAY();
}

// expect red;red_step;mark_work 50
FRAME void red_step(void)
{
	mark_work();
	yield();
	STAY();
}

FRAME void red(void)
{
	for (;;)
		red_step();
}

// expect green;mark_work 25
FRAME void green(void)
{
	for (;;) {
		mark_work();
		yield();
	}
}

FRAME void blue_step(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		blue_step(depth - 1);
	else
		yield();
	STAY();
}

// expect blue;mark_work 25
FRAME void blue(void)
{
	for (volatile int depth = 1;;) {
		mark_work();
		blue_step(depth);
	}
}

// expect main;resume;mark_scheduler 100
FRAME void resume(int which)
{
	current = which;
	swapcontext(&scheduler, &contexts[which]);
	mark_scheduler();
	STAY();
}

int main(void)
{
	static void (*const entries[])(void) = { red, green, blue };
	static const int order[] = { 0, 0, 2, 1 };

	for (int i = 0; i < 3; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_SIZE };
		makecontext(&contexts[i], entries[i], 0);
	}
	for (int i = 0; i < 100; i++)
		resume(order[i % 4]);
	return 0;
}
