/* Two coroutines whose switch is inline assembly. -DWAY=N picks how it loads the stack pointer. */
#include <stdint.h>

#include "marks.h"

MARK(mark_left);
MARK(mark_right);
MARK(mark_driver);

#if WAY == 1
#define LOAD "mov %%rsi,%%r12\nmov %%r12,%%rsp\nret\n"
#elif WAY == 2
#define LOAD "push %%rsi\npop %%rsp\nret\n"
#elif WAY == 3
#define LOAD "lea 8(%%rsi),%%rsp\njmp *(%%rsi)\n"
#elif WAY == 4
#define LOAD "mov %%rsi,%%rsp\ntest %%rsi,%%rsi\njz 1f\nret\n"
#elif WAY == 5
#define LOAD "mov %%rsi,%%rbx\nxchg %%rbx,%%rsp\nret\n"
#elif WAY == 6
#define LOAD "mov %%rsi,%%rax\nxchg %%rax,%%rsp\nret\n"
#else
#define LOAD "push %%rsi\nmov (%%rsp),%%rsp\nret\n"
#endif

FRAME void pass(void **save, void *resume)
{
	__asm__ volatile("sub $128,%%rsp\npush %%rbp\nlea 1f(%%rip),%%rax\npush %%rax\n"
			 "mov %%rsp,(%%rdi)\n" LOAD "1: pop %%rbp\nadd $128,%%rsp"
			 : "+D"(save), "+S"(resume)
			 :
			 : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13",
			   "r14", "r15", "memory", "cc");
}

enum { STACK_WORDS = 4096 };

static void *main_stack, *left_stack, *right_stack;
static _Alignas(16) uintptr_t stacks[2][STACK_WORDS];

// expect left;mark_left 20
FRAME void left(void)
{
	for (;;) {
		mark_left();
		pass(&left_stack, right_stack);
	}
}

// expect right;mark_right 20
FRAME void right(void)
{
	for (;;) {
		mark_right();
		pass(&right_stack, main_stack);
	}
}

static void *prepare(uintptr_t *stack, void (*entry)(void))
{
	stack[STACK_WORDS - 2] = (uintptr_t)entry;
	return &stack[STACK_WORDS - 2];
}

// expect main;mark_driver 20
int main(void)
{
	left_stack = prepare(stacks[0], left);
	right_stack = prepare(stacks[1], right);
	for (int i = 0; i < 20; i++) {
		pass(&main_stack, left_stack);
		mark_driver();
	}
	return 0;
}
