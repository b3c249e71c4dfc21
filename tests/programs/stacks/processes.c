/* A thread, a child that returns through its parent's frames, and an exec. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marks.h"

MARK(mark_thread);
MARK(mark_forked);
MARK(mark_again);

// expect *;in_thread;mark_thread 1
FRAME void *in_thread(void *argument)
{
	mark_thread();
	return argument;
}

// expect main;spawn;mark_forked 2
FRAME pid_t spawn(void)
{
	pid_t child = fork();
	mark_forked();
	return child;
}

FRAME void become(const char *program)
{
	execl(program, program, "again", (char *)NULL);
	STAY();
}

// expect main;mark_again 1
int main(int count, char **arguments)
{
	pthread_t thread;

	if (count > 1) {
		mark_again();
		return 0;
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (spawn() && wait(NULL) > 0)
		become(arguments[0]);
	return 0;
}
