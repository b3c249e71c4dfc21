// A little of each thing that makes calls hard to pair with returns.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define APART extern "C" __attribute__((noipa))

static jmp_buf landing;
static volatile int sum;

APART void leaf(int n)
{
	sum += n;
}

APART void tail_caller(int n)
{
	leaf(n + 1);
}

static void (*volatile pointer)(int) = tail_caller;

APART void *worker(void *)
{
	for (int i = 0; i < 100; i++)
		pointer(i);
	return nullptr;
}

APART void jumper(int depth)
{
	if (!depth)
		longjmp(landing, 1);
	jumper(depth - 1);
	sum++;
}

#ifdef __cpp_exceptions
APART void thrower(int depth)
{
	if (!depth)
		throw depth;
	thrower(depth - 1);
	sum++;
}
#endif

APART void handler(int number)
{
	sum += number;
}

int main()
{
	pthread_t threads[2];
	for (pthread_t &thread : threads)
		pthread_create(&thread, nullptr, worker, nullptr);
	if (!setjmp(landing))
		jumper(3);
#ifdef __cpp_exceptions
	try {
		thrower(3);
	} catch (int) {
		sum++;
	}
#endif
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
	return 0;
}
