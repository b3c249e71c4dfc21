/* Threads and a child process that run the same code under different names, and change them. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned sink;
static long rounds;

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void spin(int count)
{
	for (int i = 0; i < count; i++)
		sink += i;
}

static void descend(int depth)
{
	spin(50);
	if (depth)
		descend(depth - 1);
}

static void sort(void)
{
	int numbers[64];
	for (int i = 0; i < 64; i++)
		numbers[i] = i * 37 % 64;
	qsort(numbers, 64, sizeof(*numbers), compare);
}

static void *work(void *name)
{
	for (long i = 0; i < 2 * rounds; i++) {
		if (i == rounds)
			prctl(PR_SET_NAME, name);
		descend(5);
		spin(300);
		sort();
	}
	return NULL;
}

int main(int count, char **words)
{
	pthread_t threads[2];

	rounds = count > 1 ? atol(words[1]) : 3;
	if (!fork())
		_exit(work("child") != NULL);
	pthread_create(&threads[0], NULL, work, "left");
	pthread_create(&threads[1], NULL, work, "right");
	work("left");
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return wait(NULL) < 0;
}
