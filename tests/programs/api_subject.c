/* Two threads each call `work` five times, for longer each time. */
#include <pthread.h>
#include <stddef.h>

void work(int rounds);

static inline __attribute__((always_inline)) void inlined(void)
{
	__asm__ volatile(".globl mark\nmark: nop");
}

__attribute__((noinline)) void work(int rounds)
{
	inlined();
	for (volatile int i = 0; i < rounds; i++)
		;
}

static void *repeat(void *result)
{
	for (volatile int i = 1; i <= 5; i++)
		work(i * 1000);
	return result;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, repeat, NULL))
		return 1;
	repeat(NULL);
	return pthread_join(thread, NULL);
}
