#include "record/kernel.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"

uint32_t kernel_attr_size(const struct perf_attr *attr)
{
	return attr->config4   ? sizeof(*attr)
	       : attr->config3 ? offsetof(struct perf_attr, config4)
			       : offsetof(struct perf_attr, config3);
}

static int open_event(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	struct perf_attr sized = *attr;
	sized.size = kernel_attr_size(attr);
	return syscall(SYS_perf_event_open, &sized, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static int control_event(int fd, unsigned long request, uintptr_t argument)
{
	return ioctl(fd, request, argument);
}

static void *map_ring(int fd, uint64_t offset, size_t size, bool writable)
{
	void *ring =
		mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, offset);
	return ring == MAP_FAILED ? NULL : ring;
}

static uint64_t read_counter(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	/* Only PT's decoders compare it with the trace. For SPE it just has to grow. */
	return monotonic_ns();
#endif
}

const struct kernel linux_kernel = {
	.open = open_event,
	.close = close,
	.control = control_event,
	.map = map_ring,
	.unmap = munmap,
	.wait = poll,
	.read_counter = read_counter,
};
