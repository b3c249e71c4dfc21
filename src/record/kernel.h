/* Every call that the recorder makes on the kernel's events. Tests put a simulated kernel here. */
#ifndef RECORD_KERNEL_H
#define RECORD_KERNEL_H

#include <poll.h>

#include "perfdata/format.h"

/* These fail as their system calls do, with -1 (or NULL) and errno. */
struct kernel {
	int (*open)(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader);
	int (*close)(int fd);
	/* @request is a PERF_EVENT_IOC_ number. */
	int (*control)(int fd, unsigned long request, uintptr_t argument);
	/* The kernel overwrites a ring that is not @writable, instead of waiting for its reader. */
	void *(*map)(int fd, uint64_t offset, size_t size, bool writable);
	int (*unmap)(void *address, size_t size);
	int (*wait)(struct pollfd *fds, nfds_t count, int timeout_ms);
	/* The counter behind the hardware's timestamps. */
	uint64_t (*read_counter)(void);
};

extern const struct kernel linux_kernel;

/* The size that is declared to the kernel: no more than @attr needs, for old ones. */
uint32_t kernel_attr_size(const struct perf_attr *attr);

#endif
