/* ptgen records a program as Intel PT without the hardware, and writes the ground truth beside it.
 * ../README.md describes it. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "options.h"
#include "replay.h"

/* QEMU does not search the PATH. */
static char *find_program(char *name)
{
	const char *variable = getenv("PATH");
	char *folders = strdup(variable ? variable : ""), *folder, *path;

	while (!strchr(name, '/') && (folder = strsep(&folders, ":")))
		if (asprintf(&path, "%s/%s", folder, name) > 0 && !access(path, X_OK))
			return path;
	if (access(name, X_OK))
		err(1, "%s", name);
	return name;
}

static void run_under_qemu(char **command, int log)
{
	char self[PATH_MAX] = "", *plugin;
	struct byte_buffer words = { 0 };
	int status;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0 ||
	    asprintf(&plugin, "%s-plugin.so,fd=%d", self, log) < 0)
		err(1, "finding the plugin");
	char *qemu[] = { "qemu-x86_64", "-cpu", "max",	    "-plugin",
			 plugin,	"-0",	command[0], find_program(command[0]) };
	append(&words, qemu, sizeof(qemu));
	do
		append(&words, ++command, sizeof(*command));
	while (*command);

	pid_t child = fork();
	if (!child) {
		execvp(qemu[0], ITEMS(words, char *));
		err(127, "%s", qemu[0]);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "running %s", qemu[0]);
	if (WIFSIGNALED(status))
		warnx("the program died of signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status))
		warnx("the program exited with status %d", WEXITSTATUS(status));
}

static int open_log(int flags)
{
	const char *temporary = getenv("TMPDIR");
	int log = options.flow ? open(options.flow, flags, 0666)
			       : open(temporary ? temporary : "/tmp", O_RDWR | O_TMPFILE, 0600);
	if (log < 0)
		err(1, "%s", options.flow ? options.flow : "a temporary file");
	return log;
}

int main(int argc, char **argv)
{
	(void)argc;
	char **command = parse_options(argv);
	int log = open_log(*command ? O_RDWR | O_CREAT | O_TRUNC : O_RDONLY);

	if (*command)
		run_under_qemu(command, log);
	off_t size = lseek(log, 0, SEEK_END);
	if (size <= 0)
		errx(1, "the flow log is empty");
	const uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, log, 0);
	if (bytes == MAP_FAILED)
		err(1, "mmap");
	replay(bytes, size);
	return 0;
}
