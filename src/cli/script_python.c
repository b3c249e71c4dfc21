#include "cli/script_python.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/prefix.h"
#include "cli/own_files.h"

#define RUNNER "hindtrace/perf_script/run_script.py"

/* perf takes a language before the path. */
static int plain_path(const char *path, struct hind_error *err, const char **out)
{
	const char *dot = strrchr(path, '.');

	if (has_prefix(path, "perl:") || has_prefix(path, "pl:") || (dot && !strcmp(dot, ".pl")))
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s is in Perl, and only Python scripts are run; use perf script",
			    path);
	bool has_language = strncasecmp(path, "python:", 7) == 0 || has_prefix(path, "py:");
	*out = has_language ? strchr(path, ':') + 1 : path;
	return 0;
}

static int spawn_python(const char *path, char **arguments, int socket, struct hind_error *err,
			pid_t *out)
{
	struct path runner;
	TRY(find_python_file(RUNNER, err, &runner));
	if (access(runner.text, R_OK) != 0)
		return fail_errno(err, "cannot read %s, which is installed with the command",
				  runner.text);

	const char *python = getenv("HINDTRACE_PYTHON");
	char number[sizeof("2147483647")];
	snprintf(number, sizeof(number), "%d", socket);
	const char *first[] = { python && *python ? python : "python3", runner.text, number, path };
	size_t count = 0;
	while (arguments[count])
		count++;
	AUTO_FREE char **line = calloc(COUNT_OF(first) + count + 1, sizeof(*line));
	if (!line)
		return fail_memory(err);
	memcpy(mempcpy(line, first, sizeof(first)), arguments, count * sizeof(*line));

	/* A descriptor that is moved onto itself stays open in the new program. */
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	int failure = posix_spawn_file_actions_adddup2(&actions, socket, socket);
	if (!failure)
		failure = posix_spawnp(out, line[0], &actions, NULL, line, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (failure)
		return fail(err, HIND_ERR_SYSTEM,
			    "cannot start %s for %s: %s; install Python 3, or set HINDTRACE_PYTHON",
			    line[0], path, strerror(failure));
	return 0;
}

int python_process_start(const char *path, char **arguments, struct hind_error *err,
			 struct python_process *out)
{
	int sockets[2];

	TRY(plain_path(path, err, &path));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return fail_errno(err, "cannot make a socket for %s", path);
	AUTO_CLOSE int theirs = sockets[1];
	TRY(python_script_create(sockets[0], path, err, &out->script));
	/* If it were ignored, the script's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	return spawn_python(path, arguments, theirs, err, &out->pid);
}

int python_process_finish(struct python_process *process, struct hind_error *err)
{
	pid_t pid = process->pid;
	int status = 0;

	python_script_destroy(process->script);
	*process = (struct python_process){ 0 };
	while (pid && waitpid(pid, &status, 0) < 0)
		if (errno != EINTR)
			return fail_errno(err, "cannot wait for Python");
	if (WIFSIGNALED(status))
		return fail(err, HIND_ERR_SYSTEM, "the script's Python was ended by a signal: %s",
			    strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}
