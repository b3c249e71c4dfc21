// Calls write() while an exception unwinds, after it, and across a switch of stacks.
#include <ucontext.h>
#include <unistd.h>

static ucontext_t outside, inside[2];
static char stacks[2][1 << 16];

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

// Both coroutines wait at one address.
void yield(int self)
{
	swapcontext(&inside[self], &outside);
	say();
}

void first()
{
	say();
	yield(0);
}

void second()
{
	yield(1);
}

void switcher()
{
	for (int i = 0; i < 2; i++) {
		getcontext(&inside[i]);
		inside[i].uc_stack.ss_sp = stacks[i];
		inside[i].uc_stack.ss_size = sizeof(stacks[i]);
		inside[i].uc_link = &outside;
		makecontext(&inside[i], i ? second : first, 0);
		swapcontext(&outside, &inside[i]);
	}
	say();
	swapcontext(&outside, &inside[1]);
	swapcontext(&outside, &inside[0]);
	say();
}

int main()
{
	catcher();
	switcher();
}
