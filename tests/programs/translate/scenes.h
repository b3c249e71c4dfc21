/* A program here is a set of scenes, and runs the one that its first argument names. Each prints
 * what it saw, in words that are the same on every run. */
#ifndef TESTS_PROGRAMS_TRANSLATE_SCENES_H
#define TESTS_PROGRAMS_TRANSLATE_SCENES_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

struct scene {
	const char *name;
	void (*run)(void);
};

#define SCENE(function)             \
	{                           \
#function, function \
	}

/* With no argument, it lists them. */
static inline int run_scene(const struct scene *scenes, size_t count, const char *name)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (size_t i = 0; i < count; i++) {
		if (!name) {
			puts(scenes[i].name);
		} else if (!strcmp(name, scenes[i].name)) {
			scenes[i].run();
			return 0;
		}
	}
	return name != NULL;
}

#define SCENES(...)                                                                       \
	int main(int count, char **arguments)                                             \
	{                                                                                 \
		static const struct scene scenes[] = { __VA_ARGS__ };                     \
		return run_scene(scenes, sizeof(scenes) / sizeof(*scenes), arguments[1]); \
	}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };
	sigaction(signal, &action, NULL);
}

static inline void *map_pages(size_t count, int protection)
{
	return mmap(NULL, count * 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, argument);
	return thread;
}

static inline int status_of(pid_t child)
{
	int status = -1;
	while (waitpid(child, &status, __WALL) < 0 && errno == EINTR)
		continue;
	return status;
}

#endif
