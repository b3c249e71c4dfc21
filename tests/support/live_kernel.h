/* Tests that record on the machine's own kernel. */
#ifndef TESTS_SUPPORT_LIVE_KERNEL_H
#define TESTS_SUPPORT_LIVE_KERNEL_H

#include "record/kernel.h"
#include "support/test.h"

/* A shell command that waits for a file to appear. */
#define AWAIT(file) "until test -f " file "; do sleep 0.01; done"

/* Skips the test unless perf can record with these options, and builds record_subject.c as
 * ./subject, at a fixed address. */
void need_live_kernel(const char *options);

/* The real kernel, but with a dummy event for the fake PT or SPE, which the caller adds. It creates
 * the file "snapshot" whenever tracing is paused, and enters the scratch folder. */
struct kernel given_traceless_machine(void);

#endif
