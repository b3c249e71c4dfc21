#include "base/thread_pool.h"

#include <semaphore.h>

#include "support/test.h"

struct job {
	struct task task;
	unsigned runs, worker;
	sem_t *arrived, *may_leave; /* may be NULL */
};

static void run_job(struct task *task, unsigned worker)
{
	struct job *job = (struct job *)task;
	if (job->arrived) {
		sem_post(job->arrived);
		sem_wait(job->may_leave);
	}
	job->runs++;
	job->worker = worker;
}

static struct thread_pool *pool_of(unsigned workers)
{
	struct hind_error err;
	struct thread_pool *pool;
	assert_ok(pool_create(workers, &err, &pool), &err);
	return pool;
}

static void each_task_runs_once_for_each_submission(void **state)
{
	enum { JOBS = 500, ROUNDS = 4 };
	for (unsigned workers = 1; workers <= 8; workers *= 2) {
		struct thread_pool *pool = pool_of(workers);
		struct job jobs[JOBS] = { 0 };
		for (unsigned round = 1; round <= ROUNDS; round++) {
			for (size_t i = 0; i < JOBS; i++) {
				jobs[i].task.run = run_job;
				pool_submit(pool, &jobs[i].task);
			}
			for (size_t i = JOBS; i--;) {
				pool_wait(pool, &jobs[i].task);
				assert_int_equal(jobs[i].runs, round);
				assert_in_range(jobs[i].worker, 0, workers - 1);
			}
		}
		pool_destroy(pool);
	}
}

static void tasks_run_side_by_side_and_a_waiting_one_can_be_withdrawn(void **state)
{
	struct thread_pool *pool = pool_of(3);
	sem_t arrived, may_leave;
	sem_init(&arrived, 0, 0);
	sem_init(&may_leave, 0, 0);
	struct job blocking = { .task = { .run = run_job },
				.arrived = &arrived,
				.may_leave = &may_leave };
	struct job jobs[] = {
		blocking, blocking, { .task = { .run = run_job } }, { .task = { .run = run_job } }
	};

	for (size_t i = 0; i < 3; i++)
		pool_submit(pool, &jobs[i].task);
	sem_wait(&arrived);
	sem_wait(&arrived);
	pool_withdraw(pool, &jobs[2].task);
	pool_submit(pool, &jobs[3].task);
	pool_wait(pool, &jobs[3].task);
	sem_post(&may_leave);
	sem_post(&may_leave);
	pool_destroy(pool);

	assert_int_equal(jobs[0].runs + jobs[1].runs, 2);
	assert_int_not_equal(jobs[0].worker, jobs[1].worker);
	assert_int_equal(jobs[2].runs, 0);
	assert_int_equal(jobs[3].runs, 1);
	assert_int_equal(jobs[3].worker, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once_for_each_submission),
		cmocka_unit_test(tasks_run_side_by_side_and_a_waiting_one_can_be_withdrawn),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
