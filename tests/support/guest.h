/* Records under a real kernel: Debian's, which `./dev test --all` unpacks. A boot takes seconds. */
#ifndef TESTS_SUPPORT_GUEST_H
#define TESTS_SUPPORT_GUEST_H

#include "support/test.h"

/* For a line of shell. */
#define RECORD_GUEST \
	"timeout -s KILL 900 hindtrace record --emulate --kernel \"$HINDTRACE_TEST_KERNEL\""

/* Skips the test without that kernel, QEMU, a compiler and perf. Gives the image. */
const char *need_guest_kernel(void);

#endif
