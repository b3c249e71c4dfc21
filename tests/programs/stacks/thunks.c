/* For building with retpolines and return thunks, which must leave no frame. */
#include "marks.h"

MARK(mark_target);
MARK(mark_end);

// expect main;through_pointer;target;mark_target 500
FRAME void target(void)
{
	mark_target();
	STAY();
}

static void (*volatile pointer)(void) = target;

FRAME void through_pointer(void)
{
	pointer();
	STAY();
}

// expect main;mark_end 500
int main(void)
{
	for (int i = 0; i < 500; i++) {
		through_pointer();
		mark_end();
	}
	return 0;
}
