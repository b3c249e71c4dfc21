/* For wakers.py: sixteen threads contend for a lock, a bounded queue and a ring of pipes. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 600, PIPES = 4, QUEUE_USERS = 6, THREADS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed[2] = { PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER };
static int queued, pipes[PIPES][2];

static void pass_token(int place)
{
	char token;
	if (read(pipes[place][0], &token, 1) != 1 ||
	    write(pipes[(place + 1) % PIPES][1], &token, 1) != 1)
		abort();
}

static void use_queue(int adds)
{
	pthread_mutex_lock(&queue_lock);
	while (queued == (adds ? 2 : 0))
		pthread_cond_wait(&changed[adds], &queue_lock);
	queued += adds ? 1 : -1;
	pthread_cond_signal(&changed[!adds]);
	pthread_mutex_unlock(&queue_lock);
}

static void hold_lock(int sleeps)
{
	pthread_mutex_lock(&lock);
	if (sleeps)
		usleep(1);
	pthread_mutex_unlock(&lock);
	usleep(1);
}

static void *run(void *number)
{
	int own = *(int *)number;
	for (int round = 0; round < ROUNDS; round++) {
		if (own < PIPES)
			pass_token(own);
		else if (own < PIPES + QUEUE_USERS)
			use_queue(own % 2);
		else
			hold_lock(round % 3 == 0);
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	int numbers[THREADS];

	for (int i = 0; i < PIPES; i++)
		if (pipe(pipes[i]) || (!i && write(pipes[0][1], "ab", 2) != 2))
			abort();
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		pthread_create(&threads[i], NULL, run, &numbers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
