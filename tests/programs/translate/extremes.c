#include "scenes.h"

#include <execinfo.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <ucontext.h>

enum { RW = PROT_READ | PROT_WRITE, RWX = RW | PROT_EXEC };

typedef int function(void);

static volatile long counter;
static volatile int is_over;

static void tick_every(long microseconds)
{
	struct timeval period = { 0, microseconds };
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void join_all(void *(*run)(void *))
{
	pthread_t threads[3];
	for (long i = 0; i < 3; i++)
		threads[i] = start_thread(run, (void *)i);
	for (int i = 0; i < 3; i++) {
		void *result;
		pthread_join(threads[i], &result);
		SHOW(result);
	}
}

/* Each branch in it is taken once, so running it is nearly all translation. */
static function *fresh_code(size_t pages)
{
	uint8_t *code = map_pages(pages, RWX);
	size_t size = pages * 4096;
	for (size_t at = 0; at < size; at += 2)
		memcpy(code + at, "\xeb\x00", 2);
	code[size - 2] = 0xc3;
	return (function *)code;
}

static volatile pid_t victim;

static void *kill_victims(void *unused)
{
	for (int round = 0; !is_over; round++) {
		usleep(100 + round % 7 * 100);
		pid_t pid = __atomic_exchange_n(&victim, 0, __ATOMIC_SEQ_CST);
		if (pid)
			kill(pid, round % 2 ? SIGKILL : SIGTERM);
	}
	return NULL;
}

static int run_until_killed(void *code)
{
	victim = getpid();
	for (;;)
		if (code)
			((function *)code)();
		else
			execl("/dev/null", "null", NULL);
}

/* As Ctrl-C does to the child of a posix_spawn(). It may be anywhere in the runtime. */
static void kills_sharers_of_memory(void)
{
	char *stack = map_pages(16, RW);
	pthread_t killer = start_thread(kill_victims, NULL);
	long killed = 0;
	for (int i = 0; i < 24; i++) {
		void *code = i % 3 ? fresh_code(i % 3 == 1 ? 8 : 1) : NULL;
		pid_t child = clone(run_until_killed, stack + 65536,
				    CLONE_VM | SIGCHLD | (i % 2 ? CLONE_VFORK : 0), code);
		siginfo_t end;
		waitid(P_PID, child, &end, WEXITED | WNOWAIT);
		fresh_code(1)();
		killed += WIFSIGNALED(status_of(child));
	}
	is_over = 1;
	pthread_join(killer, NULL);
	SHOW(killed);
}

static void *translate_for_ever(void *unused)
{
	for (;;) {
		counter = 1;
		fresh_code(8)();
	}
}

static int outlive_parent(void *parent)
{
	while (!counter)
		sched_yield();
	kill((pid_t)(long)parent, SIGKILL);
	fresh_code(1)();
	return write(STDOUT_FILENO, "outlived\n", 9) < 0;
}

static void parent_of_vfork_dies(void)
{
	for (int i = 0; i < 6; i++) {
		int ends[2];
		char text[16] = "";
		SHOW(pipe(ends));
		pid_t parent = fork();
		if (!parent) {
			dup2(ends[1], STDOUT_FILENO);
			start_thread(translate_for_ever, NULL);
			clone(outlive_parent, (char *)map_pages(16, RW) + 65536,
			      CLONE_VM | CLONE_VFORK, (void *)(long)getpid());
			_exit(1);
		}
		close(ends[1]);
		SHOW(status_of(parent));
		while (read(ends[0], text, sizeof(text) - 1) > 0)
			fputs(text, stdout);
	}
}

static void count(int signal, siginfo_t *info, void *context)
{
	counter++;
}

static int take_signal_and_crash(void *unused)
{
	kill(getpid(), SIGUSR1);
	__builtin_trap();
}

static void child_of_vfork_crashes(void)
{
	handle(SIGUSR1, count, SA_RESETHAND);
	for (int i = 0; i < 3; i++)
		SHOW(status_of(clone(take_signal_and_crash, (char *)map_pages(16, RW) + 65536,
				     CLONE_VM | CLONE_VFORK, NULL)));
	SHOW(counter);
}

/* One thread's mmap() often gets the addresses that another has just unmapped. */
static void *map_run_and_unmap(void *index)
{
	long sum = 0;
	for (int i = 0; i < 1500; i++) {
		uint8_t *page = map_pages(1, i % 2 ? RWX : RW), *at = page;
		for (long branches = (i + (long)index) % 4; branches--; at += 4)
			memcpy(at, "\x85\xc0\x74\x00", 4);
		/* mov $200, %ecx; 1: dec %ecx; jnz 1b; mov $i, %eax; ret */
		memcpy(at, "\xb9\xc8\0\0\0\xff\xc9\x75\xfc\xb8\0\0\0\0\xc3", 15);
		memcpy(at + 10, &i, sizeof(i));
		mprotect(page, 4096, PROT_READ | PROT_EXEC);
		sum += ((function *)page)();
		munmap(page, 4096);
	}
	return (void *)sum;
}

static void threads_reuse_addresses(void)
{
	join_all(map_run_and_unmap);
}

static _Atomic long *heap;

static void lift_barrier(int signal, siginfo_t *info, void *context)
{
	mprotect((void *)((uintptr_t)info->si_addr & -4096UL), 4096, RWX);
}

static void *mutate(void *index)
{
	for (long i = 0; i < 20000; i++) {
		heap[(i * 67 + (long)index) % 2048 + 1] += ((function *)heap)();
		if (i % 50 == 0)
			mprotect((void *)heap, 5 * 4096UL, PROT_READ | PROT_EXEC);
	}
	return NULL;
}

/* As a garbage collector does, here with code in its heap. */
static void write_barriers(void)
{
	long sum = 0;
	heap = map_pages(5, RWX);
	memcpy((void *)heap, "\xb8\3\0\0\0\xc3", 6);
	handle(SIGSEGV, lift_barrier, 0);
	handle(SIGALRM, count, SA_RESTART);
	tick_every(500);
	join_all(mutate);
	for (int i = 1; i <= 2048; i++)
		sum += heap[i];
	SHOW(sum);
}

static uint8_t *guarded;

static void *call_guarded(void *index)
{
	long sum = 0;
	for (int i = 0; i < 1500; i++) {
		if (!index)
			mprotect(guarded, 4096, PROT_NONE);
		sum += ((function *)(guarded + i % 256 * 16L))();
	}
	return (void *)sum;
}

/* A way to stop threads at a safe point. */
static void takes_code_from_under_threads(void)
{
	guarded = map_pages(1, RWX);
	for (int i = 0; i < 256; i++)
		memcpy(guarded + i * 16L, "\xeb\0\xeb\0\xb8\3\0\0\0\xc3", 10);
	handle(SIGSEGV, lift_barrier, 0);
	handle(SIGALRM, count, SA_RESTART);
	tick_every(500);
	join_all(call_guarded);
}

static ucontext_t contexts[3];
static volatile int running;

static void switch_context(int signal, siginfo_t *info, void *context)
{
	int from = running;
	if (!from)
		return;
	running = ++counter < 100 ? 3 - from : 0;
	swapcontext(&contexts[from], &contexts[running]);
}

static void count_in_registers(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	volatile long check = 0;
	for (double value = 0; value == (double)check; value++)
		check++;
	abort();
}

static void preempts_coroutines(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int i = 1; i < 3; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = (stack_t){ map_pages(16, RW), 0, 65536 };
		makecontext(&contexts[i], count_in_registers, 0);
	}
	handle(SIGALRM, switch_context, 0);
	tick_every(300);
	running = 1;
	swapcontext(&contexts[0], &contexts[1]);
	SHOW(counter);
}

static void *outermost;

static void unwind(int signal, siginfo_t *info, void *context)
{
	void *frames[32];
	int depth = backtrace(frames, 32);
	is_over += frames[depth - 1] != outermost;
	/* On a slow machine, the next tick may always be due before this one is over. */
	if (++counter == 100)
		tick_every(0);
}

static KEPT long fibonacci(long n) /* NOLINT(misc-no-recursion) */
{
	return n < 2 ? n + is_over : fibonacci(n - 1) + fibonacci(n - 2);
}

static void unwinds_from_handlers(void)
{
	void *frames[32];
	outermost = frames[backtrace(frames, 32) - 1];
	handle(SIGALRM, unwind, 0);
	tick_every(500);
	while (counter < 100)
		fibonacci(8);
	SHOW(is_over);
}

static void is_stopped_and_continued(void)
{
	int status;
	pid_t child = fork();
	if (!child) {
		start_thread(map_run_and_unmap, NULL);
		_exit(nanosleep(&(struct timespec){ 100, 0 }, NULL));
	}
	for (int i = 0; i < 30; i++) {
		kill(child, SIGSTOP);
		waitpid(child, &status, WUNTRACED);
		counter += WIFSTOPPED(status);
		kill(child, SIGCONT);
		usleep(500);
	}
	kill(child, SIGTERM);
	SHOW(status_of(child));
	SHOW(counter);
}

static char *passing_page;
static volatile pid_t opener;

static int is_asleep_in(pid_t tid, long number)
{
	char text[64];
	snprintf(text, sizeof(text), "/proc/%d/syscall", tid);
	FILE *file = fopen(text, "r");
	int is_there = fgets(text, sizeof(text), file) && strtol(text, NULL, 10) == number;
	fclose(file);
	return is_there;
}

static void *open_for_writing(void *unused)
{
	opener = gettid();
	return (void *)(long)(open(passing_page, O_WRONLY) >= 0);
}

static void *poll_passing_page(void *unused)
{
	while (!is_over)
		poll((struct pollfd *)passing_page, 1, 0);
	return NULL;
}

/* The kernel has finished with a call's arguments before the caller is back. */
static void unmaps_arguments_of_calls(void)
{
	void *result;
	passing_page = strcpy(map_pages(1, RW), "fifo");
	mkfifo(passing_page, 0600);
	pthread_t other = start_thread(open_for_writing, NULL);
	while (!opener)
		sched_yield();
	while (!is_asleep_in(opener, SYS_openat))
		usleep(200);
	mprotect(passing_page, 4096, PROT_NONE);
	SHOW(open("fifo", O_RDONLY) >= 0);
	pthread_join(other, &result);
	SHOW(result);

	/* The path is no valid descriptor, so each poll that can read it has a result. */
	other = start_thread(poll_passing_page, NULL);
	for (int i = 0; i < 20000; i++)
		mprotect(passing_page, 4096, i % 2 ? PROT_NONE : RW);
	is_over = 1;
	pthread_join(other, NULL);
}

static pthread_barrier_t barrier;

static void *meet(void *unused)
{
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void run_at_once(int count)
{
	pthread_t threads[count];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 32768);
	pthread_barrier_init(&barrier, NULL, count);
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, meet, NULL))
			exit(1);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	SHOW(count);
}

static void has_many_threads_at_once(void)
{
	run_at_once(300);
}

static void locks_memory(void)
{
	/* The translator's memory would count towards another user's limit. */
	if (!geteuid())
		SHOW(mlockall(MCL_CURRENT | MCL_FUTURE));
	run_at_once(20);
}

/* The most that can be logged with no backward branch: calls of the next but one instruction. */
static void runs_straight_on(void)
{
	size_t size = 96 << 10;
	uint8_t *code = map_pages(size / 4096 + 1, RWX), *at = code + 3;
	memcpy(code, "\x48\x89\xe0", 3); /* mov %rsp, %rax */
	for (; at < code + size; at += 6)
		if ((at - code) % 6000 == 3)
			memcpy(at, "\x48\x89\xc4\x48\x89\xc4", 6);
		else
			memcpy(at, "\xe8\1\0\0\0\xcc", 6);
	memcpy(at, "\x48\x89\xc4\xb8\7\0\0\0\xc3", 9); /* mov %rax, %rsp; mov $7, %eax; ret */
	for (int i = 0; i < 3; i++)
		SHOW(((function *)code)());
}

SCENES(SCENE(kills_sharers_of_memory), SCENE(parent_of_vfork_dies), SCENE(child_of_vfork_crashes),
       SCENE(threads_reuse_addresses), SCENE(write_barriers), SCENE(takes_code_from_under_threads),
       SCENE(preempts_coroutines), SCENE(unwinds_from_handlers), SCENE(is_stopped_and_continued),
       SCENE(unmaps_arguments_of_calls), SCENE(has_many_threads_at_once), SCENE(locks_memory),
       SCENE(runs_straight_on))
