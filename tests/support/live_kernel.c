#include "support/live_kernel.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "support/fake_machine.h"

void need_live_kernel(const char *options)
{
	need_program("perf");
	need_program("cc");
	/* perf mounts tracefs if need be, and fails if another perf does so at the same moment. */
	const char *probe =
		format("perf record --no-bpf-event -B -N -o probe.data %s true", options);
	if (run("%s || %s", probe, probe).status)
		skip_test(format("the kernel refuses perf record %s", options));
	run_ok("test -f subject || cc -O0 -no-pie -pthread -Wl,--build-id "
	       "'%s/tests/programs/record_subject.c' -o subject -ldl",
	       SOURCE_DIR);
}

static int open_event(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	struct perf_attr real = *attr;
	if (attr->type == FAKE_PT_TYPE || attr->type == FAKE_SPE_TYPE) {
		real.type = EVENT_SOFTWARE;
		real.config = SOFTWARE_DUMMY;
	}
	return linux_kernel.open(&real, tid, cpu, leader);
}

static int control(int fd, unsigned long request, uintptr_t argument)
{
	if (request == PERF_EVENT_IOC_DISABLE)
		write_file("snapshot", "", 0);
	return linux_kernel.control(fd, request, argument);
}

static void *map(int fd, uint64_t offset, size_t size, bool writable)
{
	return offset ? mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
		      : linux_kernel.map(fd, offset, size, writable);
}

struct kernel given_traceless_machine(void)
{
	fake_machine(1);
	run_ok("rm -f snapshot sys/devices/system/cpu/online");
	assert_int_equal(chdir(scratch("")), 0);
	struct kernel kernel = linux_kernel;
	kernel.open = open_event;
	kernel.control = control;
	kernel.map = map;
	return kernel;
}
