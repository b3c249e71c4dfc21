#include "scenes.h"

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
	/* The C library marks a lock that somebody waits for. */
	while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_ACQUIRE) != 2)
		sched_yield();
	rebuild_index();
	pthread_mutex_unlock(&lock);
	return NULL;
}

static KEPT void request(void)
{
	pthread_mutex_lock(&lock);
	work++;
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

static KEPT void serve(long milliseconds)
{
	if (milliseconds)
		nap(milliseconds);
	else
		spin(3000);
	work++;
}

/* Three of 400 calls sleep for 40, 30 and 20 ms. Then two sleep for longer than any before has
 * taken, whatever held that up, and it prints for how long. */
static void serves(void)
{
	uint64_t longest = 0;
	for (int i = 0; i < 400; i++) {
		long milliseconds = i < 300 && i % 100 == 50 ? 40 - i / 100 * 10 : 0;
		if (i >= 398) {
			milliseconds = (long)(longest / 1000000) + 20;
			printf("%ld\n", milliseconds);
			spin(300000); /* more than a snapshot holds */
		}
		uint64_t start = now_ns();
		serve(milliseconds);
		uint64_t length = now_ns() - start;
		longest = length > longest ? length : longest;
	}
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

SCENES(SCENE(takes_turns), SCENE(tells_the_time), SCENE(works_without_branching),
       SCENE(waits_for_lock), SCENE(serves), SCENE(copies), SCENE(counts_for_ever))
