// Calls write() while an exception unwinds, after it, and across a switch of stacks.
#include <ucontext.h>
#include <unistd.h>

static ucontext_t outside, inside;
static char stack[1 << 16];

void say()
{
	if (write(STDOUT_FILENO, ".", 1) != 1)
		_exit(1);
}

struct guard {
	~guard()
	{
		say();
	}
};

void thrower(int depth)
{
	guard on_the_way_out;
	if (!depth)
		throw depth;
	thrower(depth - 1);
}

void catcher()
{
	try {
		thrower(1);
	} catch (int) {
		say();
	}
}

void coroutine()
{
	say();
	swapcontext(&inside, &outside);
}

void switcher()
{
	getcontext(&inside);
	inside.uc_stack.ss_sp = stack;
	inside.uc_stack.ss_size = sizeof(stack);
	makecontext(&inside, coroutine, 0);
	swapcontext(&outside, &inside);
	say();
}

int main()
{
	catcher();
	switcher();
}
