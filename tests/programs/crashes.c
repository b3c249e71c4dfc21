/* Dies in the way that its argument names. Tests find lines by the words in their comments. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define GO_ON() __asm__ volatile("")

static int *volatile bad_pointer = (int *)0x18;
static volatile unsigned sink;
static sigjmp_buf recovery;

static inline __attribute__((always_inline)) void store(int *place)
{
	sink++;
	*place = 1; /* FAULT */
}

static OWN_FRAME unsigned collatz(unsigned number)
{
	return number % 2 ? 3 * number + 1 : number / 2;
}

static OWN_FRAME void work(long rounds)
{
	for (long i = 0; i < rounds; i++)
		if (collatz(i) % 3)
			sink++;
}

static OWN_FRAME void fault(void)
{
	sink = collatz(sink); /* BEFORE */
	store(bad_pointer);   /* STORE */
	GO_ON();
}

/* Overwrites its return address, and those of its callers. */
static OWN_FRAME void smash(uintptr_t word)
{
	volatile uintptr_t *frame = __builtin_frame_address(0);
	for (int i = 0; i < 16; i++)
		frame[i] = word; /* SMASH */
} /* RETURN */

/* Code that no call leads to. */
__asm__(".text; .type trap, @function; trap: .fill 10, 1, 0x90; ud2; .size trap, . - trap");
extern const char trap[];

static OWN_FRAME void call_nowhere(void (*function)(void))
{
	function(); /* CALL */
	GO_ON();
}

static OWN_FRAME void jump_nowhere(void (*function)(void))
{
	function(); /* JUMP */
}

static OWN_FRAME void recurse(void)
{
	volatile char room[256];
	room[0] = 1;
	if (bad_pointer)
		recurse();
	sink = room[0];
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	kill(getpid(), number);
}

static void abort_now(int number)
{
	abort();
}

static void exit_now(int number)
{
	_exit(3);
}

static void recover(int number)
{
	siglongjmp(recovery, 1);
}

static void count(int number)
{
	work(10);
}

static void fault_again(int number)
{
	*bad_pointer = number;
}

static void handle(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static void *fault_in_thread(void *unused)
{
	fault();
	return NULL;
}

static OWN_FRAME void run_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, fault_in_thread, NULL);
	pthread_join(thread, NULL);
}

/* The child faults, or waits until it gets signal @number. */
static OWN_FRAME void run_child(int number)
{
	int ends[2], status;
	char byte;
	if (pipe(ends))
		return;
	pid_t child = fork();
	if (!child && !number)
		fault();
	if (!child && write(ends[1], "", 1) == 1)
		for (;;)
			pause();
	if (number && read(ends[0], &byte, 1) == 1)
		kill(child, number);
	waitpid(child, &status, 0);
}

static OWN_FRAME void leave_by_longjmp(void)
{
	handle(SIGSEGV, recover, 0);
	if (!sigsetjmp(recovery, 1))
		fault();
}

static OWN_FRAME void jump_back(int depth)
{
	if (depth)
		jump_back(depth - 1);
	else if (bad_pointer)
		siglongjmp(recovery, 1);
	GO_ON();
}

/* Works on in the frame that the jump led to, and may fault there. */
static OWN_FRAME void jump_and_work(long rounds, int faults)
{
	if (!sigsetjmp(recovery, 0))
		jump_back(3);
	work(rounds);
	if (faults)
		fault();
	GO_ON();
}

static OWN_FRAME void scene(const char *name, long rounds)
{
	handle(SIGUSR1, count, 0);
	raise(SIGUSR1);
	if (strstr(name, "recovered"))
		leave_by_longjmp();
	if (strstr(name, "longjmp"))
		jump_and_work(rounds, !!strstr(name, "inside"));
	work(rounds); /* WORK */
	if (strstr(name, "longjmp"))
		jump_and_work(1, 0);
	if (strstr(name, "reraise"))
		handle(SIGSEGV, raise_again, SA_NODEFER);
	if (strstr(name, "pending"))
		handle(SIGSEGV, raise_again, 0);
	if (strstr(name, "once"))
		handle(SIGSEGV, count, SA_RESETHAND);
	if (strstr(name, "aborting"))
		handle(SIGSEGV, abort_now, 0);
	if (strstr(name, "exiting"))
		handle(SIGSEGV, exit_now, 0);
	if (strstr(name, "twice"))
		handle(SIGSEGV, fault_again, 0);

	if (strstr(name, "thread"))
		run_thread();
	else if (strstr(name, "fault"))
		fault(); /* SCENE */
	else if (strstr(name, "smash="))
		smash(strtoull(strchr(name, '=') + 1, NULL, 0)); /* OVERWRITE */
	else if (strstr(name, "stray"))
		smash((uintptr_t)trap + 8);
	else if (strstr(name, "call="))
		call_nowhere((void (*)(void))strtoull(strchr(name, '=') + 1, NULL, 0));
	else if (strstr(name, "jump="))
		jump_nowhere((void (*)(void))strtoull(strchr(name, '=') + 1, NULL, 0));
	else if (strstr(name, "child="))
		run_child((int)strtol(strchr(name, '=') + 1, NULL, 0));
	else if (strstr(name, "overflow"))
		recurse();
	else if (strstr(name, "divide"))
		sink = 1000 / (sink - sink);
	else if (strstr(name, "kill"))
		raise(SIGKILL);
	assert(!strstr(name, "assert")); /* ASSERT */
}

int main(int count, char **words)
{
	scene(words[1], count > 2 ? strtol(words[2], NULL, 10) : 3); /* MAIN */
	GO_ON();
	return 0;
}
