/* Handlers that return, nest, and leave by siglongjmp. */
#include <setjmp.h>
#include <signal.h>

#include "marks.h"

MARK(mark_handler);
MARK(mark_nested);
MARK(mark_resumed);
MARK(mark_escaped);

static sigjmp_buf escape;

// expect main;sender;*;on_first;*;on_second;mark_nested 30
FRAME void on_second(int number)
{
	(void)number;
	mark_nested();
	STAY();
}

// expect main;sender;*;on_first;mark_handler 60
FRAME void on_first(int number)
{
	(void)number;
	mark_handler();
	raise(SIGUSR2);
	mark_handler();
	STAY();
}

// expect main;sender;mark_resumed 30
FRAME void sender(void)
{
	raise(SIGUSR1);
	mark_resumed();
	STAY();
}

// expect main;faulty;on_fault;mark_handler 30
FRAME void on_fault(int number)
{
	(void)number;
	mark_handler();
	siglongjmp(escape, 1);
}

FRAME void faulty(void)
{
	__asm__ volatile("nop\nud2");
}

// expect main;mark_escaped 30
int main(void)
{
	signal(SIGUSR1, on_first);  // NOLINT(bugprone-signal-handler)
	signal(SIGUSR2, on_second); // NOLINT(bugprone-signal-handler)
	signal(SIGILL, on_fault);   // NOLINT(bugprone-signal-handler)
	for (volatile int round = 0; round < 30; round++) {
		sender();
		if (sigsetjmp(escape, 1))
			mark_escaped();
		else
			faulty();
	}
	return 0;
}
