/* Each scene looks at running code as a debugger or a profiler does. */
#include "scenes.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/user.h>

extern char __executable_start[], etext[];
static volatile char *shared;

static int is_own_code(uint64_t address)
{
	return address >= (uintptr_t)__executable_start && address < (uintptr_t)etext;
}

KEPT static void touch(volatile char *byte)
{
	*byte = 1;
}

/* The child spins in touch(), and with shared[1] set it also takes page faults there. */
static pid_t start_child(void)
{
	shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	if (child)
		return child;
	char *fresh = map_pages(1, PROT_READ | PROT_WRITE);
	while (!shared[1])
		touch(shared);
	touch(fresh);
	_exit(7);
}

static void wait_until_it_spins(void)
{
	while (!shared[0])
		usleep(1000);
}

static void end_child(pid_t child)
{
	shared[1] = 1;
	SHOW(status_of(child));
}

static void debug(pid_t child, int request, int knows_place)
{
	struct user_regs_struct registers = { .gs_base = 1 };
	SHOW(ptrace(request, child, 0, 0));
	if (request == PTRACE_SEIZE)
		ptrace(PTRACE_INTERRUPT, child, 0, 0);
	SHOW(status_of(child));
	ptrace(PTRACE_GETREGS, child, 0, &registers);
	SHOW(registers.gs_base);
	if (knows_place)
		SHOW(is_own_code(registers.rip));
	ptrace(PTRACE_DETACH, child, 0, 0);
}

static void attaches(void)
{
	pid_t child = start_child();
	wait_until_it_spins();
	debug(child, PTRACE_ATTACH, 1);
	end_child(child);
}

static void seizes_at_once(void)
{
	pid_t child = start_child();
	debug(child, PTRACE_SEIZE, 0);
	end_child(child);
}

/* As strace starts a program. */
static void seizes_stopped(void)
{
	int status;
	pid_t child = fork();
	if (!child)
		_exit(raise(SIGSTOP) + 7);
	waitpid(child, &status, WUNTRACED);
	debug(child, PTRACE_SEIZE, 0);
	kill(child, SIGCONT);
	SHOW(status_of(child));
}

static int open_event(struct perf_event_attr attr, pid_t pid, int cpu)
{
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	int fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
	if (fd < 0)
		puts("refused");
	return fd;
}

static const struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_PAGE_FAULTS,
					       .sample_period = 1,
					       .sample_type = PERF_SAMPLE_IP };

static struct perf_event_mmap_page *map_ring(int fd)
{
	if (fd < 0)
		exit(0);
	return mmap(NULL, 9 * 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static void show_samples(const struct perf_event_mmap_page *ring)
{
	const uint64_t *words = (const uint64_t *)ring + 512;
	int are_in_touch = 0;
	for (size_t i = 1; i < ring->data_head / 8; i += 2)
		are_in_touch |= words[i] - (uintptr_t)touch < 8;
	SHOW(are_in_touch);
}

static void samples_itself(void)
{
	struct perf_event_mmap_page *ring = map_ring(open_event(faults, 0, -1));
	touch(map_pages(1, PROT_READ | PROT_WRITE));
	show_samples(ring);
}

static void samples_child(void)
{
	pid_t child = start_child();
	int fd = open_event(faults, child, -1);
	struct perf_event_mmap_page *ring = fd < 0 ? NULL : map_ring(fd);
	end_child(child);
	if (ring)
		show_samples(ring);
}

static void samples_a_cpu(void)
{
	pid_t child = start_child();
	struct perf_event_attr attr = faults;
	attr.disabled = 1;
	open_event(attr, -1, sched_getcpu());
	end_child(child);
}

/* The function has been translated by the time that the event is there. */
static void count_calls(struct perf_event_attr attr)
{
	uint64_t calls = 0;
	char byte;
	touch(&byte);
	int fd = open_event(attr, 0, -1);
	for (int i = 0; i < 5; i++)
		touch(&byte);
	if (read(fd, &calls, sizeof(calls)) > 0)
		SHOW(calls);
}

static void breaks(void)
{
	count_calls((struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
					      .bp_type = HW_BREAKPOINT_X,
					      .bp_addr = (uintptr_t)touch,
					      .bp_len = sizeof(long) });
}

static void probes(void)
{
	unsigned type = UINT32_MAX;
	FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	if (file && fscanf(file, "%u", &type) != 1)
		exit(1);
	count_calls((struct perf_event_attr){ .type = type,
					      .config1 = (uintptr_t) "/proc/self/exe",
					      .config2 = (char *)touch - __executable_start });
}

static void needs_no_addresses(void)
{
	struct perf_event_attr counter = faults, dummy = faults, unknown = faults;
	counter.sample_period = 0;
	dummy.config = PERF_COUNT_SW_DUMMY;
	unknown.config = UINT32_MAX;
	open_event(counter, 0, -1);
	open_event(dummy, 0, -1);
	open_event(unknown, 0, -1);
	SHOW(ptrace(PTRACE_SEIZE, getpid(), 0, 0));
	touch(map_pages(1, PROT_READ | PROT_WRITE));
}

SCENES(SCENE(attaches), SCENE(seizes_at_once), SCENE(seizes_stopped), SCENE(samples_itself),
       SCENE(samples_child), SCENE(samples_a_cpu), SCENE(breaks), SCENE(probes),
       SCENE(needs_no_addresses))
