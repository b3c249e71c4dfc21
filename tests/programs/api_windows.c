/* Threads, coroutines, long jumps and, with an argument, processes. Its trace is long, and yet has
 * few calls. */
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { COROUTINES = 4, STACK_SIZE = 1 << 16, ROUNDS = 150 };

static ucontext_t scheduler, contexts[COROUTINES];
static char stacks[COROUTINES][STACK_SIZE];
static int current;
static _Thread_local volatile unsigned sink;

/* Each jump through the table takes a packet. */
APART static void spin(unsigned turns)
{
	while (turns--)
		switch (sink++ % 6) {
		case 0:
			sink += 6;
			break;
		case 1:
			sink += 12;
			break;
		case 2:
			sink -= 6;
			break;
		case 3:
			sink += 18;
			break;
		case 4:
			sink -= 12;
			break;
		default:
			sink += 24;
		}
}

APART static void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
	spin(100);
}

APART static void descend(int depth, void (*bottom)(void)) // NOLINT(misc-no-recursion)
{
	spin(150);
	if (depth)
		descend(depth - 1, bottom);
	else
		bottom();
	spin(50);
}

APART static void coroutine(void)
{
	for (int round = current;; round++)
		descend(round % 5, yield);
}

static _Thread_local jmp_buf way_out;

APART static void give_up(void)
{
	longjmp(way_out, 1);
}

APART static void go_on(void)
{
	spin(300);
}

APART static void *work(void *rounds)
{
	for (volatile long round = 0; round < *(const long *)rounds; round++)
		if (!setjmp(way_out))
			descend((int)round % 7, round % 3 ? go_on : give_up);
	return NULL;
}

APART static void start_child(void)
{
	if (!fork()) {
		work(&(long){ 30 });
		_exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	static long rounds[] = { 20, ROUNDS };
	pthread_t threads[2];

	(void)argv;
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, &rounds[i]);
	for (int i = 0; i < COROUTINES; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_SIZE };
		makecontext(&contexts[i], coroutine, 0);
	}
	for (int round = 0; round < 3 * ROUNDS; round++) {
		/* The last one sleeps through several checkpoints. */
		current = round % 200 ? round * round % 7 % (COROUTINES - 1) : COROUTINES - 1;
		swapcontext(&scheduler, &contexts[current]);
		if (argc > 1 && round % 100 == 50)
			descend(2, start_child);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
