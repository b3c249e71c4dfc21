/* A program to record on the real kernel. Its argument says what it does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

volatile long watched;

__attribute__((noinline)) void mark(void)
{
	watched = 1;
}

/* Given the name of a file, it never ends, and creates the file after each round. */
__attribute__((noinline)) void *spin(void *file)
{
	for (;; close(creat(file, 0600))) {
		for (volatile long i = 0; i < 20000000; i++)
			continue;
		if (!file)
			return NULL;
	}
}

/* A sleep can be over before the thread has given up its processor. */
static void give_up_processor(void)
{
	struct rusage before, after;
	getrusage(RUSAGE_SELF, &before);
	do {
		usleep(1000);
		getrusage(RUSAGE_SELF, &after);
	} while (after.ru_nvcsw == before.ru_nvcsw);
}

/* Fails unless the file "snapshot" appears within five minutes. */
static int await_snapshot(void (*meanwhile)(void))
{
	for (int i = 0; i < 30000 && access("snapshot", F_OK); i++) {
		if (meanwhile)
			meanwhile();
		usleep(10000);
	}
	return access("snapshot", F_OK) != 0;
}

static void *mark_in_thread(void *unused)
{
	mark();
	return unused;
}

static void call_library(void)
{
	double (*function)(double) =
		(double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
	function(8);
}

int main(int count, char **arguments)
{
	const char *scene = count > 1 ? arguments[1] : "";
	pthread_t thread;
	if (!strcmp(scene, "marks")) {
		for (int i = 0; i < 7; i++) {
			mark();
			give_up_processor();
		}
	} else if (!strcmp(scene, "threads")) {
		pthread_create(&thread, NULL, spin, "second");
		spin("first");
	} else if (!strcmp(scene, "leaves")) {
		pthread_create(&thread, NULL, spin, "first");
		pthread_create(&thread, NULL, spin, "second");
		syscall(SYS_exit, 0);
	} else if (!strcmp(scene, "interrupts")) {
		spin(NULL);
		kill(getppid(), SIGINT);
		pause();
	} else if (!strcmp(scene, "marks-once")) {
		pthread_create(&thread, NULL, mark_in_thread, NULL);
		return await_snapshot(NULL);
	} else if (!strcmp(scene, "keeps-marking")) {
		close(creat("started", 0600));
		return await_snapshot(mark);
	} else if (!strcmp(scene, "execs-itself")) {
		return execl(arguments[0], arguments[0], "keeps-marking", NULL);
	} else if (!strcmp(scene, "loads")) {
		return await_snapshot(call_library);
	} else {
		spin(NULL);
	}
	return 0;
}
