/* Two threads serve 50 requests each. One request of the main thread also rebuilds a cache. */
#include <pthread.h>

static void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

static void rebuild(void)
{
	spin(20000);
}

static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
}

static void oddly_named(void)
{
	spin(10);
}

static void serve(int request)
{
	oddly_named();
	descend(3);
	if (request == 37)
		rebuild();
}

static void *worker(void *unused)
{
	for (int request = 100; request < 150; request++)
		serve(request);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, 0, worker, 0);
	for (int request = 0; request < 50; request++)
		serve(request);
	return pthread_join(thread, 0);
}
