#include "support/simulated_uprobes.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "perfdata/sample.h"
#include "record/live/uprobe_events.h"
#include "support/fake_machine.h"

/* A descriptor is this plus its CPU. */
enum { FIRST_FD = 1 << 19, MOST_CPUS = 8 };

static struct {
	const struct kernel *inner;
	void (*each_round)(unsigned round);
	unsigned rounds;
	struct perf_event event;
	struct perf_event_mmap_page *pages[MOST_CPUS];
} sim;

static bool is_ours(int fd)
{
	return fd >= FIRST_FD && fd < FIRST_FD + MOST_CPUS;
}

static int open_event(const struct perf_attr *attr, int32_t tid, int32_t cpu, int leader)
{
	if (attr->type == EVENT_TRACEPOINT)
		sim.event.attr = *attr;
	return attr->sample_type & SAMPLE_RAW ? FIRST_FD + cpu
					      : sim.inner->open(attr, tid, cpu, leader);
}

static int close_event(int fd)
{
	return is_ours(fd) ? 0 : sim.inner->close(fd);
}

static int control(int fd, unsigned long request, uintptr_t argument)
{
	return is_ours(fd) ? 0 : sim.inner->control(fd, request, argument);
}

static void *map(int fd, uint64_t offset, size_t size, bool writable)
{
	if (!is_ours(fd))
		return sim.inner->map(fd, offset, size, writable);
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(page != MAP_FAILED);
	return sim.pages[fd - FIRST_FD] = page;
}

static int wait_for_kernel(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	int ready = sim.inner->wait(fds, count, timeout_ms);
	sim.each_round(++sim.rounds);
	return ready;
}

const struct kernel *simulate_uprobes(const struct kernel *kernel,
				      void (*each_round)(unsigned round))
{
	static struct kernel outer;
	need_program("cc");
	write_text("probed.c", "void " PROBED_FUNCTION "(void) {}\n");
	run_ok("cc -shared -nostdlib -o probed.so probed.c && "
	       "echo '10000-20000 r-xp 0 0:0 1 %s' >proc/%d/maps && "
	       "event=sys/kernel/tracing/events/hindtrace_%d/calls0 && mkdir -p $event && "
	       "echo 7 >$event/id && : >sys/kernel/tracing/uprobe_events",
	       scratch("probed.so"), FAKE_TASK, getpid());
	memset(&sim, 0, sizeof(sim));
	sim.inner = kernel;
	sim.each_round = each_round;
	outer = (struct kernel){ .open = open_event,
				 .close = close_event,
				 .control = control,
				 .map = map,
				 .unmap = kernel->unmap,
				 .wait = wait_for_kernel,
				 .read_counter = kernel->read_counter };
	return &outer;
}

/* The ring is never filled, so it does not wrap. */
void simulate_hit(int32_t cpu, uint64_t time, uint32_t roles, unsigned events)
{
	struct perf_event_mmap_page *page = sim.pages[cpu];
	size_t page_size = sysconf(_SC_PAGESIZE);
	struct uprobe_data data[2] = {
		{ .ip = roles, .roles = roles, .frame = 0x7000, .top = 0x11000 }
	};
	for (unsigned id = 1; id <= events; id++) {
		struct perf_sample sample = { .event = &sim.event,
					      .pid = FAKE_TASK,
					      .tid = FAKE_TASK,
					      .time = time + id - 1,
					      .id = id,
					      .raw = (const uint8_t *)data,
					      .raw_size = sizeof(*data) + sizeof(uint32_t) };
		size_t room = page_size - page->data_head;
		size_t size = perf_sample_encode(&sample,
						 (char *)page + page_size + page->data_head, room);
		assert_in_range(size, 1, room);
		page->data_head += size;
	}
}
