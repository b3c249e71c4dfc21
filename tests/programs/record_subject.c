/* A program to record on the real kernel. Its argument says what it does. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

volatile long watched;

__attribute__((noinline)) void mark(void)
{
	watched = 1;
}

__attribute__((noinline)) void *spin(void *forever)
{
	do
		for (volatile long i = 0; i < 20000000; i++)
			continue;
	while (forever);
	return NULL;
}

/* Fails unless the file "snapshot" appears within 20 seconds. */
static int await_snapshot(void (*meanwhile)(void))
{
	for (int i = 0; i < 2000 && access("snapshot", F_OK); i++) {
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
			usleep(1000);
		}
	} else if (!strcmp(scene, "threads")) {
		pthread_create(&thread, NULL, spin, &thread);
		fclose(fopen("started", "w"));
		spin(&thread);
	} else if (!strcmp(scene, "interrupts")) {
		spin(NULL);
		kill(getppid(), SIGINT);
		pause();
	} else if (!strcmp(scene, "marks-once")) {
		pthread_create(&thread, NULL, mark_in_thread, NULL);
		return await_snapshot(NULL);
	} else if (!strcmp(scene, "keeps-marking")) {
		return await_snapshot(mark);
	} else if (!strcmp(scene, "loads")) {
		return await_snapshot(call_library);
	} else {
		spin(NULL);
	}
	return 0;
}
