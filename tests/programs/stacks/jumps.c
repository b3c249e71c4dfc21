/* longjmp and its kin, also into the middle of a recursion. */
#include <setjmp.h>

#include "marks.h"

MARK(mark_after);
MARK(mark_middle);
MARK(mark_unwinding);
MARK(mark_builtin);

static jmp_buf point;
static void *builtin_point[5];

FRAME void b(void)
{
	longjmp(point, 1);
}

FRAME void a(void)
{
	b();
	STAY();
}

// expect main;c;mark_after 50
FRAME void c(void)
{
	mark_after();
	STAY();
}

// expect main;descend;descend;mark_middle 20
// expect main;descend;descend;mark_unwinding 1
// expect main;descend;mark_unwinding 1
FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth == 2) {
		for (volatile int round = 0; round < 20; round++)
			if (setjmp(point))
				mark_middle();
			else
				descend(depth + 1);
	} else if (depth == 6) {
		a();
	} else {
		descend(depth + 1);
	}
	mark_unwinding();
	STAY();
}

FRAME void leave(void)
{
	__builtin_longjmp(builtin_point, 1);
}

// expect main;with_builtins;mark_builtin 1
FRAME void with_builtins(void)
{
	if (__builtin_setjmp(builtin_point))
		mark_builtin();
	else
		leave();
	STAY();
}

int main(void)
{
	for (volatile int round = 0; round < 50; round++)
		if (setjmp(point))
			c();
		else
			a();
	descend(1);
	with_builtins();
	return 0;
}
