/* Linked into a program, this makes it run the same instructions every time: no timer fires, and
 * each thread runs to its end while its creator waits. For x86-64. A static program needs
 * -DSTATIC_LIBC. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static void *(*routine)(void *);
static int running; /* the kernel clears it when the thread ends */

static void *run_routine(void *argument)
{
	syscall(SYS_set_tid_address, &running);
	return routine(argument);
}

/* syscall() would take another branch if the thread has ended already. */
static void wait_for_thread(void)
{
	register long no_timeout __asm__("r10") = 0;
	long number = SYS_futex;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(&running), "S"(FUTEX_WAIT), "d"(1), "r"(no_timeout)
			 : "rcx", "r11", "memory");
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
		   void *argument)
{
#ifdef STATIC_LIBC
	extern __typeof__(pthread_create) create __asm__("__pthread_create");
#else
	__typeof__(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
#endif

	routine = start;
	running = 1;
	int error = create(thread, attributes, run_routine, argument);
	if (!error)
		wait_for_thread();
	return error;
}

int pthread_join(pthread_t thread, void **result)
{
	(void)thread, (void)result;
	return 0;
}

int setitimer(__itimer_which_t which, const struct itimerval *value, struct itimerval *old)
{
	(void)which, (void)value, (void)old;
	return 0;
}
