// Exceptions through clean-ups, rethrown, and caught again and again in the middle of a recursion.
#include "marks.h"

MARK(mark_cleanup);
MARK(mark_caught);
MARK(mark_rethrow);
MARK(mark_end);

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		mark_cleanup();
	}
};

FRAME void thrower()
{
	throw 1;
}

// expect main;descend;descend;mark_caught 10
// expect main;descend;descend;descend;mark_cleanup 10
// expect main;descend;descend;descend;descend;mark_cleanup 10
// expect main;descend;descend;descend;descend;descend;mark_cleanup 10
FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth == 1) {
		descend(depth + 1);
	} else if (depth == 2) {
		for (int round = 0; round < 10; round++) {
			try {
				descend(depth + 1);
			} catch (int) {
				mark_caught();
			}
		}
	} else {
		guard cleans_up;
		if (depth == 5)
			thrower();
		descend(depth + 1);
	}
	STAY();
}

// expect main;passes_on;mark_rethrow 1
FRAME void passes_on()
{
	try {
		thrower();
	} catch (int) {
		mark_rethrow();
		throw;
	}
}

static volatile int first = 1;

// expect main;mark_end 1
int main()
{
	try {
		descend(first);
		passes_on();
	} catch (int) {
		mark_end();
	}
	return 0;
}
