/* In each scene NAME, a thread of that name blocks in awaits_NAME(), and the thread NAME-waker ends
 * that from wakes_NAME(). With an argument, two threads deadlock and the process is ended. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "waiters.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int ends[2], other_ends[2];
static char bytes[4096];
static _Atomic int waiter_tid, is_signalled;
static pthread_t waiter, waker;
static volatile unsigned sink;
static struct sockaddr_in address;

static void *run_waiter(void *unused);

struct scene {
	const char *name;
	void (*awaits)(void), (*wakes)(void);
};

static const struct scene *scene;

static void check(int is_well)
{
	if (!is_well)
		abort();
}

/* Calls that look like wake-ups, and are none. */
static APART void decoy(void)
{
	static int word;
	uint64_t one = 1;
	syscall(SYS_futex, &word, 129, 1);
	check(write(other_ends[1], &one, sizeof(one)) > 0 &&
	      read(other_ends[0], &one, sizeof(one)) > 0);
}

static void start_waiter(const void *object, size_t size)
{
	pthread_create(&waiter, NULL, run_waiter, NULL);
	await_blocked(&waiter_tid, object, size);
	decoy();
}

static APART void warm_up(void)
{
	for (unsigned i = 0; i < 1000000; i++)
		sink = i;
}

/* Divisions make for a short trace. */
static APART void keep_busy(double work)
{
	while (!is_done(work))
		for (unsigned i = 1; i < 10000; i++)
			sink = ~sink / i / i / i / i;
}

static APART void rebuild_index(void)
{
	start_waiter(&lock, sizeof(lock));
	keep_busy(begin_work());
}

static APART void awaits_mutex(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static APART void wakes_mutex(void)
{
	warm_up();
	pthread_mutex_lock(&lock);
	rebuild_index();
	pthread_mutex_unlock(&lock);
	warm_up();
}

static APART void awaits_condition(void)
{
	pthread_mutex_lock(&lock);
	while (!is_signalled)
		pthread_cond_wait(&condition, &lock);
	pthread_mutex_unlock(&lock);
}

static APART void wakes_condition(void)
{
	start_waiter(&condition, sizeof(condition));
	is_signalled = 1;
	pthread_cond_signal(&condition);
}

static APART void awaits_semaphore(void)
{
	sem_wait(&semaphore);
}

static APART void wakes_semaphore(void)
{
	sem_init(&semaphore, 0, 0);
	start_waiter(&semaphore, sizeof(semaphore));
	sem_post(&semaphore);
}

/* Three threads queue for the lock before the waiter does. */
static APART void *takes_turn(void *tid)
{
	pthread_setname_np(pthread_self(), "in-line");
	*(_Atomic int *)tid = gettid();
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static APART void awaits_turn(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static APART void wakes_turn(void)
{
	static _Atomic int tids[3];
	pthread_t threads[3];

	pthread_mutex_lock(&lock);
	for (int i = 0; i < 3; i++) {
		pthread_create(&threads[i], NULL, takes_turn, &tids[i]);
		await_blocked(&tids[i], &lock, sizeof(lock));
		usleep(100);
	}
	rebuild_index();
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static APART void awaits_sleeper(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

/* It sleeps for most of the time for which it holds the lock. */
static APART void wakes_sleeper(void)
{
	double start = seconds_on(CLOCK_MONOTONIC);
	pthread_mutex_lock(&lock);
	start_waiter(&lock, sizeof(lock));
	usleep(100000 + (unsigned)(1e6 * (seconds_on(CLOCK_MONOTONIC) - start)));
	pthread_mutex_unlock(&lock);
}

#define AWAITS(name, condition)               \
	static APART void awaits_##name(void) \
	{                                     \
		check(condition);             \
	}
#define WAKES(name, preparation, waking)     \
	static APART void wakes_##name(void) \
	{                                    \
		check(preparation);          \
		start_waiter(NULL, 0);       \
		check(waking);               \
	}
#define READS (read(ends[0], bytes, sizeof(bytes)) > 0)
#define WRITES (write(ends[1], "01234567", 8) == 8)

AWAITS(pipe, READS)
WAKES(pipe, !pipe(ends) && (ends[1] = dup(ends[1])) > 0, WRITES)

AWAITS(room, write(ends[1], bytes, sizeof(bytes)) > 0)
WAKES(room,
      !pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, sizeof(bytes)) == sizeof(bytes) &&
	      write(ends[1], bytes, sizeof(bytes)) > 0,
      READS)

AWAITS(close, !READS)
WAKES(close, !pipe(ends), !close(ends[1]))

AWAITS(socket, READS)
WAKES(socket, !socketpair(AF_UNIX, SOCK_STREAM, 0, ends), WRITES)

AWAITS(poll, poll((struct pollfd[]){ { -1, POLLIN, 0 }, { ends[0], POLLIN, 0 } }, 2, -1) == 1)
WAKES(poll, !pipe(ends), WRITES)

static int select_for(int fd)
{
	fd_set set;
	FD_ZERO(&set);
	FD_SET(fd, &set);
	return select(fd + 1, &set, NULL, NULL, NULL);
}

AWAITS(select, select_for(ends[0]) == 1)
WAKES(select, !pipe(ends), WRITES)

/* The eventfd joins the set only once the waiter is asleep. */
AWAITS(epoll, epoll_wait(ends[0], &(struct epoll_event){ 0 }, 1, -1) == 1)
WAKES(epoll, (ends[0] = epoll_create1(0)) > 0 && (ends[1] = eventfd(0, 0)) > 0,
      !epoll_ctl(ends[0], EPOLL_CTL_ADD, ends[1], &(struct epoll_event){ EPOLLIN, { &lock } }) &&
	      WRITES)

static int listen_here(void)
{
	socklen_t size = sizeof(address);
	address = (struct sockaddr_in){ .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	return !bind(ends[0], (void *)&address, size) && !listen(ends[0], 1) &&
	       !getsockname(ends[0], (void *)&address, &size);
}

AWAITS(accept, (ends[0] = accept(ends[0], NULL, NULL)) > 0)
WAKES(accept, listen_here(), !connect(ends[1], (void *)&address, sizeof(address)))

/* On the connection that the last scene has made. */
AWAITS(tcp, READS)
WAKES(tcp, 1, WRITES)

static sigset_t signals;

AWAITS(signal, sigwaitinfo(&signals, NULL) == SIGUSR1)
WAKES(signal, 1, !pthread_kill(waiter, SIGUSR1))

AWAITS(flock, !flock(ends[0], LOCK_EX))
WAKES(flock,
      (ends[0] = open("lock", O_CREAT | O_RDWR, 0600)) > 0 &&
	      !flock(ends[1] = open("lock", O_RDWR), LOCK_EX),
      !flock(ends[1], LOCK_UN))

static APART void ends_child(void)
{
	check(READS);
	_exit(0);
}

AWAITS(child, wait(NULL) > 0)
WAKES(child, 1, WRITES)

static APART void awaits_join(void)
{
	pthread_join(waker, NULL);
}

static APART void wakes_join(void)
{
	waker = pthread_self();
	start_waiter((const void *)waker, sizeof(bytes)); /* NOLINT(performance-no-int-to-ptr) */
}

static _Atomic int has_waited;

static void *run_waiter(void *unused)
{
	pthread_setname_np(pthread_self(), scene->name);
	waiter_tid = gettid();
	scene->awaits();
	has_waited = 1;
	return unused;
}

static void *run_waker(void *unused)
{
	char name[16];
	snprintf(name, sizeof(name), "%s-waker", scene->name);
	pthread_setname_np(pthread_self(), name);
	scene->wakes();
	decoy();
	return unused;
}

static void play(const struct scene *next)
{
	pthread_t thread;

	scene = next;
	waiter_tid = has_waited = 0;
	pthread_create(&thread, NULL, run_waker, NULL);
	if (next->wakes != wakes_join)
		pthread_join(thread, NULL);
	while (!has_waited)
		usleep(200);
	pthread_join(waiter, NULL);
}

#define PLAY(name) play(&(const struct scene){ #name, awaits_##name, wakes_##name })

static APART void awaits_timer(void)
{
	usleep(50000);
}

int main(int count, char **words)
{
	(void)words;
	sigaddset(&signals, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	check(!pipe(other_ends));
	if (count > 1) {
		scene = &(const struct scene){ "mutex", awaits_mutex, NULL };
		pthread_mutex_lock(&lock);
		start_waiter(&lock, sizeof(lock));
		awaits_timer();
		_exit(0);
	}

	check(!pipe(ends));
	if (!fork())
		ends_child();
	PLAY(child);
	PLAY(mutex);
	PLAY(condition);
	PLAY(semaphore);
	PLAY(turn);
	PLAY(sleeper);
	PLAY(pipe);
	PLAY(room);
	PLAY(close);
	PLAY(socket);
	PLAY(poll);
	PLAY(select);
	PLAY(epoll);
	PLAY(accept);
	PLAY(tcp);
	PLAY(signal);
	PLAY(flock);
	PLAY(join);
	awaits_timer();
	return 0;
}
