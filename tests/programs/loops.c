/* Loops whose trip counts are known. For each entry it prints the function, the loop's depth and
 * its trips. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define APART __attribute__((noinline))

static _Thread_local volatile unsigned seen;
static volatile int one = 1;

APART void expect(const char *function, int depth, int trips)
{
	printf("%s %d %d\n", function, depth, trips);
}

APART void nested(int rows)
{
	for (int row = 0; row < rows; row++) {
		int columns = row % 5 + one;
		expect("nested", 2, columns);
		for (int column = 0; column < columns; column++)
			seen += column;
	}
}

APART void recursive(int level)
{
	int children = level % 3 + one;
	expect("recursive", 1, children);
	for (int i = 0; i < children; i++) {
		if (level > i)
			recursive(level - 1 - i);
		seen++;
	}
}

APART void dispatch(int count)
{
	for (int i = 0; i < count; i++) {
		switch (i & 7) {
		case 0:
			seen += 3;
			break;
		case 1:
			seen *= 5;
			break;
		case 2:
			seen ^= 7;
			break;
		case 3:
			seen -= 11;
			break;
		case 4:
			seen <<= 1;
			break;
		default:
			seen >>= 1;
		}
	}
}

/* Its trace is longer than several chunks. */
APART void lengthy(int count, void (*step)(void))
{
	for (int i = 0; i < count; i++)
		step();
}

static void step(void)
{
	seen++;
}

APART void threaded(int count)
{
	for (int i = 0; i < count; i++)
		seen += i;
}

static void *run_thread(void *number)
{
	for (int i = 1; i <= 20; i++) {
		expect("threaded", 1, (int)(long)number * 1000 + i);
		threaded((int)(long)number * 1000 + i);
	}
	return NULL;
}

APART void signalled(int count, int signal)
{
	for (int i = 0; i < count; i++)
		raise(signal);
}

static void handle(int signal)
{
	signalled(2 * one, !signal);
}

static jmp_buf out;

APART void jump_back(void)
{
	if (!setjmp(out))
		longjmp(out, 1);
}

APART void jumping(int count)
{
	for (int i = 0; i < count; i++)
		jump_back();
}

static ucontext_t scheduler, coroutines[2];
static int running, finished[2];

APART void yielding(int count)
{
	for (int i = 0; i < count; i++)
		swapcontext(&coroutines[running], &scheduler);
}

static void run_coroutine(void)
{
	yielding(3 + 4 * running);
	finished[running] = 1;
}

static void take_turns(void)
{
	static char stacks[2][1 << 16];

	for (int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack =
			(stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(*stacks) };
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], run_coroutine, 0);
	}
	for (; !finished[1]; running = !running)
		if (!finished[running])
			swapcontext(&scheduler, &coroutines[running]);
}

int main(void)
{
	static void (*volatile const stepper)(void) = step;
	pthread_t threads[3];

	for (int rows = 1; rows < 30; rows++) {
		expect("nested", 1, rows);
		nested(rows);
		expect("dispatch", 1, 3 * rows);
		dispatch(3 * rows);
	}
	recursive(14 * one);
	for (int i = 1; i <= 3; i++) {
		expect("lengthy", 1, 20000 * i);
		lengthy(20000 * i, stepper);
		expect("jumping", 1, 5 + i);
		jumping(5 + i);
	}
	for (long i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, run_thread, (void *)(i + 1));
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);

	signal(SIGUSR1, handle);
	signalled(4 * one, SIGUSR1);
	for (int i = 0; i < 5; i++)
		expect("signalled", 1, i ? 2 : 4);
	take_turns();
	return 0;
}
