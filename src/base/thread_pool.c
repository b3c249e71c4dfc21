#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

enum { WORKER_STACK_SIZE = 2 << 20 };

/* glibc's malloc alone reserves up to 128 MiB for each thread. */
enum { ADDRESSES_PER_WORKER = 256 << 20 };

struct worker {
	struct thread_pool *pool;
	pthread_t thread;
	pthread_cond_t woken;
	struct worker *next_idle;
	bool is_idle;
};

struct thread_pool {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	struct worker *idle; /* the one that ran last comes first, since its memory is warm */
	bool is_waking;	     /* a worker is on its way to the queue */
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

int pool_create(unsigned workers, struct hind_error *err, struct thread_pool **out)
{
	struct thread_pool *pool = calloc(1, sizeof(*pool) + workers * sizeof(pool->workers[0]));
	if (!pool)
		return fail_memory(err);

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->finished, NULL);
	pool->last_link = &pool->first;
	pool->started = 1;
	pool->most = workers;
	*out = pool;
	return 0;
}

void pool_destroy(struct thread_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	for (struct worker *worker = pool->idle; worker; worker = worker->next_idle)
		pthread_cond_signal(&worker->woken);
	pthread_mutex_unlock(&pool->lock);

	for (unsigned i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	for (unsigned i = 1; i < pool->started; i++)
		pthread_cond_destroy(&pool->workers[i].woken);
	pthread_cond_destroy(&pool->finished);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

static void *work(void *argument);

/* From here to run_queued(), all are called with the lock held. */

static void start_worker(struct thread_pool *pool)
{
	struct worker *worker = &pool->workers[pool->started];
	pthread_attr_t attributes;
	sigset_t all, usual;

	worker->pool = pool;
	pthread_cond_init(&worker->woken, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
	/* The caller's signal handlers should run on the caller's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	if (pthread_create(&worker->thread, &attributes, work, worker)) {
		pthread_cond_destroy(&worker->woken);
		pool->most = pool->started;
	} else {
		pool->started++;
		pool->is_waking = true;
	}
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	pthread_attr_destroy(&attributes);
}

/* One worker is called at a time, and calls the next if tasks still wait. One for each task would
 * mostly find that a busy worker had taken it. */
static void call_worker_and_unlock(struct thread_pool *pool)
{
	bool is_needed = pool->first && !pool->is_waking && !pool->closing;
	struct worker *worker = is_needed ? pool->idle : NULL;

	if (worker) {
		pool->idle = worker->next_idle;
		worker->is_idle = false;
		pool->is_waking = true;
	} else if (is_needed && pool->started < pool->most) {
		start_worker(pool);
	}
	pthread_mutex_unlock(&pool->lock);
	if (worker)
		pthread_cond_signal(&worker->woken);
}

static void dequeue(struct thread_pool *pool, struct task *task)
{
	struct task **link = &pool->first;
	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	if (!task->next)
		pool->last_link = link;
	task->state = TASK_IDLE;
}

static void run_queued(struct thread_pool *pool, struct task *task, unsigned worker)
{
	dequeue(pool, task);
	task->state = TASK_RUNNING;
	call_worker_and_unlock(pool);
	task->run(task, worker);
	pthread_mutex_lock(&pool->lock);
	task->state = TASK_IDLE;
	pthread_cond_signal(&pool->finished);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct thread_pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		pool->is_waking = false;
		while (pool->first && !pool->closing)
			run_queued(pool, pool->first, worker - pool->workers);
		worker->is_idle = true;
		worker->next_idle = pool->idle;
		pool->idle = worker;
		while (worker->is_idle && !pool->closing)
			pthread_cond_wait(&worker->woken, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

void pool_submit(struct thread_pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	task->state = TASK_QUEUED;
	task->next = NULL;
	*pool->last_link = task;
	pool->last_link = &task->next;
	call_worker_and_unlock(pool);
}

void pool_wait(struct thread_pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	while (task->state != TASK_IDLE) {
		struct task *next = task->state == TASK_QUEUED ? task : pool->first;
		if (next)
			run_queued(pool, next, 0);
		else
			pthread_cond_wait(&pool->finished, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

void pool_withdraw(struct thread_pool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	if (task->state == TASK_QUEUED)
		dequeue(pool, task);
	while (task->state != TASK_IDLE)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
