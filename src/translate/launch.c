#include "translate/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/program_path.h"
#include "translate/execs.h"
#include "translate/privileges.h"

static int refuse(struct tasks *tasks, const char *reason, struct hind_error *err)
{
	tasks->result->refused = true;
	return fail(err, HIND_ERR_UNSUPPORTED, "cannot translate: %s", reason);
}

/* A child whose exec fails sends the reason, and exits. */
static int await_exec(struct workload *workload, struct hind_error *err)
{
	int status = 0, error = ESRCH;
	send(workload->socket, "", 1, MSG_NOSIGNAL);
	while (TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, __WALL)) > 0 &&
	       WIFSTOPPED(status)) {
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return 0;
		tracee_pass_stop(workload->pid, status);
	}
	workload->pid = 0;
	errno = read(workload->socket, &error, sizeof(error)) < 0 ? errno : error;
	return fail_errno(err, "cannot run %s", workload->name);
}

int load_program(struct tasks *tasks, struct workload *workload, struct hind_error *err,
		 const char **privilege)
{
	*privilege =
		privilege_gained_by(workload->pid, AT_FDCWD, find_program(workload->name).text);
	if (*privilege)
		return 0;
	if (!status_number(workload->pid, "Tgid", NULL))
		return refuse(tasks, "/proc is not mounted", err);
	if (!tracee_seize(workload->pid))
		return refuse(
			tasks,
			status_number(workload->pid, "TracerPid", NULL)
				? "a debugger, or another tracer, holds the program"
				: "ptrace is forbidden here, by seccomp or kernel.yama.ptrace_scope",
			err);
	if (!tasks->options->no_switch_events)
		tasks->result->switches_error = watch_switches(&tasks->switches, workload->pid);
	return await_exec(workload, err);
}

int start_program(struct tasks *tasks, struct workload *workload, const char *privilege,
		  struct hind_error *err)
{
	struct translated_process *process =
		add_process(tasks, workload->pid, getpid(), read_tsc());
	if (!process)
		return fail_memory(err);
	process->is_target = true;
	if (process->pidfd < 0)
		return refuse(tasks, "it needs pidfd_open(), from Linux 5.3", err);
	if (privilege) {
		software_result_add_untraced(&tasks->result->software, workload->name, privilege,
					     UNTRACED_WHOLLY);
		return workload_release(workload, err);
	}

	struct tracee thread;
	struct hind_error obstacle = { 0 };
	if (!tracee_load(workload->pid, &thread))
		return fail_errno(err, "cannot run %s", workload->name);
	TRY(enter_program(tasks, process, &thread, &obstacle, err));
	if (obstacle.status && obstacle.status != HIND_ERR_FORMAT)
		return refuse(tasks, obstacle.message, err);
	if (obstacle.status)
		note_untraced(tasks, workload->pid, obstacle.message);
	close(workload->socket);
	workload->is_held = false;
	tracee_release(&thread);
	return 0;
}
