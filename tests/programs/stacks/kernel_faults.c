/* Makes the kernel fix up faults, deliver signals and start processes, each under its own frame. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static void

static volatile long sink;

/* Each call of it must have main() under it. */
STEP mark(void)
{
	sink += getppid();
}

STEP give_bad_addresses(void)
{
	int ends[2];
	sink += pipe(ends);
	for (int i = 0; i < 20; i++) {
		sink += syscall(SYS_write, ends[1], 8, 100);
		sink += syscall(SYS_rt_sigaction, SIGUSR2, 8, 0, 8);
		sink += syscall(SYS_getresuid, 8, 8, 8);
	}
	mark();
}

STEP handle(int number)
{
	mark();
	sink += number;
}

STEP take_signal(void)
{
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
	mark();
}

STEP be_child(void)
{
	mark();
	_exit(0);
}

STEP start_child(void)
{
	if (!fork())
		be_child();
	wait(NULL);
}

STEP read_files(void)
{
	for (int i = 0; i < 1000; i++) {
		char text[256];
		int file = open("/proc/version", O_RDONLY);
		sink += read(file, text, sizeof(text));
		close(file);
	}
}

int main(void)
{
	give_bad_addresses();
	take_signal();
	start_child();
	read_files();
	nanosleep(&(struct timespec){ .tv_nsec = 10000000 }, NULL);
	mark();
	return 0;
}
