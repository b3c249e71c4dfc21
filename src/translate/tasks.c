#include "translate/tasks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "image/files.h"
#include "translate/calls.h"
#include "translate/execs.h"
#include "translate/log_reader.h"
#include "translate/tracee.h"

/* No thread lags this many versions behind between two of its log's entries. */
enum { KEPT_VERSIONS = 1 << 16 };

#define remove_item(vec, item)                                    \
	do {                                                      \
		size_t at_ = (vec)->count - 1;                    \
		while ((vec)->items[at_] != (item))               \
			at_--;                                    \
		(vec)->items[at_] = (vec)->items[--(vec)->count]; \
	} while (0)

struct address_space *add_space(struct tasks *tasks, struct channel_file *channel, uint32_t slot,
				uint64_t base, uint64_t tsc)
{
	const struct channel_slot *mapped = channel_file_slot(channel, slot);
	struct address_space *space = mapped ? malloc(sizeof(*space)) : NULL;
	if (!space)
		return NULL;
	*space = (struct address_space){ .channel = channel,
					 .slot = mapped->memory,
					 .slot_number = slot,
					 .base = base,
					 .program_time = tsc,
					 .latest_time = tsc };
	if (!vec_push(&space->versions, tsc) || !vec_push(&tasks->spaces, space)) {
		vec_free(&space->versions);
		free(space);
		return NULL;
	}
	channel->users++;
	return space;
}

void release_space(struct tasks *tasks, struct address_space *space, bool is_reusable)
{
	if (space->processes.count)
		return;
	if (is_reusable) {
		channel_file_free_messages(space->channel, space->slot_number);
	} else {
		space->slot->order = ORDER_LEAVE;
		wake_futex(&space->slot->order);
	}
	channel_file_release(space->channel);
	forget_open_calls(tasks, space);
	code_space_free(&space->code);
	vec_free(&space->processes);
	vec_free(&space->versions);
	remove_item(&tasks->spaces, space);
	free(space);
}

uint32_t latest_version(const struct address_space *space)
{
	return space->first_version + space->versions.count - 1;
}

uint64_t version_start(const struct address_space *space, uint32_t version)
{
	if (version > latest_version(space))
		return UINT64_MAX;
	return space->versions.items[version - min_u64(version, space->first_version)];
}

bool start_version(struct address_space *space, uint64_t tsc)
{
	tsc = max_u64(tsc, space->latest_time + 3 * MARGIN);
	vec_for_each(process, &space->processes)
		vec_for_each(thread, &(*process)->threads)
			tsc = max_u64(tsc, (*thread)->trace.encoder.now + MARGIN);
	vec_for_each(process, &space->processes)
		vec_for_each(thread, &(*process)->threads)
			(*thread)->flow.not_after =
				min_u64((*thread)->flow.not_after, tsc - MARGIN);
	space->latest_time = tsc;

	if (space->versions.count == 2 * KEPT_VERSIONS) {
		memcpy(space->versions.items, space->versions.items + KEPT_VERSIONS,
		       KEPT_VERSIONS * sizeof(uint64_t));
		space->versions.count = KEPT_VERSIONS;
		space->first_version += KEPT_VERSIONS;
	}
	return vec_push(&space->versions, tsc);
}

static struct translated_thread *add_thread(struct tasks *tasks, struct translated_process *process,
					    int32_t tid, uint64_t tsc)
{
	struct translated_thread *thread = calloc(1, sizeof(*thread));
	if (!thread || !vec_push(&process->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->process = process;
	thread_trace_begin(&tasks->trace, &thread->trace, process->pid, tid, tsc);
	thread->flow = (struct translated_flow){ .encoder = &thread->trace.encoder,
						 .last_time = tsc,
						 .not_after = UINT64_MAX,
						 .stamps_calls = tasks->options->stamps_calls };
	tasks->result->software.threads++;
	return thread;
}

/* A thread that is not gone has only left the recording. */
static void remove_thread(struct tasks *tasks, struct translated_thread *thread, bool has_exited)
{
	struct translated_process *process = thread->process;
	uint64_t tsc = max_u64(thread->trace.encoder.now, thread->flow.last_time) + MARGIN;
	if (thread->trace.tid == process->pid)
		tsc = max_u64(tsc, process->latest_time + MARGIN);
	process->latest_time = max_u64(process->latest_time, tsc);
	if (process->space)
		process->space->latest_time = max_u64(process->space->latest_time, tsc);
	if (has_exited)
		trace_file_exit(&tasks->trace, process->pid, thread->trace.tid, process->parent_pid,
				tsc);
	thread_trace_end(&tasks->trace, &thread->trace);
	vec_free(&thread->flow.switches);
	vec_free(&thread->flow.stack.returns);
	remove_item(&process->threads, thread);
	free(thread);
}

struct translated_process *add_process(struct tasks *tasks, int32_t pid, int32_t parent_pid,
				       uint64_t tsc)
{
	struct translated_process *process = malloc(sizeof(*process));
	if (!process || !vec_push(&tasks->processes, process)) {
		free(process);
		return NULL;
	}
	*process = (struct translated_process){ .pid = pid,
						.parent_pid = parent_pid,
						.pidfd = syscall(SYS_pidfd_open, pid, 0),
						.start_time = tsc };
	struct epoll_event death = { .events = EPOLLIN | EPOLLONESHOT, .data.ptr = process };
	process->has_died = process->pidfd < 0 && (errno == ESRCH || errno == EINVAL);
	if (process->pidfd >= 0 &&
	    epoll_ctl(tasks->poll_fd, EPOLL_CTL_ADD, process->pidfd, &death)) {
		close(process->pidfd);
		process->pidfd = -1;
	}
	tasks->result->software.processes++;
	return add_thread(tasks, process, pid, tsc) ? process : NULL;
}

bool enter_space(struct translated_process *process, struct address_space *space)
{
	if (!vec_push(&space->processes, process))
		return false;
	process->space = space;
	return true;
}

struct translated_thread *start_log(struct tasks *tasks, struct translated_process *process,
				    int32_t tid, uint32_t slot, uint64_t tsc)
{
	struct channel_slot *mapped = channel_file_slot(process->space->channel, slot);
	if (!mapped)
		return NULL;
	struct translated_thread *thread = tid == process->pid
						   ? process->threads.items[0]
						   : add_thread(tasks, process, tid, tsc);
	struct table_entry *entry = thread ? table_insert(&tasks->threads, tid, 0) : NULL;
	if (!entry)
		return NULL;
	entry->pointer = mapped->thread = thread;
	thread->slot = mapped->memory;
	thread->slot_number = slot;
	thread->position = thread->head = 0;
	thread->has_ended = thread->is_damaged = false;
	thread->flow.not_before = max_u64(thread->flow.not_before, tsc + MARGIN);
	return thread;
}

void end_log(struct tasks *tasks, struct translated_thread *thread, bool is_gone)
{
	struct translated_process *process = thread->process;
	bool has_exited = is_gone && (thread->flow.is_in_syscall || !process->space->has_left);
	if (thread->slot) {
		encode_pending_syscall(tasks, thread);
		struct channel_file *channel = process->space->channel;
		channel->slots.items[thread->slot_number].thread = NULL;
		if (is_gone && !thread->is_damaged)
			channel_file_free_log(channel, thread->slot_number);
		if (table_pointer(&tasks->threads, thread->trace.tid, 0) == thread)
			table_remove(&tasks->threads, thread->trace.tid, 0);
		thread->slot = NULL;
	}
	if (thread->trace.tid != process->pid)
		remove_thread(tasks, thread, has_exited);
}

void leave_space(struct tasks *tasks, struct translated_process *process, bool is_gone)
{
	struct address_space *space = process->space;
	if (!space)
		return;
	for (size_t i = process->threads.count; i--;)
		end_log(tasks, process->threads.items[i], is_gone);
	process->latest_time = max_u64(process->latest_time, space->latest_time);
	process->space = NULL;
	remove_item(&space->processes, process);
	release_space(tasks, space, is_gone && !space->has_left);
}

void remove_process(struct tasks *tasks, struct translated_process *process)
{
	const struct untraced_program *untraced = process->untraced_exec;
	if (untraced)
		software_result_add_untraced(&tasks->result->software, untraced->name,
					     untraced->reason, UNTRACED_WHOLLY);
	/* Its other threads have been reaped by now. */
	if (forget_execs_of(tasks, process) && process->has_died)
		tracee_reap(process->pid);
	leave_space(tasks, process, process->has_died);
	while (process->threads.count)
		remove_thread(tasks, *vec_last(&process->threads), process->has_died);
	close_at_scope_end(&process->pidfd);
	remove_item(&tasks->processes, process);
	vec_free(&process->threads);
	free(process->untraced_exec);
	free(process);
}

void name_program(int32_t pid, char name[NAME_SIZE])
{
	AUTO_TEXT struct text comm = { 0 };
	ssize_t length = readlink(path_of("/proc/%d/exe", pid).text, name, NAME_SIZE - 1);
	if (length > 0)
		name[length] = '\0';
	else if (!read_regular(path_of("/proc/%d/comm", pid).text, &comm) && comm.size)
		snprintf(name, NAME_SIZE, "%.*s", (int)comm.size - 1, comm.bytes);
	else
		snprintf(name, NAME_SIZE, "process %d", pid);
}

void name_debugged(const struct translated_process *process, int32_t debugger, char name[NAME_SIZE])
{
	enum { ROOM = NAME_SIZE - sizeof("a child of ") };
	char debuggers_name[NAME_SIZE];
	name_program(process->pid, name);
	name_program(debugger, debuggers_name);
	if (process->parent_pid == debugger && !strcmp(name, debuggers_name))
		snprintf(name, NAME_SIZE, "a child of %.*s", ROOM, debuggers_name);
}

void add_warning(struct tasks *tasks, const char *format, ...)
{
	struct translate_warnings *warnings = &tasks->result->warnings;
	char text[sizeof(warnings->texts[0])];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	for (size_t i = 0; i < warnings->count; i++)
		if (!strcmp(warnings->texts[i], text))
			return;
	if (warnings->count < COUNT_OF(warnings->texts))
		memcpy(warnings->texts[warnings->count++], text, strlen(text) + 1);
	else
		warnings->unlisted++;
}

void tasks_free(struct tasks *tasks)
{
	while (tasks->processes.count)
		remove_process(tasks, *vec_last(&tasks->processes));
	while (tasks->spaces.count)
		release_space(tasks, *vec_last(&tasks->spaces), false);
	vec_free(&tasks->processes);
	vec_free(&tasks->spaces);
	vec_free(&tasks->execs);
	table_free(&tasks->threads);
}
