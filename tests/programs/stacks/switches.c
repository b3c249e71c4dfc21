/* Two coroutines, two frames deep, with a switch of their own. It ends in an indirect jump, or
 * with -DBY_RETURN in a return. */
#include <stdint.h>

#include "marks.h"

MARK(mark_left);
MARK(mark_right);
MARK(mark_end);

#ifdef BY_RETURN
#define GO_ON "ret\n"
#else
#define GO_ON "pop %rax\njmp *%rax\n"
#endif

__asm__(".text\n.globl switch_to\n.type switch_to,@function\nswitch_to:\n"
	"push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
	"mov %rsp,(%rdi)\nmov %rsi,%rsp\n"
	"pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\n" GO_ON
	".size switch_to,.-switch_to");
void switch_to(void **save, void *resume);

enum { STACK_WORDS = 4096, SAVED_REGISTERS = 6 };

static void *main_stack, *left_stack, *right_stack;
static _Alignas(16) uintptr_t stacks[2][STACK_WORDS];

FRAME void pass(void **save, void *resume)
{
	switch_to(save, resume);
	STAY();
}

// expect left;left_inner;mark_left 200
FRAME void left_inner(void)
{
	mark_left();
	pass(&left_stack, right_stack);
	mark_left();
	STAY();
}

FRAME void left(void)
{
	for (int i = 0; i < 100; i++)
		left_inner();
	pass(&left_stack, main_stack);
	STAY();
}

// expect right;right_inner;mark_right 100
FRAME void right_inner(void)
{
	mark_right();
	pass(&right_stack, left_stack);
	STAY();
}

FRAME void right(void)
{
	for (;;)
		right_inner();
}

static void *prepare(uintptr_t *stack, void (*entry)(void))
{
	stack[STACK_WORDS - 2] = (uintptr_t)entry;
	return &stack[STACK_WORDS - 2 - SAVED_REGISTERS];
}

// expect main;mark_end 1
int main(void)
{
	left_stack = prepare(stacks[0], left);
	right_stack = prepare(stacks[1], right);
	pass(&main_stack, left_stack);
	mark_end();
	return 0;
}
