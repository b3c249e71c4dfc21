/* Calls whose times are hard to get right. */
#include "scenes.h"

#include <semaphore.h>
#include <setjmp.h>
#include <sys/time.h>
#include <ucontext.h>

static volatile long work;

/* A coroutine that two threads run in turns. Each call returns on the other thread. */

static ucontext_t coroutine, runners[2];
static sem_t turns[2];
static volatile int runner;

static KEPT void migrate(void)
{
	swapcontext(&coroutine, &runners[runner]);
	work++;
}

static void migrate_400_times(void)
{
	for (int i = 0; i < 400; i++)
		migrate();
	_exit(0);
}

static void *run_coroutine(void *number)
{
	for (int self = number != NULL;; sem_post(&turns[!self])) {
		sem_wait(&turns[self]);
		runner = self;
		swapcontext(&runners[self], &coroutine);
	}
	return NULL;
}

static void migrates(void)
{
	static char stack[1 << 16];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&coroutine, migrate_400_times, 0);
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	start_thread(run_coroutine, stack);
	run_coroutine(NULL);
}

static jmp_buf way_out;

static KEPT void may_jump(int jumps)
{
	if (jumps)
		longjmp(way_out, 1);
	work++;
}

static void jumps(void)
{
	for (volatile int i = 0; i < 30; i++)
		if (!setjmp(way_out))
			may_jump(i % 3);
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	work++;
}

/* Many of the signals fall at the function's entry, which is then reached twice in one call. */
static void is_interrupted(void)
{
	handle(SIGALRM, on_alarm, 0);
	setitimer(ITIMER_REAL,
		  &(struct itimerval){ .it_interval.tv_usec = 200, .it_value.tv_usec = 200 }, NULL);
	for (int i = 0; i < 50000; i++)
		may_jump(0);
}

static KEPT void long_call(void)
{
	for (long i = 0; i < 1000000; i++)
		work++;
}

static void is_long(void)
{
	long_call();
}

/* Two threads that take turns with no system call, so only stamps can put them in order. */

static volatile int is_asked;

static KEPT void cause(void)
{
	is_asked = 1;
}

static KEPT void effect(void)
{
	is_asked = 0;
}

static KEPT void await_cause(void)
{
	while (!is_asked)
		__builtin_ia32_pause();
}

static void *answer(void *unused)
{
	for (int i = 0; i < 50; i++) {
		while (!is_asked)
			__builtin_ia32_pause();
		effect();
		await_cause();
		is_asked = 0;
	}
	return NULL;
}

static void answers(void)
{
	pthread_t thread = start_thread(answer, NULL);
	for (int i = 0; i < 100; i++) {
		for (int step = 0; step < 3000 + 70 * i; step++)
			work++;
		cause();
		while (is_asked)
			__builtin_ia32_pause();
	}
	pthread_join(thread, NULL);
}

/* A call with a prefix, after a long instruction. */
static void fills_and_calls(void)
{
	char *pages = map_pages(1024, PROT_READ | PROT_WRITE);
	for (int i = 0; i < 5; i++) {
		char *at = pages;
		size_t size = 1024 * 4096;
		__asm__ volatile("rep stosb; sub $128, %%rsp; .byte 0x67; call effect; "
				 "add $128, %%rsp"
				 : "+D"(at), "+c"(size)
				 : "a"(0)
				 : "memory", "cc");
	}
}

SCENES(SCENE(migrates), SCENE(jumps), SCENE(is_interrupted), SCENE(is_long), SCENE(answers),
       SCENE(fills_and_calls))
