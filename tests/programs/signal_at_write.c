/* For LD_PRELOAD: raises signal number $SIGNAL after the first write to a file that the program
 * opened itself. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A shell starts its background jobs with some of them ignored. */
__attribute__((constructor)) static void heed_signals(void)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGHUP, SIG_DFL);
}

static ssize_t after_write(int fd, ssize_t result)
{
	static bool raised;
	struct stat status;

	if (!raised && fd > STDERR_FILENO && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		raised = true;
		kill(getpid(), atoi(getenv("SIGNAL")));
	}
	return result;
}

ssize_t write(int fd, const void *bytes, size_t size)
{
	return after_write(fd, syscall(SYS_write, fd, bytes, size));
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t position)
{
	return after_write(fd, syscall(SYS_pwrite64, fd, bytes, size, position));
}
