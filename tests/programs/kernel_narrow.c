/* 32-bit code for a guest, with no library. Built with -m64, it makes a far call to such code. */
enum { ROUNDS = 100, EXIT_STATUS = 7 };

_Noreturn void start(const unsigned long *stack);

/* In 64-bit code, the `inc` and the `dec` would be prefixes. */
__asm__(".code32\n"
	".type count, @function\n"
	"count: inc %eax; dec %ecx; inc %ecx; ret\n"
	".size count, . - count\n"
	".type far_count, @function\n"
	"far_count: call count; lret\n"
	".size far_count, . - far_count\n"
	".globl _start\n"
	".type _start, @function\n"
#ifdef __x86_64__
	".code64\n"
	"_start: mov $low_stack + 4096, %esp; call start; hlt\n"
	".lcomm low_stack, 4096\n");

void far_count(void);

_Noreturn void start(const unsigned long *stack)
{
	enum { CODE_SEGMENT_32 = 0x23, EXIT = 60 };
	struct {
		unsigned offset;
		unsigned short segment;
	} target = { (unsigned)(unsigned long)far_count, CODE_SEGMENT_32 };

	(void)stack;
	for (int i = 0; i < ROUNDS; i++)
		__asm__ volatile("lcall *%0" : : "m"(target) : "rax", "rcx", "cc");
	for (;;)
		__asm__ volatile("syscall" : : "a"(EXIT), "D"(EXIT_STATUS));
}
#else
	"_start: push %esp; call start; hlt\n");

/* The vdso's entry to the kernel, from the list that follows the environment. */
static unsigned long find_system_call(const unsigned long *stack)
{
	enum { AT_SYSINFO = 32 };
	for (stack += *stack + 2; *stack++;)
		continue;
	while (*stack != AT_SYSINFO)
		stack += 2;
	return stack[1];
}

_Noreturn void start(const unsigned long *stack)
{
	enum { EXIT = 1, GET_PRIORITY = 96, SPINS = 100000 };
	unsigned long system_call = find_system_call(stack);

	for (int i = 0; i < ROUNDS; i++) {
		unsigned number = GET_PRIORITY;
		__asm__ volatile("call count" : : : "eax", "ecx", "cc");
		if (i % 2)
			__asm__ volatile("call *%1"
					 : "+a"(number)
					 : "S"(system_call), "b"(0), "c"(0));
		else
			__asm__ volatile("int $0x80" : "+a"(number) : "b"(0), "c"(0));
		/* Long enough for the timer to interrupt it. */
		for (int spin = 0; spin < SPINS; spin++)
			__asm__ volatile("");
	}
	for (;;)
		__asm__ volatile("int $0x80" : : "a"(EXIT), "b"(EXIT_STATUS));
}
#endif
