#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

enum { WORKER_STACK_SIZE = 2 << 20 };

/* glibc's malloc alone reserves up to 128 MiB for each thread. */
enum { ADDRESSES_PER_WORKER = 256 << 20 };

struct worker {
	struct crew *crew;
	pthread_t thread;
};

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t submitted, finished;
	struct task *first, **last_link;
	bool closing;
	unsigned started, most;
	struct worker workers[];
};

unsigned usable_processors(void)
{
	cpu_set_t allowed;
	long count = sched_getaffinity(0, sizeof(allowed), &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
								     : CPU_COUNT(&allowed);
	return count < 1 ? 1 : min_u64(count, POOL_MOST_WORKERS);
}

unsigned affordable_workers(unsigned wanted)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_AS, &limit))
		return wanted;
	return min_u64(wanted, max_u64(limit.rlim_cur / ADDRESSES_PER_WORKER, 1));
}

int pool_create(unsigned workers, struct hind_error *err, struct crew **out)
{
	struct crew *crew = calloc(1, sizeof(*crew) + workers * sizeof(crew->workers[0]));
	if (!crew)
		return fail_memory(err);

	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->submitted, NULL);
	pthread_cond_init(&crew->finished, NULL);
	crew->last_link = &crew->first;
	crew->started = 1;
	crew->most = workers;
	*out = crew;
	return 0;
}

void pool_destroy(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->closing = true;
	pthread_cond_broadcast(&crew->submitted);
	pthread_mutex_unlock(&crew->lock);

	for (unsigned i = 1; i < crew->started; i++)
		pthread_join(crew->workers[i].thread, NULL);
	pthread_cond_destroy(&crew->finished);
	pthread_cond_destroy(&crew->submitted);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}

/* These two are called with the lock held. */
static void dequeue(struct crew *crew, struct task *task)
{
	struct task **link = &crew->first;
	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	if (!task->next)
		crew->last_link = link;
	task->state = TASK_IDLE;
}

static void run_queued(struct crew *crew, struct task *task, unsigned worker)
{
	dequeue(crew, task);
	task->state = TASK_RUNNING;
	pthread_mutex_unlock(&crew->lock);
	task->run(task, worker);
	pthread_mutex_lock(&crew->lock);
	task->state = TASK_IDLE;
	pthread_cond_signal(&crew->finished);
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct crew *crew = worker->crew;

	pthread_mutex_lock(&crew->lock);
	while (!crew->closing) {
		if (crew->first)
			run_queued(crew, crew->first, worker - crew->workers);
		else
			pthread_cond_wait(&crew->submitted, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

static void start_worker(struct crew *crew)
{
	struct worker *worker = &crew->workers[crew->started];
	pthread_attr_t attributes;
	sigset_t all, usual;

	worker->crew = crew;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
	/* The caller's signal handlers should run on the caller's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	if (pthread_create(&worker->thread, &attributes, work, worker))
		crew->most = crew->started;
	else
		crew->started++;
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	pthread_attr_destroy(&attributes);
}

void pool_submit(struct crew *crew, struct task *task)
{
	pthread_mutex_lock(&crew->lock);
	task->state = TASK_QUEUED;
	task->next = NULL;
	*crew->last_link = task;
	crew->last_link = &task->next;
	pthread_mutex_unlock(&crew->lock);

	pthread_cond_signal(&crew->submitted);
	if (crew->started < crew->most)
		start_worker(crew);
}

void pool_wait(struct crew *crew, struct task *task)
{
	pthread_mutex_lock(&crew->lock);
	while (task->state != TASK_IDLE) {
		struct task *next = task->state == TASK_QUEUED ? task : crew->first;
		if (next)
			run_queued(crew, next, 0);
		else
			pthread_cond_wait(&crew->finished, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
}

void pool_withdraw(struct crew *crew, struct task *task)
{
	pthread_mutex_lock(&crew->lock);
	if (task->state == TASK_QUEUED)
		dequeue(crew, task);
	while (task->state != TASK_IDLE)
		pthread_cond_wait(&crew->finished, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
}
