/* What follows each call is not its caller: another function, or other inlined code. */
#include <unistd.h>

static volatile long count;

__attribute__((noinline)) void tick(void)
{
	for (count = 0; count < 5000; count++)
		;
}

__attribute__((noinline, noreturn)) void serve(void)
{
	tick();
	_exit(0);
}

__attribute__((noinline)) void launch(void)
{
	serve();
}

static inline __attribute__((always_inline)) void afterwards(void)
{
	count = 7;
}

int main(void)
{
	tick();
	afterwards();
	launch();
}
