#include "translate/execs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "image/files.h"
#include "translate/inject.h"
#include "translate/privileges.h"
#include "translate/rounds.h"

void record_name(struct tasks *tasks, int32_t pid, int32_t tid, bool is_exec, uint64_t tsc)
{
	AUTO_TEXT struct text name = { 0 };
	if (read_regular(path_of("/proc/%d/comm", tid).text, &name) || !name.size)
		return;
	name.size--;
	trace_file_comm(&tasks->trace, pid, tid, text_terminated(&name), is_exec, tsc);
}

void note_untraced(struct tasks *tasks, int32_t pid, const char *reason)
{
	char name[NAME_SIZE];
	name_program(pid, name);
	software_result_add_untraced(&tasks->result->software, name, reason, UNTRACED_WHOLLY);
}

int begin_exec(struct tasks *tasks, struct translated_process *process, int32_t tid, int folder,
	       const char *path, struct hind_error *err)
{
	if (!vec_reserve(&tasks->execs, 1))
		return fail_memory(err);
	if (tasks->is_ending) {
		process->exec_since = monotonic_ns();
		return 0;
	}
	const char *reason = privilege_gained_by(tid, folder, path);
	if (!reason && tracee_seize(tid)) {
		tasks->execs.items[tasks->execs.count++] =
			(struct held_exec){ .process = process, .tid = tid };
		return 0;
	}
	/* One that has been killed since it asked will run nothing. */
	if (is_ending(tid))
		return 0;
	if (!reason)
		reason = status_number(tid, "TracerPid", NULL)
				 ? "a debugger, or another tracer, holds it"
				 : "the recorder may not ptrace the process that started it";

	process->exec_since = monotonic_ns();
	if (!process->untraced_exec &&
	    !(process->untraced_exec = malloc(sizeof(*process->untraced_exec))))
		return fail_memory(err);
	snprintf(process->untraced_exec->name, NAME_SIZE, "%s", path[0] ? path : "a program");
	snprintf(process->untraced_exec->reason, sizeof(process->untraced_exec->reason), "%s",
		 reason);
	return 0;
}

static void forget_exec(struct tasks *tasks, size_t index)
{
	tasks->execs.items[index] = tasks->execs.items[--tasks->execs.count];
}

bool forget_execs_of(struct tasks *tasks, const struct translated_process *process)
{
	size_t count = tasks->execs.count;
	for (size_t i = count; i--;)
		if (tasks->execs.items[i].process == process)
			forget_exec(tasks, i);
	return tasks->execs.count != count;
}

void cancel_exec(struct tasks *tasks, struct translated_process *process, int32_t tid)
{
	struct tracee thread;
	process->exec_since = 0;
	free(process->untraced_exec);
	process->untraced_exec = NULL;
	for (size_t i = tasks->execs.count; i--;) {
		if (tasks->execs.items[i].tid != tid)
			continue;
		forget_exec(tasks, i);
		if (tracee_interrupt(tid) && tracee_load(tid, &thread))
			tracee_release(&thread);
		else
			tracee_reap(tid);
	}
}

/* Gives a time after all that the process has done. */
static int end_old_program(struct tasks *tasks, struct translated_process *process, uint64_t now,
			   struct hind_error *err, uint64_t *after)
{
	TRY(read_last_logs(tasks, process, LOGS_REPLACED, err));
	struct translated_thread *leader = process->threads.items[0];
	if (leader->flow.is_in_syscall)
		flow_leave_syscall(&leader->flow, &(struct log_event){ .time = now });
	leave_space(tasks, process, true);

	struct translated_flow *flow = &leader->flow;
	flow->recorder_since = now;
	flow->is_exact = true;
	flow->is_in_syscall = false;
	flow->not_after = UINT64_MAX;
	/* No return in the new program may be matched with a call in the old. */
	leader->trace.encoder.until_psb = 0;
	*after = max_u64(max_u64(now, flow->not_before),
			 max_u64(process->latest_time, leader->trace.encoder.now)) +
		 MARGIN;
	return 0;
}

int enter_program(struct tasks *tasks, struct translated_process *process, struct tracee *thread,
		  struct hind_error *obstacle, struct hind_error *err)
{
	uint64_t tsc;
	TRY(end_old_program(tasks, process, read_tsc(), err, &tsc));
	record_name(tasks, process->pid, process->pid, true, tsc);
	process->latest_time = tsc;
	process->own_pid = 0;

	/* The call is not over yet, but nothing is left of it except its result. */
	thread->registers.rax = 0;
	tracee_list threads = { .items = thread, .count = 1, .room = 1 };
	obstacle->status = 0;
	inject_runtime(tasks, process, &threads, false, tsc + MARGIN, obstacle);
	return 0;
}

static int follow_exec(struct tasks *tasks, struct translated_process *process,
		       struct hind_error *err)
{
	struct tracee thread;
	struct hind_error obstacle = { 0 };
	if (!tracee_load(process->pid, &thread)) {
		tracee_reap(process->pid);
		return 0;
	}
	int status = enter_program(tasks, process, &thread, &obstacle, err);
	/* One that has just been killed did not run at all. */
	if (obstacle.status && tracee_load(process->pid, &(struct tracee){ 0 }))
		note_untraced(tasks, process->pid, obstacle.message);
	tracee_release(&thread);
	return status;
}

/* A thread that makes an exec takes over the id of its leader. */
static bool find_stop(const struct held_exec *exec, int32_t *tid, int *status)
{
	*tid = exec->tid;
	int found = tracee_poll(*tid, status);
	if (found < 0 && *tid != exec->process->pid) {
		*tid = exec->process->pid;
		found = tracee_poll(*tid, status);
	}
	return found > 0;
}

int serve_execs(struct tasks *tasks, struct hind_error *err)
{
	for (size_t i = 0; i < tasks->execs.count; i++) {
		struct translated_process *process = tasks->execs.items[i].process;
		int32_t tid;
		int status;
		if (!find_stop(&tasks->execs.items[i], &tid, &status))
			continue;
		if (status >> 16 != PTRACE_EVENT_EXEC) {
			tracee_pass_stop(tid, status);
			continue;
		}
		forget_execs_of(tasks, process);
		TRY(follow_exec(tasks, process, err));
		i = SIZE_MAX; /* the list has changed */
	}
	return 0;
}
