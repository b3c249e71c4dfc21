#include "translate/attach.h"

#include <errno.h>

#include "record/existing.h"
#include "translate/code_map.h"
#include "translate/execs.h"
#include "translate/inject.h"
#include "translate/seccomp.h"

static int refuse(int32_t pid, const char *reason, struct hind_error *err)
{
	char name[NAME_SIZE];
	name_program(pid, name);
	return fail(err, HIND_ERR_UNSUPPORTED, "cannot attach to process %d (%s): %s", pid, name,
		    reason);
}

int check_attachable(struct tasks *tasks, int32_t pid, struct hind_error *err)
{
	int64_t group = status_number(pid, "Tgid", NULL);
	if (!group)
		return fail(err, HIND_ERR_ARGUMENT, "there is no process %d", pid);
	if (group != pid)
		return fail(err, HIND_ERR_ARGUMENT, "%d is a thread; give its process, -p %d", pid,
			    (int)group);
	if (strstr(status_line(pid, "x86_Thread_features").text, "shstk"))
		return refuse(pid, "it has a shadow stack", err);

	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read(&maps, &(struct host){ .proc = "/proc" }, pid, err));
	vec_for_each(map, &maps.all) {
		if (has_restartable_sequences(map))
			return refuse(
				pid,
				"it has restartable sequences (rseq), which would no longer be "
				"atomic; start it under hindtrace record instead",
				err);
		TRY(look_for_trigger(tasks, map, err));
	}
	return 0;
}

static const char *why_not_stopped(int32_t pid, int error)
{
	if (error == ETIMEDOUT)
		return "one of its threads does not stop";
	if (error != EPERM)
		return error == ESRCH ? "it has ended, or is part of the kernel" : strerror(error);
	return status_number(pid, "TracerPid", NULL)
		       ? "a debugger, or another tracer, holds it"
		       : "ptrace is not permitted; run as root, or as its user with "
			 "kernel.yama.ptrace_scope set to 0";
}

static int start_runtime(struct tasks *tasks, int32_t pid, tracee_list *threads,
			 struct hind_error *err)
{
	const char *obstacle = obstacle_in_filters(threads);
	if (obstacle)
		return refuse(pid, obstacle, err);
	uint64_t tsc = read_tsc();
	struct translated_process *process =
		add_process(tasks, pid, status_number(pid, "PPid", NULL), tsc);
	if (!process)
		return fail_memory(err);
	process->is_target = true;
	record_name(tasks, pid, pid, false, tsc);

	struct hind_error cause;
	if (inject_runtime(tasks, process, threads, true, tsc + MARGIN, &cause))
		return refuse(pid, cause.message, err);
	vec_for_each(thread, threads)
		if (!tasks->options->no_switch_events && !tasks->result->switches_error)
			tasks->result->switches_error =
				watch_switches(&tasks->switches, thread->tid);
	return 0;
}

int attach_process(struct tasks *tasks, int32_t pid, struct hind_error *err)
{
	tracee_list threads = { 0 };
	if (!tracees_stop(pid, &threads))
		return refuse(pid, why_not_stopped(pid, errno), err);
	int status = start_runtime(tasks, pid, &threads, err);
	tracees_release(&threads);
	return status;
}
