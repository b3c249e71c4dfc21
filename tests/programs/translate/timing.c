#include "scenes.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <time.h>

static volatile long work, is_held;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static KEPT void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		work++;
}

/* Each is a system call, and so has an exact time. */
static KEPT void ping(void)
{
	work += getppid();
}

static KEPT void pong(void)
{
	work -= getppid();
}

static void takes_turns(void)
{
	volatile int *turn =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	for (int i = 0; i < 200; i++) {
		while (*turn != !child)
			sched_yield();
		/* Unequal work would make virtual clocks drift apart. */
		spin(child ? 10 : 20000);
		if (child)
			ping();
		else
			pong();
		*turn = !*turn;
	}
	if (child)
		status_of(child);
}

/* After its system call it works for long, with too few branches for a periodic stamp. */
static void works_without_branching(void)
{
	enum { SIZE = 256 << 20 };
	void *zeros = map_pages(SIZE / 4096, PROT_READ);
	now_ns();
	work += getppid();
	uint64_t after = now_ns();
	while (now_ns() < after + 1200000000) {
		void *at = zeros;
		size_t count = SIZE;
		__asm__ volatile("rep lodsb" : "+S"(at), "+c"(count) : : "rax");
	}
	printf("%llu\n", (unsigned long long)after);
}

static void tells_the_time(void)
{
	uint64_t before = now_ns();
	ping();
	printf("%lu %lu\n", before, now_ns());
}

static KEPT void nap(long milliseconds)
{
	usleep(milliseconds * 1000);
}

static KEPT void rebuild_index(void)
{
	nap(200);
}

static void *hold_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	is_held = 1;
	while (is_held == 1)
		sched_yield();
	rebuild_index();
	pthread_mutex_unlock(&lock);
	return NULL;
}

static KEPT void request(void)
{
	is_held = 2;
	pthread_mutex_lock(&lock);
}

static void waits_for_lock(void)
{
	pthread_t holder = start_thread(hold_lock, NULL);
	while (!is_held)
		sched_yield();
	printf("%lx\n", (uintptr_t)&lock);
	request();
	pthread_join(holder, NULL);
}

static KEPT void serve(int index)
{
	if (index % 100 == 50)
		nap(300 + index % 7 * 100);
	else
		spin(3000);
	work++;
}

/* Those that sleep for 400, 600, 800 and 300 ms, among 396 quick ones. */
static void serves(void)
{
	for (int i = 0; i < 400; i++)
		serve(i);
}

static void copies(void)
{
	static char from[64], to[64];
	spin(100000);
	memcpy(to, from, is_held + 33);
	spin(100000);
	free(strdup(to));
}

/* Counts its calls in a file, for ever or until the file says otherwise. */
static KEPT void count(volatile long *counts)
{
	counts[0]++;
}

static void counts_for_ever(void)
{
	volatile long *counts =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open("counts", O_RDWR), 0);
	handle(SIGUSR1, (void (*)(int, siginfo_t *, void *))(void (*)(void))pong, 0);
	counts[1] = getpid();
	while (!counts[2])
		count(counts);
	raise(SIGUSR1);
	printf("ended with status %d\n", system("exit 2") >> 8);
}

/* Runs $COMMAND where ptrace fails, as in some containers. */
static void forbids_ptrace(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
			 getenv("CALL") ? strtol(getenv("CALL"), NULL, 10) : SYS_ptrace, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps });
	execl("/bin/sh", "sh", "-c", getenv("COMMAND"), NULL);
}

SCENES(SCENE(takes_turns), SCENE(tells_the_time), SCENE(works_without_branching),
       SCENE(waits_for_lock), SCENE(serves), SCENE(copies), SCENE(counts_for_ever),
       SCENE(forbids_ptrace))
