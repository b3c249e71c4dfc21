/* Twenty requests, of which one waits. Each function's name starts with "timed_". */
static volatile unsigned sink;

/* Straight-line code, so no packet lies between the call to it and its return. */
static void timed_leaf(void)
{
	sink = sink * 3 + 1;
}

static void timed_wait(void)
{
	long number = 39; /* getpid */
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
}

/* It and the next make two calls in a row that have no packet. */
static void timed_inner(void)
{
	timed_leaf();
	sink += 2;
	timed_leaf();
}

static void timed_outer(void)
{
	timed_inner();
}

static void (*volatile timed_hook)(void) = timed_leaf;

static void timed_request(int number)
{
	for (int i = 0; i < 40; i++) {
		timed_outer();
		timed_hook();
	}
	if (number == 13)
		timed_wait();
}

int main(void)
{
	for (int number = 0; number < 20; number++)
		timed_request(number);
	return 0;
}
