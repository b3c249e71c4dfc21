#include "record/workload.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/destination.h"
#include "record/program_path.h"
#include "record/signals.h"

enum { STATUS_NOT_RUN = 127 };

/* Waits for a byte. A successful exec closes the socket, and a failed one sends its errno. */
static _Noreturn void run_child(int socket, const char *path, char *const *command,
				const struct workload_setup *setup)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
		_exit(STATUS_NOT_RUN);
	if (setup->spare_stdout && standard_error_is_closed())
		close(STDOUT_FILENO);
	else if (setup->spare_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (setup->ignores_sigchld)
		signal(SIGCHLD, SIG_IGN);
	sigprocmask(SIG_SETMASK, &setup->mask, NULL);
	execvp(path, command);
	int error = errno;
	send(socket, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(STATUS_NOT_RUN);
}

int workload_prepare(char *const *command, const struct workload_setup *setup,
		     struct hind_error *err, struct workload *out)
{
	struct path path;
	TRY(require_program(command[0], err, &path));
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return fail_errno(err, "cannot run %s", command[0]);
	pid_t pid = fork();
	if (!pid) {
		close(sockets[0]);
		if (setup->flag)
			setenv(setup->flag, "1", 1);
		run_child(sockets[1], path.text, command, setup);
	}
	int status = pid < 0 ? fail_errno(err, "cannot run %s", command[0]) : 0;
	close(sockets[1]);
	if (status)
		close(sockets[0]);
	else
		*out = (struct workload){
			.name = command[0], .pid = pid, .is_held = true, .socket = sockets[0]
		};
	return status;
}

int workload_release(struct workload *workload, struct hind_error *err)
{
	AUTO_CLOSE int socket = workload->socket;
	workload->is_held = false;
	int error = 0;
	if (send(socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(socket, &error, sizeof(error))) < 0)
		error = errno;
	errno = error;
	return error ? fail_errno(err, "cannot run %s", workload->name) : 0;
}

void workload_wait(struct workload *workload, int flags)
{
	if (workload->pid &&
	    TEMP_FAILURE_RETRY(waitpid(workload->pid, &workload->wait_status, flags)) &&
	    !WIFSTOPPED(workload->wait_status))
		workload->pid = 0;
}

void workload_end(struct workload *workload)
{
	if (workload->is_held)
		close(workload->socket);
	if (workload->pid && workload->is_held)
		kill(workload->pid, SIGKILL);
	else if (workload->pid)
		terminate_program(workload->pid);
	workload->is_held = false;
	workload_wait(workload, 0);
}
