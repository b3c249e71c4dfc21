/* Calls probe() with stacks of many shapes. That makes a system call for a tracepoint to see, or
 * with self_sampler.c takes a sample itself. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

#ifndef SELF_SAMPLED
SCENE void probe(void)
{
	syscall(SYS_getppid);
	STAY();
}

void handle_signal(int number, void (*handler)(int))
{
	signal(number, handler);
}
#endif

SCENE void inner(void)
{
	probe();
	STAY();
}

SCENE void outer(void)
{
	inner();
	STAY();
}

SCENE void grows(size_t size)
{
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room) : "memory");
	inner();
	STAY();
}

/* GCC finds the caller of this through expressions. */
SCENE void aligned(size_t size)
{
	_Alignas(64) char block[64];
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room), "r"(block) : "memory");
	grows(size);
	STAY();
}

SCENE int compare(const void *left, const void *right)
{
	probe();
	return *(const int *)left - *(const int *)right;
}

SCENE void sorts(void)
{
	int numbers[] = { 2, 1 };
	qsort(numbers, 2, sizeof(*numbers), compare);
	STAY();
}

SCENE void second_handler(int number)
{
	probe();
	STAY();
}

SCENE void first_handler(int number)
{
	probe();
	raise(SIGUSR2);
	STAY();
}

SCENE void signals(void)
{
	handle_signal(SIGUSR1, first_handler);
	handle_signal(SIGUSR2, second_handler);
	raise(SIGUSR1);
	STAY();
}

SCENE void *worker(void *unused)
{
	outer();
	return unused;
}

SCENE void threads(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}

/* The vdso has to ask the kernel for this clock. */
SCENE void asks_vdso(void)
{
	struct timespec time;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	STAY();
}

static sigjmp_buf after_fault;

SCENE void fault_handler(int number)
{
	probe();
	siglongjmp(after_fault, 1);
}

/* The byte before the place of its fault is another function's. */
void faults_at_once(void);
#ifdef __x86_64__
#define ILLEGAL "ud2"
#else
#define ILLEGAL ".inst 0"
#endif
__asm__(".text\n .type before_it, %function\n before_it: .cfi_startproc\n ret\n .cfi_endproc\n"
	".size before_it, . - before_it\n .type faults_at_once, %function\n"
	".globl faults_at_once\n faults_at_once: .cfi_startproc\n" ILLEGAL "\n .cfi_endproc\n"
	".size faults_at_once, . - faults_at_once");

SCENE void faults(void)
{
	handle_signal(SIGILL, fault_handler);
	if (!sigsetjmp(after_fault, 1))
		faults_at_once();
	STAY();
}

/* Code with a frame pointer and some room, which calls its first argument with its second. */
#ifdef __x86_64__
static const uint8_t generated[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0x48,
				     0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, 0xc9, 0xc3 };
#else
static const uint32_t generated[] = { 0xa9bd7bfd, 0x910003fd, 0xaa0003e2, 0xaa0103e0,
				      0xd63f0040, 0xa8c37bfd, 0xd65f03c0 };
#endif

SCENE void runs_jit(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, generated, sizeof(generated));
	memcpy(code + 64, generated, sizeof(generated));
	__builtin___clear_cache(code, code + 128);
	((void (*)(void *, void *))code)(code + 64, inner);
	STAY();
}

SCENE void coroutine(void)
{
	inner();
	STAY();
}

SCENE void switches(void)
{
	static char stack[64 << 10];
	static ucontext_t own, other;

	getcontext(&other);
	other.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) - 64 };
	other.uc_link = &own;
	makecontext(&other, coroutine, 0);
	swapcontext(&own, &other);
}

SCENE void deep(int depth)
{
	char room[6000];
	memset(room, 0, sizeof(room));
	__asm__ volatile("" : : "r"(room) : "memory");
	if (depth)
		deep(depth - 1);
	else
		probe();
	STAY();
}

/* Assembly with no unwind information. The first keeps a frame pointer. The second has none, and
 * so leaves that of its caller. */
#ifdef __x86_64__
void with_frame(void), without_frame(void);
__asm__(".text\n .type with_frame, %function\n with_frame: push %rbp\n mov %rsp, %rbp\n"
	"call inner\n pop %rbp\n ret\n .size with_frame, . - with_frame\n"
	".type without_frame, %function\n without_frame: push %rax\n call inner\n pop %rax\n ret\n"
	".size without_frame, . - without_frame");

SCENE void calls_assembly(size_t size)
{
	char *room = alloca(size);
	__asm__ volatile("" : : "r"(room) : "memory");
	with_frame();
	without_frame();
	STAY();
}
#else
#define calls_assembly(size)
#endif

SCENE void signals_elsewhere(void)
{
	static char stack[64 << 10];
	struct sigaction action = { .sa_handler = second_handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR2);
	STAY();
}

int main(int count, char **arguments)
{
	for (const char *letter = arguments[1]; *letter; letter++) {
		switch (*letter) {
		case 'p':
			outer();
			aligned(count * 50);
			sorts();
			signals();
			threads();
			asks_vdso();
			break;
		case 'f':
			faults();
			break;
		case 'j':
			runs_jit();
			break;
		case 'c':
			switches();
			break;
		case 'a':
			calls_assembly(count * 50);
			break;
		case 'e':
			signals_elsewhere();
			break;
		case 'd':
			deep(4);
			break;
		}
	}
	return 0;
}
