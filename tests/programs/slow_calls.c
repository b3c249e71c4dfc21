/* Calls timed() in the way that its argument names. For each call that returns it adds a line to
 * "truth": the thread, and the times just before the call, at its start, at its end and just after
 * it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))

enum way { SLEEP, RECURSE, JUMP_OUT, YIELD };

struct times {
	long before, start, end;
};

static jmp_buf escape;
static ucontext_t coroutine, resumer;
volatile long sink;

static long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void call(enum way way, int amount);

OPAQUE void timed(enum way way, int amount, struct times *times)
{
	times->start = now();
	if (way == SLEEP)
		usleep(amount * 1000);
	else if (way == RECURSE)
		call(amount ? RECURSE : SLEEP, amount ? amount - 1 : 1);
	else if (way == JUMP_OUT)
		longjmp(escape, 1);
	else
		swapcontext(&coroutine, &resumer);
	times->end = now();
}

static OPAQUE void call(enum way way, int amount)
{
	struct times times = { now() };
	timed(way, amount, &times);
	long after = now();
	int truth = open("truth", O_WRONLY | O_CREAT | O_APPEND, 0600);
	dprintf(truth, "%d %ld %ld %ld %ld\n", gettid(), times.before, times.start, times.end,
		after);
	close(truth);
}

static void *sleep_often(void *unused)
{
	for (int i = 0; i < 8; i++)
		call(SLEEP, 1 + i * 5 % 8);
	return unused;
}

static void yield_once(void)
{
	call(YIELD, 0);
}

static void *resume(void *unused)
{
	swapcontext(&resumer, &coroutine);
	return unused;
}

static void in_threads(void *(*work)(void *), int count)
{
	pthread_t threads[4];
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* These leave by a jump: to another function, into libc, and back to their own start. */
OPAQUE void nap(int microseconds)
{
	usleep(microseconds);
	sink++;
}

OPAQUE void jumps_within(int microseconds)
{
	nap(microseconds + 1);
}

OPAQUE void jumps_to_libc(int microseconds)
{
	usleep(microseconds + 1);
}

void loops(int rounds);
__asm__(".text\n.type loops,@function\nloops: dec %edi\njnz loops\nret\n.size loops,.-loops");

/* After its loop it may never return. */
void loops_then_calls(int rounds, void (*function)(void));
__asm__(".text\n.type loops_then_calls,@function\nloops_then_calls: dec %edi\n"
	"jnz loops_then_calls\npush %rax\ncall *%rsi\npop %rax\nret\n"
	".size loops_then_calls,.-loops_then_calls");

static void jump_out(void)
{
	longjmp(escape, 1);
}

/* Its last bytes are data that looks like returns. */
int holds_data(void);
__asm__(".text\n.type holds_data,@function\nholds_data: mov 1f(%rip),%eax\nret\n"
	"1: .long 0xc3c3c3c3\n.size holds_data,.-holds_data");

OPAQUE long descend(long depth)
{
	long below = depth ? descend(depth - 1) : 0;
	return sink = below + 1;
}

OPAQUE void quick(void)
{
	sink++;
}

/* On one CPU, the kernel swaps the events of a task and its child when it switches between them. */
static void outlive_children(void)
{
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	while (access("heard", F_OK))
		usleep(1000);
	for (int i = 0; i < 8; i++)
		if (fork() == 0)
			_exit(0);
		else
			wait(NULL);
}

/* Fails unless the file "snapshot" appears within five minutes. */
static int until_snapshot(void (*function)(int))
{
	close(creat("started", 0600));
	for (int i = 0; i < 100000 && access("snapshot", F_OK); i++)
		function(3000);
	return access("snapshot", F_OK) != 0;
}

static void *serve(void *unused)
{
	until_snapshot(nap);
	return unused;
}

int main(int count, char **arguments)
{
	const char *scene = count > 1 ? arguments[1] : "";
	if (!strcmp(scene, "sleeps")) {
		sleep_often(NULL);
	} else if (!strcmp(scene, "recurses")) {
		call(RECURSE, 5);
	} else if (!strcmp(scene, "threads")) {
		in_threads(sleep_often, 4);
	} else if (!strcmp(scene, "children")) {
		if (fork() == 0 && fork() == 0)
			execl(arguments[0], arguments[0], "sleeps", NULL);
		sleep_often(NULL);
		wait(NULL);
	} else if (!strcmp(scene, "outlives")) {
		for (int i = 0; i < 4; i++)
			if (fork() == 0)
				return outlive_children(), sleep_often(NULL), 0;
		while (wait(NULL) > 0)
			continue;
	} else if (!strcmp(scene, "longjmp")) {
		for (volatile int i = 0; i < 6; i++)
			if (!setjmp(escape))
				call(i % 2 ? SLEEP : JUMP_OUT, 1);
			else
				usleep(5000);
	} else if (!strcmp(scene, "coroutine")) {
		static char stack[1 << 16];
		getcontext(&coroutine);
		coroutine.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
		coroutine.uc_link = &resumer;
		makecontext(&coroutine, yield_once, 0);
		resume(NULL);
		in_threads(resume, 1);
	} else if (!strcmp(scene, "jumps")) {
		for (int i = 0; i < 3; i++) {
			jumps_within(2000);
			nap(1);
			jumps_to_libc(2000);
			loops(100);
			if (holds_data() != (int)0xc3c3c3c3 || !strstr(scene, arguments[1] + i))
				return 1;
		}
	} else if (!strcmp(scene, "loops-and-leaves")) {
		for (volatile int i = 0; i < 4; i++)
			if (!setjmp(escape))
				loops_then_calls(3, i % 2 ? quick : jump_out);
	} else if (!strcmp(scene, "pointer")) {
		void (*volatile function)(int) = jumps_to_libc;
		return until_snapshot(function);
	} else if (!strcmp(scene, "serves")) {
		in_threads(serve, 2);
	} else if (!strcmp(scene, "loads")) {
		return until_snapshot((void (*)(int))dlsym(dlopen("./slow.so", RTLD_NOW), "nap"));
	} else if (!strcmp(scene, "floods")) {
		for (int i = 0; i < 2000; i++)
			quick();
		close(creat("flooded", 0600));
	} else if (!strcmp(scene, "descends")) {
		descend(atol(arguments[2]));
	}
	return 0;
}
