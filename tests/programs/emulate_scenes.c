/* Things that real programs do, for the emulator's tests. The argument picks a scene. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tests count the calls of these. */
#define MARK(name)                                \
	__attribute__((noinline)) void name(void) \
	{                                         \
		__asm__ volatile("# " #name);     \
	}
MARK(mark_early)
MARK(mark_step)
MARK(mark_middle)
MARK(mark_late)
MARK(mark_signal)

static void steps(int count)
{
	for (int i = 0; i < count; i++)
		mark_step();
}

static void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	steps(1000);
	return NULL;
}

static void *short_life(void *unused)
{
	steps(1);
	return unused;
}

static pthread_barrier_t all_parents;

/* Its threads inherit its name. */
static void *parent(void *name)
{
	pthread_t ids[30];
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&all_parents);
	for (int i = 0; i < 30; i++)
		pthread_create(&ids[i], NULL, short_life, NULL);
	for (int i = 0; i < 30; i++)
		pthread_join(ids[i], NULL);
	return NULL;
}

static void parents(void)
{
	static char *const names[] = { "a", "b", "c", "d" };
	pthread_t ids[4];
	pthread_barrier_init(&all_parents, NULL, 4);
	for (int i = 0; i < 4; i++)
		pthread_create(&ids[i], NULL, parent, names[i]);
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

static void threads(void)
{
	pthread_t ids[20];
	for (int i = 0; i < 20; i++)
		pthread_create(&ids[i], NULL, worker, "worker");
	for (int i = 0; i < 20; i++)
		pthread_join(ids[i], NULL);
}

static void leader_leaves(void)
{
	pthread_t id;
	pthread_create(&id, NULL, worker, "worker");
	pthread_exit(NULL);
}

static void *exec_self(void *scene)
{
	execl("/proc/self/exe", "again", scene, NULL);
	abort();
}

static void thread_execs(void)
{
	pthread_t id;
	pthread_create(&id, NULL, exec_self, "short");
	pause();
}

enum { ENOUGH_SIGNALS = 30 };

static atomic_int signals_taken;

static void set_timers(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };
	setitimer(ITIMER_REAL, &timer, NULL);
	setitimer(ITIMER_PROF, &timer, NULL);
}

/* On a slow machine the signals leave no time between them, so only a handler can stop them. */
static void on_signal(int number)
{
	(void)number;
	mark_signal();
	if (++signals_taken >= ENOUGH_SIGNALS)
		set_timers(0);
}

/* Prints how many steps and signals there were. */
static void timers(void)
{
	signal(SIGALRM, on_signal);
	signal(SIGPROF, on_signal);
	set_timers(200);
	void (*volatile step)(void) = mark_step;
	int count = 0;
	for (; signals_taken < ENOUGH_SIGNALS; count++)
		step();
	set_timers(0);
	printf("%d %d\n", count, signals_taken);
}

/* Writes a function that makes @calls calls of its argument, and straddles two pages. */
typedef void generated_function(void (*)(void));

static generated_function *generate(unsigned char *pages, int calls)
{
	unsigned char *start = pages + 4093, *at = start;
	at = mempcpy(at, "\x53\x48\x89\xfb", 4); /* push rbx; mov rbx, rdi */
	for (int i = 0; i < calls; i++)
		at = mempcpy(at, "\xff\xd3", 2); /* call rbx */
	memcpy(at, "\x5b\xc3", 2);		 /* pop rbx; ret */
	return (generated_function *)start;
}

static void *run_generated(void *function)
{
	((generated_function *)function)(mark_step);
	return NULL;
}

/* 55 steps in this thread, 55 in others, and 3 + 10 around a fork. */
static void generated(void)
{
	unsigned char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	generated_function *function = NULL;
	for (int calls = 1; calls <= 10; calls++) {
		pthread_t id;
		function = generate(pages, calls);
		function(mark_step);
		pthread_create(&id, NULL, run_generated, function);
		pthread_join(id, NULL);
	}
	if (!fork()) {
		generate(pages, 3)(mark_step);
		_exit(0);
	}
	wait(NULL);
	function(mark_step);
}

/* Each page has been something else before: a part of a larger mapping, or other code. */
static void mappings(void)
{
	enum { COUNT = 2000, PAGE = 4096 };
	extern char program_start[] __asm__("__executable_start");
	size_t offset = (char *)mark_late - program_start;
	int fd = open("scenes", O_RDONLY), code = PROT_READ | PROT_EXEC;
	char *pages =
		mmap(NULL, (size_t)COUNT * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < COUNT; i++) {
		char *page = pages + i * 7 % COUNT * PAGE;
		mprotect(page, PAGE, code | PROT_WRITE);
		memcpy(page, "\x57\xff\xd7\x5f\xc3", 5); /* push rdi; call rdi; pop rdi; ret */
		((generated_function *)page)(mark_step);
		if (i % 2)
			munmap(page, PAGE);
		if (mmap(page, PAGE, code, MAP_PRIVATE | MAP_FIXED, fd, offset - offset % PAGE) !=
		    page)
			abort();
		((void (*)(void))(page + offset % PAGE))();
	}
}

/* The second library takes the place of the first. */
static void libraries(void)
{
	for (int i = 0; i < 4; i++) {
		void *library = dlopen(i % 2 ? "./second.so" : "./first.so", RTLD_NOW);
		void (*function)(void) = dlsym(library, i % 2 ? "in_second" : "in_first");
		function();
		dlclose(library);
	}
}

static void short_run(void)
{
	steps(7);
}

static void long_run(void)
{
	mark_early();
	steps(1000000);
	mark_middle();
	steps(1000000);
	mark_late();
}

/* Asks the recorder for a snapshot half way, and waits until it is in the file. */
static void asks_for_snapshot(void)
{
	mark_early();
	steps(1000000);
	mark_middle();
	kill(getppid(), SIGUSR2);
	if (system("while [ $(wc -c <perf.data) -lt 10000 ]; do sleep 0.01; done"))
		abort();
	steps(1000000);
	mark_late();
}

static void sleeps(void)
{
	mark_early();
	usleep(200000);
	mark_late();
}

/* Sends the recorder SIGINT, and goes on for ever. */
static void signals_recorder(void)
{
	steps(1000);
	kill(getppid(), SIGINT);
	for (;;)
		pause();
}

/* Prints a line once it runs. */
static void endless(void)
{
	puts("running");
	fflush(stdout);
	for (;;)
		steps(1000);
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "threads", threads },
		{ "parents", parents },
		{ "leader-leaves", leader_leaves },
		{ "thread-execs", thread_execs },
		{ "timers", timers },
		{ "generated", generated },
		{ "mappings", mappings },
		{ "libraries", libraries },
		{ "short", short_run },
		{ "long", long_run },
		{ "asks-for-snapshot", asks_for_snapshot },
		{ "sleeps", sleeps },
		{ "signals-recorder", signals_recorder },
		{ "endless", endless },
	};
	for (size_t i = 0; count == 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(arguments[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	return 2;
}
