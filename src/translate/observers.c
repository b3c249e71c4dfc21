#include "translate/observers.h"

#include "record/plan/event.h"
#include "record/settings.h"
#include "translate/detach.h"
#include "translate/tracee.h"

static bool is_uprobe(const struct perf_attr *attr)
{
	struct setting type = setting_read(path_of("/sys/bus/event_source/devices/uprobe/type"));
	return attr->type == setting_number(type, 10, UINT64_MAX);
}

/* A tracepoint may be a uprobe too. An event that only counts is no more exact than a time is. */
static bool depends_on_addresses(const struct observer_question *question)
{
	const uint64_t with_addresses = SAMPLE_IP | SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK |
					SAMPLE_REGS_USER | SAMPLE_REGS_INTR | SAMPLE_STACK_USER;
	struct perf_attr attr = { 0 };
	memcpy(&attr, question->attr, sizeof(question->attr));
	if (attr.type == EVENT_SOFTWARE && attr.config == SOFTWARE_DUMMY)
		return false;
	if (attr.sample_period &&
	    (attr.sample_type & with_addresses || attr.type == EVENT_TRACEPOINT))
		return true;
	if (attr.type == EVENT_BREAKPOINT)
		return attr.bp_type & BREAK_ON_EXECUTION;
	return attr.type > EVENT_BREAKPOINT && is_uprobe(&attr);
}

static bool has_foreign_id(const struct translated_thread *thread)
{
	return thread->own_tid != thread->trace.tid;
}

/* @tid is of the observer's PID namespace. NULL if no such thread is known. */
static const struct translated_process *
find_target(const struct tasks *tasks, const struct translated_thread *observer, int32_t tid)
{
	int64_t pid = has_foreign_id(observer) ? 0 : status_number(tid, "Tgid", NULL);
	vec_for_each(process, &tasks->processes) {
		if ((*process)->pid == pid)
			return *process;
		vec_for_each(thread, &(*process)->threads)
			if (has_foreign_id(observer) && has_foreign_id(*thread) &&
			    (*thread)->own_tid == tid)
				return *process;
	}
	return NULL;
}

/* Whether a fork from before @tsc has a child whose id is not known yet. */
static bool awaits_child(const struct tasks *tasks, uint64_t tsc)
{
	vec_for_each(space, &tasks->spaces)
		if (!(*space)->processes.count && (*space)->program_time <= tsc + MARGIN)
			return true;
	return false;
}

static void warn_of_target(struct tasks *tasks, const struct translated_process *target,
			   const struct translated_process *observer, bool is_debugger)
{
	char name[NAME_SIZE];
	name_debugged(target, observer->pid, name);
	software_result_add_untraced(
		&tasks->result->software, name,
		is_debugger ? "a debugger, or another tracer, attaches to it"
			    : "the kernel is asked to sample or probe its code (perf_event_open)",
		UNTRACED_FROM_SOME_POINT);
}

/* Gives whether it is still translated. */
static bool send_away(struct tasks *tasks, const struct translated_process *target,
		      const struct translated_process *observer, bool is_debugger)
{
	if (!target->space || target->space->has_left || target->has_died)
		return false;
	/* An exec that is not followed has a warning of its own. */
	if (!target->space->detach_deadline && !target->exec_since)
		warn_of_target(tasks, target, observer, is_debugger);
	begin_detach(target->space);
	return true;
}

/* The observer goes last, since it stops asking once it is told to park. */
static bool send_all_away(struct tasks *tasks, const struct translated_process *observer)
{
	bool any_left = awaits_child(tasks, UINT64_MAX - MARGIN);
	vec_for_each(process, &tasks->processes)
		if ((*process)->space != observer->space)
			any_left |= send_away(tasks, *process, observer, false);
	return any_left || send_away(tasks, observer, observer, false);
}

bool make_way_for_observer(struct tasks *tasks, const struct translated_thread *observer,
			   const struct process_message *message)
{
	const struct observer_question *question = &message->observer;
	if (!question->is_debugger && !depends_on_addresses(question))
		return false;
	if (question->tid == EVERY_THREAD)
		return send_all_away(tasks, observer->process);
	const struct translated_process *target = find_target(tasks, observer, question->tid);
	if (!target)
		return awaits_child(tasks, message->time);
	/* LeakSanitizer attaches from the same memory, and only looks for pointers. */
	if (question->is_debugger && target->space == observer->process->space)
		return false;
	return send_away(tasks, target, observer->process, question->is_debugger);
}
