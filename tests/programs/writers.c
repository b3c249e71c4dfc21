/* Calls write() in many ways. The byte count says which. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf back;

void say(int count)
{
	if (write(STDOUT_FILENO, "........", count) != count)
		abort();
}

void inner(void)
{
	say(1);
}

void outer(void)
{
	inner();
	say(2);
}

void leaper(int depth)
{
	if (depth)
		leaper(depth - 1);
	longjmp(back, 1);
}

void handler(int signal)
{
	(void)signal;
	say(4);
}

void signaller(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	say(5);
}

void *worker(void *unused)
{
	say(6);
	return unused;
}

void forker(void)
{
	if (!fork()) {
		say(7);
		_exit(0);
	}
	wait(NULL);
}

_Noreturn void finish(void)
{
	say(8);
	exit(0);
}

void ends_in_a_call(void)
{
	finish();
}

int main(void)
{
	pthread_t thread;

	outer();
	if (!setjmp(back))
		leaper(3);
	say(3);
	signaller();
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	forker();
	ends_in_a_call();
}
