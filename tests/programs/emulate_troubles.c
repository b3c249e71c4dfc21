/* Things that QEMU by itself gets wrong. The first argument picks one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static char **rest; /* of the arguments */

static void avx512(void)
{
	__asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
}

static void mask_register(void)
{
	__asm__ volatile("kxorw %k1, %k1, %k1");
}

static void leave(int number)
{
	_exit(number);
}

static void avx512_handled(void)
{
	signal(SIGILL, leave);
	avx512();
}

static void tile_instruction(void)
{
	__asm__ volatile(".byte 0xc4, 0xe2, 0x78, 0x49, 0xc0"); /* tilerelease */
}

static void trap(void)
{
	__builtin_trap();
}

static void raises(void)
{
	raise(SIGILL);
}

static void crashes(void)
{
	raise(SIGSEGV);
}

/* A compiler may do this in any function. */
__attribute__((noinline)) static void store_aligned(int number)
{
	_Alignas(16) char slot[16];
	__asm__ volatile("movaps %%xmm0, %0" : "=m"(slot) : "r"(number));
}

static void check_context(int number, siginfo_t *info, void *context)
{
	store_aligned(number);
	printf("%d %d %d\n", number, info->si_signo, info->si_pid == getpid());
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGTERM);
}

static void *waits(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void handlers(void)
{
	struct sigaction action = { .sa_sigaction = check_context, .sa_flags = SA_SIGINFO };
	sigset_t both, mask;
	sigemptyset(&both);
	for (int number = SIGUSR1; number <= SIGUSR2; number += SIGUSR2 - SIGUSR1) {
		sigaction(number, &action, NULL);
		sigaddset(&both, number);
		sigprocmask(SIG_BLOCK, &both, NULL);
		raise(number);
	}
	sigprocmask(SIG_UNBLOCK, &both, NULL);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("%d\n", sigismember(&mask, SIGTERM));

	pthread_t thread;
	void *result;
	pthread_create(&thread, NULL, waits, NULL);
	usleep(50000);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("%d\n", result == PTHREAD_CANCELED);
}

static void handler_ran_before(void)
{
	store_aligned(0);
	signal(SIGUSR1, store_aligned);
	raise(SIGUSR1);
}

/* Passes an environment that no shell can make. */
static void odd_environment(void)
{
	char *entries[] = {
		"TWICE=a long first one",
		"QEMU_STRACE=1",
		"no equals sign",
		"QEMU_CPU=a,b",
		"",
		"qEMU_X=1",
		"g_lower=1",
		"LD_X=a,b",
		"TWICE=2",
		"=nameless",
		"QEMU_CPU=c",
		"QEMU_VERSION=",
		"QEMU_UNSET_ENV=LAST",
		"LAST=",
		NULL,
	};
	execve(rest[0], rest, entries);
}

static void from_memfd(void)
{
	int fd = memfd_create("copy", MFD_CLOEXEC);
	sendfile(fd, open(rest[0], O_RDONLY), NULL, 1 << 30);
	fexecve(fd, rest, environ);
}

static void from_deleted_file(void)
{
	int fd = open(rest[0], O_RDONLY);
	unlink(rest[0]);
	fexecve(fd, rest, environ);
}

static void writes_and_maps_terabytes(void)
{
	if (write(STDOUT_FILENO, "once\n", 5) < 0 ||
	    mmap((void *)(1UL << 44), 1UL << 43, PROT_NONE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
		exit(3);
}

static int descend(int depth)
{
	volatile char frame[1000] = { 1 };
	return depth ? descend(depth - 1) + frame[0] : 0;
}

static void takes_20_megabytes_of_stack(void)
{
	printf("%d\n", descend(20000));
}

static pthread_t first_thread;

static void *load_when_alone(void *unused)
{
	char link[8];
	pthread_join(first_thread, NULL);
	while (readlink("/proc/self/cwd", link, sizeof(link)) > 0)
		usleep(1000);
	((void (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "in_late"))();
	return unused;
}

static void loads_after_the_first_thread(void)
{
	pthread_t thread;
	first_thread = pthread_self();
	pthread_create(&thread, NULL, load_when_alone, NULL);
	pthread_exit(NULL);
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "avx512", avx512 },
		{ "mask", mask_register },
		{ "avx512-handled", avx512_handled },
		{ "tile", tile_instruction },
		{ "trap", trap },
		{ "raises", raises },
		{ "crashes", crashes },
		{ "handlers", handlers },
		{ "handler-ran-before", handler_ran_before },
		{ "odd-environment", odd_environment },
		{ "memfd", from_memfd },
		{ "deleted", from_deleted_file },
		{ "terabytes", writes_and_maps_terabytes },
		{ "deep", takes_20_megabytes_of_stack },
		{ "loads-late", loads_after_the_first_thread },
	};
	rest = arguments + 2;
	for (size_t i = 0; count >= 2 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (!strcmp(arguments[1], scenes[i].name)) {
			scenes[i].play();
			return 0;
		}
	}
	return 2;
}
