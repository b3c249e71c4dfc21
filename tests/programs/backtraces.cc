/* Goes at random through exceptions, longjmp, signals, coroutines, tail calls and threads. Each
 * call of probe() prints its thread and the functions that backtrace() finds, outermost first.
 * Link it with -rdynamic. */
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME extern "C" __attribute__((noinline))
#define STAY() __asm__ volatile("" ::: "memory")

enum { COROUTINES = 3, STACK_SIZE = 1 << 18, MOST_FRAMES = 256 };

static thread_local unsigned seed;
static thread_local int handler_budget;
static thread_local ucontext_t scheduler, *running;

static unsigned below(unsigned limit)
{
	seed = seed * 1103515245 + 12345;
	return (seed >> 16) % limit;
}

/* Functions of libraries are "-". */
FRAME void probe()
{
	void *frames[MOST_FRAMES];
	Dl_info own, info;
	int count = backtrace(frames, MOST_FRAMES);

	dladdr(frames[0], &own);
	flockfile(stdout);
	printf("%d", gettid());
	while (count--) {
		bool is_own = dladdr(static_cast<char *>(frames[count]) - 1, &info) &&
			      info.dli_fbase == own.dli_fbase;
		printf(" %s", is_own ? info.dli_sname : "-");
	}
	printf("\n");
	funlockfile(stdout);
}

FRAME void wander(int budget);

FRAME void jumps_on(int budget)
{
	wander(budget);
}

FRAME void throws(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		throws(depth - 1);
	else if (seed)
		throw 1;
	STAY();
}

FRAME void catches(int budget)
{
	try {
		throws(static_cast<int>(below(4)));
	} catch (int) {
		probe();
	}
	wander(budget);
	STAY();
}

FRAME void leaps(jmp_buf point, int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		leaps(point, depth - 1);
	else if (seed)
		longjmp(point, 1);
	STAY();
}

FRAME void lands(int budget)
{
	jmp_buf point;
	if (!setjmp(point))
		leaps(point, static_cast<int>(below(4)));
	wander(budget);
	STAY();
}

FRAME void handler(int)
{
	wander(handler_budget);
	STAY();
}

FRAME void yields()
{
	swapcontext(running, &scheduler);
	probe();
	STAY();
}

FRAME void wander(int budget) // NOLINT(misc-no-recursion)
{
	static void (*const ways[])(int) = { wander, jumps_on, catches, lands };

	probe();
	for (int i = 0; budget && i < 2; i++) {
		unsigned way = below(6);
		if (way < 4) {
			ways[way](budget - 1);
		} else if (running) {
			yields();
		} else {
			handler_budget = budget - 1;
			raise(SIGUSR1);
		}
	}
	STAY();
}

/* Each has a function of its own, which it comes back to between two yields. */
#define COROUTINE(name)            \
	FRAME void name()          \
	{                          \
		for (;;) {         \
			wander(1); \
			yields();  \
		}                  \
	}
COROUTINE(red)
COROUTINE(green)
COROUTINE(blue)

FRAME void schedule()
{
	static void (*const entries[COROUTINES])() = { red, green, blue };
	static char stacks[COROUTINES][STACK_SIZE];
	static ucontext_t contexts[COROUTINES];

	for (int i = 0; i < COROUTINES; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack.ss_sp = stacks[i];
		contexts[i].uc_stack.ss_size = STACK_SIZE;
		makecontext(&contexts[i], entries[i], 0);
	}
	for (int i = 0; i < 10 * COROUTINES; i++) {
		running = &contexts[i % COROUTINES];
		swapcontext(&scheduler, running);
		running = nullptr;
		probe();
	}
}

FRAME void *work(void *argument)
{
	seed = *static_cast<unsigned *>(argument);
	wander(5);
	return nullptr;
}

int main(int count, char **arguments)
{
	unsigned first = count > 1 ? strtoul(arguments[1], nullptr, 10) : 1;
	unsigned seeds[] = { first, first + 1000 };
	struct sigaction action = {};
	pthread_t thread;

	action.sa_handler = handler;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGUSR1, &action, nullptr);
	pthread_create(&thread, nullptr, work, &seeds[1]);
	work(&seeds[0]);
	pthread_join(thread, nullptr);
	schedule();
	return 0;
}
