#include "emulate/release.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "emulate/launch.h"

/* Returns its process id, or 0. */
static pid_t spawn_with_output(const char *qemu, int output)
{
	AUTO(launch_free) struct launch launch = { 0 };
	for (char **entry = environ; entry && *entry; entry++) {
		char *copy = arena_string(&launch.strings, *entry);
		if (!copy || !vec_push(&launch.environment, copy))
			return 0;
		launch_toggle_disguise(copy);
	}
	char *arguments[] = { (char *)qemu, "--version", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	pid_t child;
	if (!vec_push(&launch.environment, NULL) ||
	    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
	    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
	    posix_spawn(&child, qemu, &actions, NULL, arguments, launch.environment.items))
		child = 0;
	posix_spawn_file_actions_destroy(&actions);
	return child;
}

/* The answer starts like "qemu-x86_64 version 7.2.22". */
static unsigned parse_release(const char *answer)
{
	static const char cue[] = " version ";
	const char *found = strstr(answer, cue);
	if (!found)
		return 0;
	char *rest;
	unsigned major = strtoul(found + strlen(cue), &rest, 10);
	return *rest == '.' ? QEMU_RELEASE(major, (unsigned)strtoul(rest + 1, NULL, 10)) : 0;
}

unsigned ask_qemu_release(const char *qemu)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return 0;
	pid_t child = spawn_with_output(qemu, ends[1]);
	close(ends[1]);
	char answer[256] = "";
	size_t size = 0;
	for (ssize_t got; (got = read(ends[0], answer + size, sizeof(answer) - 1 - size)) > 0;)
		size += got;
	close(ends[0]);
	while (child && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	return parse_release(answer);
}
