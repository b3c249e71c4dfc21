/* A program for `diff`. Its first argument chooses a scene, and its second is that scene's input.
 * Macros give other builds. Tests find a line by the comment at its end. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile long sink;

#ifdef SLOWER
APART static void added(void)
{
	for (int i = 0; i < 7; i++)
		sink ^= i;
}
#endif

APART static void steady(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink += i; /* steady */
}

APART static void checksum(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink = sink * 31 + i; /* before */
#ifdef SLOWER
	for (int i = 0; i < 100; i++)
		sink = sink / 3 - sink; /* planted */
#endif
	for (int i = 0; i < rounds; i++)
		sink |= i << 3; /* after */
}

APART static void rare(void)
{
	steady(100000);
}

APART static void decide(int value)
{
	if (value == 7) /* decision */
		rare();
	sink++;
}

APART static void serve(int value)
{
	char text[32];

	/* The library's work differs in each call. */
	snprintf(text, sizeof(text), "%d", value * value * value);
	decide(value); /* serve's call */
	sink++;
}

APART static void work(int rounds)
{
	for (int i = 0; i < 10; i++) {
		steady(rounds);
		checksum(20);
	}
#ifdef SLOWER
	added();
#endif
	sink++;
}

APART static void *worker(void *value)
{
	steady(50000);
	serve((int)(long)value); /* worker's call */
	return NULL;
}

static void threads(int input)
{
	pthread_t started[3];

	for (long i = 0; i < 3; i++)
		pthread_create(&started[i], NULL, worker, (void *)(i == 1 ? input : i));
	for (int i = 0; i < 3; i++)
		pthread_join(started[i], NULL);
}

APART static void processes(int input)
{
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			serve(i ? input : 1);
			_exit(0);
		}
		wait(NULL);
	}
}

static volatile int ticks, handler_input;
static sigjmp_buf way_out;

static void tick(int number)
{
	if (ticks++ & 1)
		sink += number;
}

/* Its own code goes the same way for each input, but the signals come at other points. */
static void signals(int input)
{
	struct itimerval often = { .it_interval.tv_usec = 1000, .it_value.tv_usec = 1000 };

	signal(SIGUSR1, tick);
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < 8; i++) {
		steady(100000);
		kill(getpid(), (i % 4 == input % 4) * SIGUSR1);
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void decide_and_leave(int number)
{
	decide(handler_input);
	siglongjmp(way_out, number);
}

static void faults(int input)
{
	signal(SIGUSR1, decide_and_leave);
	handler_input = input % 10;
	if (!sigsetjmp(way_out, 1))
		raise(SIGUSR1);
	decide(input / 10); /* after the jump */
	sink++;
}

int main(int count, char **words)
{
	static int (*const parsers[])(const char *) = { atoi, puts };
	int input = atoi(words[count - 1]);

	if (!strcmp(words[1], "work"))
		work(input);
	if (!strcmp(words[1], "serve"))
		for (int i = 0; i < 20; i++)
			serve(i == 12 ? input : 100 * i); /* main's call */
	if (!strcmp(words[1], "threads"))
		threads(input);
	if (!strcmp(words[1], "processes"))
		processes(input); /* before the fork */
	if (!strcmp(words[1], "signals"))
		signals(input);
	if (!strcmp(words[1], "faults"))
		faults(input);
	if (!strcmp(words[1], "pointer"))
		sink = parsers[input & 1]("1"); /* pointer */
	if (!strcmp(words[1], "killed"))
		kill(getpid(), input); /* kill */
	return 0;
}
