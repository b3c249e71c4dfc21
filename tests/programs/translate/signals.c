#include "scenes.h"

#include <poll.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>
#include <ucontext.h>

static sigjmp_buf escape;
static volatile long counter;
static char *expected_ip, *expected_address;

static greg_t *registers_of(void *context)
{
	return ((ucontext_t *)context)->uc_mcontext.gregs;
}

static void describe_fault(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = registers_of(context);
	printf("signal %d code %d trap %lld error %lld, ip %+ld, address %+ld\n", signal,
	       info->si_code, registers[REG_TRAPNO], registers[REG_ERR] & ~1,
	       (long)(registers[REG_RIP] - (greg_t)expected_ip),
	       (long)((char *)info->si_addr - expected_address));
	siglongjmp(escape, 1);
}

#define FAULT(setup, instruction, address)                                                         \
	if (!sigsetjmp(escape, 1)) {                                                               \
		expected_address = (char *)(address);                                              \
		__asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %0; " setup "; 1: " instruction \
				 : "=m"(expected_ip), "+m"(expected_address)                       \
				 :                                                                 \
				 : "rax", "rcx", "rdx", "r11", "memory");                          \
	}

static void handle_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		handle(faults[i], describe_fault, 0);
}

static void faults(void)
{
	handle_faults();
	FAULT("mov $8, %%r11", "mov (%%r11), %%r11", 8);
	FAULT("mov %%rax, %1", "ud2", 0);
	FAULT("mov %%rax, %1", ".byte 0x06", 0);
	FAULT("mov %%rax, %1; xor %%ecx, %%ecx", "div %%ecx", 0);
	FAULT("", "hlt", 0);
	FAULT("", "int3", 0);
	FAULT("", "int $0x21", 0);
	FAULT("mov $16, %%eax", "call *(%%rax)", 16);
	FAULT("mov %%rax, %1", "movb $0, 1f(%%rip); 1:", 0);
	FAULT("movabs $0x4141414141414141, %%rax; push %%rax", "ret", 0);
	FAULT("movabs $0x4141414141414141, %%rcx", "call *%%rcx", 0);
}

static void run_at(char *ip, char *faulting_ip, char *address)
{
	expected_ip = faulting_ip;
	expected_address = address;
	if (!sigsetjmp(escape, 1))
		((void (*)(void))ip)();
}

static void bad_targets(void)
{
	char *pages = map_pages(3, PROT_READ | PROT_WRITE | PROT_EXEC), *end = pages + 4096;
	handle_faults();
	memcpy(end - 3, "\x90\xb8\1\2\3\4\xc3", 7);
	run_at(end - 3, NULL, NULL);
	mprotect(end, 4096, PROT_READ);
	munmap(end + 4096, 4096);
	run_at(NULL, NULL, NULL);
	run_at((char *)-4096, (char *)-4096, (char *)-4096);
	run_at(end, end, end);
	run_at(end + 4096, end + 4096, end + 4096);
	run_at(end - 3, end - 2, end);
}

static void skip_and_edit(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = registers_of(context);
	registers[REG_RIP] += 2;
	registers[REG_R11] += 100;
	registers[REG_RCX] += 200;
	registers[REG_RAX] += 300;
	registers[REG_EFL] |= 1;
	((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[3].element[0] += 400;
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGWINCH);
}

static void edits_context(void)
{
	long sum;
	sigset_t mask;
	handle(SIGILL, skip_and_edit, 0);
	__asm__ volatile(
		"mov $1, %%r11; mov $2, %%ecx; mov $3, %%eax; movd %%eax, %%xmm3; clc; ud2;"
		"adc %%r11, %%rax; add %%rcx, %%rax; movd %%xmm3, %%ecx; add %%rcx, %%rax"
		: "=a"(sum)
		:
		: "rcx", "r11", "xmm3");
	sigprocmask(SIG_BLOCK, NULL, &mask);
	SHOW(sum);
	SHOW(sigismember(&mask, SIGWINCH));
}

static char signal_stack[1 << 16];

static void describe_stack(int signal, siginfo_t *info, void *context)
{
	stack_t now, *saved = &((ucontext_t *)context)->uc_stack;
	sigaltstack(NULL, &now);
	printf("signal %d: frame at %ld, flags %x, saved size %zu, change %d\n", signal,
	       (char *)context - signal_stack, now.ss_flags, saved->ss_size,
	       sigaltstack(&now, NULL));
	if (signal == SIGUSR1)
		raise(SIGUSR2);
}

static void signal_stacks(void)
{
	stack_t stack = { signal_stack, 0, sizeof(signal_stack) }, old;
	SHOW(sigaltstack(&(stack_t){ signal_stack, 0, 100 }, NULL) ? errno : 0);
	SHOW(sigaltstack(&(stack_t){ signal_stack, 77, 65536 }, NULL) ? errno : 0);
	SHOW(sigaltstack((stack_t *)8, NULL) ? errno : 0);
	sigaltstack(&stack, &old);
	SHOW(old.ss_flags);
	handle(SIGUSR1, describe_stack, SA_ONSTACK);
	handle(SIGUSR2, describe_stack, SA_ONSTACK);
	raise(SIGUSR1);
	stack.ss_flags = (int)(1U << 31); /* SS_AUTODISARM */
	sigaltstack(&stack, NULL);
	raise(SIGUSR1);
	sigaltstack(NULL, &old);
	SHOW(old.ss_size);
}

static KEPT int recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	volatile char room[200];
	room[0] = (char)depth;
	return depth < 0 ? 0 : recurse(depth + 1) + room[0];
}

static void get_out(int signal, siginfo_t *info, void *context)
{
	printf("signal %d\n", signal);
	siglongjmp(escape, 1);
}

static void overflows_stack(void)
{
	sigaltstack(&(stack_t){ signal_stack, 0, sizeof(signal_stack) }, NULL);
	handle(SIGSEGV, get_out, SA_ONSTACK);
	if (!sigsetjmp(escape, 1))
		recurse(0);
	/* A frame that does not fit becomes a SIGSEGV. */
	handle(SIGUSR1, get_out, 0);
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("mov $4096, %%rsp; syscall"
				 :
				 : "a"(SYS_kill), "D"(getpid()), "S"(SIGUSR1));
	handle(SIGSEGV, get_out, 0);
	recurse(0);
}

static void describe_mask(int signal, siginfo_t *info, void *context)
{
	uint64_t now = 0, saved;
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &now, sizeof(now));
	memcpy(&saved, &((ucontext_t *)context)->uc_sigmask, sizeof(saved));
	printf("signal %d value %d: mask %lx, saved %lx\n", signal,
	       info->si_code == SI_QUEUE ? info->si_value.sival_int : 0, now, saved);
}

static void masks(void)
{
	sigset_t all, waiting;
	struct sigaction old;
	sigfillset(&all);
	sigemptyset(&waiting);
	sigaddset(&waiting, SIGHUP);
	handle(SIGUSR1, describe_mask, 0);
	handle(SIGUSR2, describe_mask, SA_NODEFER | SA_RESETHAND);
	handle(SIGRTMIN, describe_mask, 0);
	sigprocmask(SIG_SETMASK, &all, NULL);
	raise(SIGUSR1);
	sigsuspend(&waiting);
	raise(SIGUSR1);
	ppoll(NULL, 0, NULL, &waiting);
	raise(SIGUSR1);
	pselect(0, NULL, NULL, NULL, NULL, &waiting);
	raise(SIGUSR1);
	epoll_pwait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1, &waiting);
	for (int i = 0; i < 4; i++)
		sigqueue(getpid(), SIGRTMIN, (union sigval){ i });
	raise(SIGUSR1);
	raise(SIGUSR2);
	sigprocmask(SIG_SETMASK, &waiting, NULL);
	sigaction(SIGUSR2, NULL, &old);
	SHOW(old.sa_handler == SIG_DFL);
	SHOW(old.sa_flags);
	sigaction(SIGSEGV, NULL, &old);
	SHOW(old.sa_handler == SIG_DFL);
	SHOW(sigaction(SIGKILL, &old, NULL) ? errno : 0);
	SHOW(syscall(SYS_rt_sigaction, SIGHUP, 8, 0, 8) ? errno : 0);
	SHOW(syscall(SYS_rt_sigaction, SIGHUP, 0, 8, 8) ? errno : 0);
	raise(SIGUSR2);
}

static int pipe_ends[2];

/* A call that is to restart is shown as not yet made. It may not even have begun. */
static void feed_pipe(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = registers_of(context);
	if (*(const uint16_t *)registers[REG_RIP] == 0x050f && registers[REG_RAX] == SYS_read &&
	    !counter++)
		SHOW(write(pipe_ends[1], "x", 1));
}

static void restarts(void)
{
	char byte;
	SHOW(pipe(pipe_ends));
	handle(SIGALRM, feed_pipe, SA_RESTART);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	SHOW(read(pipe_ends[0], &byte, 1));
	SHOW(sleep(100) > 0);
	handle(SIGALRM, feed_pipe, 0);
	SHOW(read(pipe_ends[0], &byte, 1) < 0 ? errno : 0);
}

static void count(int signal, siginfo_t *info, void *context)
{
	volatile double noise = 1.5;
	noise *= signal;
	counter++;
}

static KEPT double step(double value, long index)
{
	return index % 3 ? value * 1.0000001 : value + (double)getppid() * 0;
}

static void *compute(void *result)
{
	double value = 1;
	for (long i = 0; i < 300000; i++)
		value = step(value, i);
	*(double *)result = value;
	return NULL;
}

static void storm(void)
{
	double results[3];
	pthread_t threads[3];
	handle(SIGALRM, count, SA_RESTART);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (int i = 0; i < 3; i++)
		threads[i] = start_thread(compute, &results[i]);
	for (int i = 0; i < 3; i++) {
		pthread_join(threads[i], NULL);
		printf("%.12f\n", results[i]);
	}
	SHOW(counter > 0);
}

static void spins(void)
{
	handle(SIGALRM, get_out, 0);
	if (!sigsetjmp(escape, 1)) {
		ualarm(20000, 0);
		for (;;)
			counter++;
	}
}

static void clean_up(void *text)
{
	puts(text);
}

static void *wait_to_be_cancelled(void *is_asynchronous)
{
	pthread_cleanup_push(clean_up, "cleaned up");
	if (is_asynchronous)
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS,
				      NULL); /* NOLINT(bugprone-*,cert-*) */
	for (counter = 1; counter;)
		if (!is_asynchronous)
			pause();
	pthread_cleanup_pop(0);
	return NULL;
}

static void cancels(void)
{
	for (int i = 0; i < 2; i++) {
		void *result;
		counter = 0;
		pthread_t thread = start_thread(wait_to_be_cancelled, i ? &thread : NULL);
		while (!counter)
			sched_yield();
		pthread_cancel(thread);
		pthread_join(thread, &result);
		SHOW(result == PTHREAD_CANCELED);
	}
}

static void keeps_wide_vectors(void)
{
	uint64_t in[8] = { 1, 2, 3, 4, 5, 6, 7, 8 }, out[8] = { 0 };
	if (!__builtin_cpu_supports("avx512f"))
		return;
	handle(SIGTRAP, count, 0);
	__asm__ volatile(
		"vmovdqu64 %1, %%zmm27; vmovdqu64 %1, %%zmm11; int3; vpaddq %%zmm27, %%zmm11, %%zmm11;"
		"vpaddq signal_stack(%%rip), %%zmm11, %%zmm6; vmovdqu64 %%zmm6, %0; vzeroupper"
		: "=m"(out)
		: "m"(in)
		: "xmm6", "xmm11");
	SHOW(out[0] + out[7]);
}

/* As the JVM does to tell the processor. */
static void toggles_alignment_check(void)
{
	long seen;
	__asm__ volatile(
		"sub $128, %%rsp; pushfq; pushfq; orq $0x40000, (%%rsp); popfq; mov $2000, %%ecx; 1: loop 1b;"
		"pushfq; pop %0; popfq; add $128, %%rsp"
		: "=a"(seen)
		:
		: "rcx");
	SHOW(seen & 0x40000);
}

static void dies_with_signal_blocked(void)
{
	sigset_t all;
	sigfillset(&all);
	handle_faults();
	sigprocmask(SIG_SETMASK, &all, NULL);
	run_at(NULL, NULL, NULL);
}

static void aborts(void)
{
	abort();
}

SCENES(SCENE(faults), SCENE(bad_targets), SCENE(edits_context), SCENE(signal_stacks),
       SCENE(overflows_stack), SCENE(masks), SCENE(restarts), SCENE(storm), SCENE(spins),
       SCENE(cancels), SCENE(keeps_wide_vectors), SCENE(toggles_alignment_check),
       SCENE(dies_with_signal_blocked), SCENE(aborts))
