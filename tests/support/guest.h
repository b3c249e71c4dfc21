/* Records under a real kernel: Debian's, which `./dev test --all` unpacks. A boot takes seconds. */
#ifndef TESTS_SUPPORT_GUEST_H
#define TESTS_SUPPORT_GUEST_H

#include "support/test.h"

/* For a line of shell. */
#define RECORD_GUEST \
	"timeout -s KILL 900 hindtrace record --emulate --kernel \"$HINDTRACE_TEST_KERNEL\""

/* Skips the test without that kernel, QEMU, a compiler and perf. Gives the image. */
const char *need_guest_kernel(void);
/* The same, and builds kernel_scenes.c as ./scenes. */
void need_kernel_scenes(void);
/* Unpacks one of its modules for x86 as ./NAME.ko. */
void copy_guest_module(const char *name);

/* These are about perf.data in the scratch folder. */

/* Fails unless perf and hindtrace both decode it with no error. */
void assert_guest_decodes(void);
/* A line "COUNT NAME" for each function that the extended regular expression @pattern matches, with
 * how often its first instruction was reached. They are in order of name, and a BPF program's name
 * has no tag. */
const char *entry_counts(const char *pattern);
uint64_t entries_of(const char *function);

#endif
