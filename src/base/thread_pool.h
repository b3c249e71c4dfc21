/* Threads that run tasks. The thread that made the pool is worker 0: it alone submits and waits,
 * and it runs tasks while it waits, so a pool of one has no other thread. */
#ifndef BASE_THREAD_POOL_H
#define BASE_THREAD_POOL_H

#include "base/error.h"

enum { POOL_MOST_WORKERS = 1024 };

/* Embed it in the task's data, and set `run`. */
struct task {
	void (*run)(struct task *task, unsigned worker);
	struct task *next;
	enum { TASK_IDLE, TASK_QUEUED, TASK_RUNNING } state;
};

struct thread_pool;

/* How many processors this process may use. */
unsigned usable_processors(void);
/* @wanted, or fewer if a limit on the address space would leave too little for their work. */
unsigned affordable_workers(unsigned wanted);

/* Threads start as tasks need them. If the system refuses one, the others do its work. */
int pool_create(unsigned workers, struct hind_error *err, struct thread_pool **out);
/* Waits for running tasks, and drops those that have not started. Accepts NULL. */
void pool_destroy(struct thread_pool *pool);

/* Tasks start in the order in which they were submitted. */
void pool_submit(struct thread_pool *pool, struct task *task);
/* Returns once @task is not queued or running. */
void pool_wait(struct thread_pool *pool, struct task *task);
/* The same, but a task that has not started never does. */
void pool_withdraw(struct thread_pool *pool, struct task *task);

#endif
