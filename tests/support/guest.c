#include "support/guest.h"

const char *need_guest_kernel(void)
{
#ifndef __x86_64__
	skip_test("the test programs are for x86-64");
#endif
	need_heavy_program("qemu-system-x86_64");
	need_program("cc");
	need_program("perf");
	const char *image = getenv("HINDTRACE_TEST_KERNEL");
	if (!image || !*image)
		skip_test("HINDTRACE_TEST_KERNEL names no image of Debian's kernel");
	return image;
}
