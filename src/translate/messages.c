#include "translate/messages.h"

#include "base/clock.h"
#include "image/files.h"
#include "translate/code_map.h"
#include "translate/detach.h"
#include "translate/execs.h"
#include "translate/observers.h"
#include "translate/runtime/state.h"
#include "translate/tracee.h"

/* Each completes "NAME ran on untraced: ". */
static const char *const reasons[LEAVE_REASON_COUNT] = {
	[LEAVE_GS] = "it uses the %gs register, which translation needs",
	[LEAVE_FAR_BRANCH] = "it makes a far branch, as to 32-bit code",
	[LEAVE_32_BIT_SYSCALL] = "it makes a 32-bit system call",
	[LEAVE_SINGLE_STEP] = "it single-steps itself, or turns on alignment checks",
	[LEAVE_TRANSACTION] = "it starts a hardware transaction (TSX)",
	[LEAVE_UNKNOWN_INSTRUCTION] = "it has an instruction that the translator does not know",
	[LEAVE_UNREADABLE_CODE] = "it runs code that cannot be read",
	[LEAVE_VSYSCALL] = "it calls the legacy vsyscall page",
	[LEAVE_SYSCALL_FILTER] = "it filters its system calls (seccomp), which could forbid ours",
	[LEAVE_DEBUGGED] = "it asks to be traced by a debugger",
	[LEAVE_BREAKPOINT] = "a debugger or a uprobe has put a breakpoint in it",
	[LEAVE_RSEQ] = "it runs restartable sequences (rseq), which would not be atomic",
	[LEAVE_NO_TSC] = "it forbids reading the time-stamp counter",
	[LEAVE_SHADOW_STACK] = "it turns on a shadow stack",
	[LEAVE_NO_WRITABLE_CODE] =
		"it forbids writable code (PR_SET_MDWE), which translation needs",
	[LEAVE_NO_MEMORY] = "it cannot map more memory for translation (see ulimit -v)",
	[LEAVE_TOO_MANY_THREADS] = "there is no room for the log of another thread (see ulimit -f)",
	[LEAVE_ADDRESS_CLASH] = "it maps or unmaps the addresses that translation uses",
	[LEAVE_HIDDEN_MAPPINGS] = "it hides its mappings from the recorder (PR_SET_DUMPABLE)",
	[LEAVE_OVERWRITTEN] = "it has overwritten the translator's memory",
};

/* Threads */

/* Looks in @folder of /proc for a task that is not followed yet, has the id @own_id in its own
 * namespace, and has the runtime's state for that id at @state. Gives 0 if there is none. */
static int32_t find_outer_id(const struct tasks *tasks, struct path folder,
			     const struct new_thread *thread, uint32_t slot)
{
	AUTO_ID_LIST id_list ids = { 0 };
	if (id_list_read_folder(&ids, folder.text, NULL))
		return 0;
	for (size_t i = ids.count; i--;) {
		struct runtime_thread state;
		int32_t id = ids.items[i];
		if (!table_pointer(&tasks->threads, id, 0) &&
		    status_number(id, "NSpid", NULL) == thread->tid &&
		    tracee_read(id, thread->state, &state, sizeof(state)) &&
		    state.tid == thread->tid && state.slot_number == slot)
			return id;
	}
	return 0;
}

static struct translated_process *process_with_own_id(const struct address_space *space,
						      int32_t own_pid)
{
	vec_for_each(process, &space->processes)
		if (!(*process)->own_pid || (*process)->own_pid == own_pid)
			return *process;
	return NULL;
}

static struct translated_thread *thread_in_slot(const struct address_space *space, uint32_t slot)
{
	return slot < space->channel->slots.count ? space->channel->slots.items[slot].thread : NULL;
}

/* A fork is dated so that the child inherits all the code that has been replaced so far, and none
 * that will be. */
static uint64_t date_fork(struct address_space *space, uint64_t tsc)
{
	space->latest_time = max_u64(tsc, space->latest_time + MARGIN);
	return space->latest_time;
}

static struct translated_process *start_process(struct tasks *tasks, struct address_space *space,
						int32_t pid, const struct process_message *message)
{
	const struct translated_thread *creator = thread_in_slot(space, message->thread.creator);
	int32_t parent_pid = space->creator.pid, parent_tid = space->creator.tid;
	uint64_t tsc = space->program_time - MARGIN;
	if (space->processes.count) {
		parent_pid = creator ? creator->trace.pid : space->processes.items[0]->pid;
		parent_tid = creator ? creator->trace.tid : parent_pid;
		tsc = date_fork(space, message->time);
	}
	trace_file_fork(&tasks->trace, pid, pid, parent_pid, parent_tid, tsc);
	struct translated_process *process = add_process(tasks, pid, parent_pid, tsc + MARGIN / 2);
	return process && enter_space(process, space) ? process : NULL;
}

static void record_thread(struct tasks *tasks, const struct translated_process *process,
			  int32_t tid, const struct process_message *message, uint64_t tsc)
{
	const struct translated_thread *creator =
		thread_in_slot(process->space, message->thread.creator);
	bool is_known = creator && creator->process == process;
	trace_file_fork(&tasks->trace, process->pid, tid, process->pid,
			is_known ? creator->trace.tid : process->pid, tsc);
	if (!message->thread.creator)
		record_name(tasks, process->pid, tid, false, tsc + MARGIN / 2);
}

static int start_thread(struct tasks *tasks, struct address_space *space,
			const struct process_message *message, struct hind_error *err)
{
	const struct new_thread *told = &message->thread;
	struct translated_process *process = process_with_own_id(space, told->pid);
	/* The first process of a new namespace can have the number that its parent has in
	 * its own. */
	if (process && told->creator && told->pid == told->tid)
		process = NULL;
	int32_t tid = told->tid;
	if (told->has_foreign_ids)
		tid = find_outer_id(
			tasks, process ? path_of("/proc/%d/task", process->pid) : path_of("/proc"),
			told, message->sender);
	if (!tid) {
		/* It has been killed, or hides. Nobody would read its log. */
		space->slot->order = ORDER_LEAVE;
		return 0;
	}

	uint64_t tsc = max_u64(message->time, space->program_time + MARGIN);
	if (!process)
		process = start_process(tasks, space, tid, message);
	else if (tid != process->pid)
		record_thread(tasks, process, tid, message, tsc);
	struct translated_thread *thread =
		process ? start_log(tasks, process, tid, message->sender,
				    max_u64(tsc, process->start_time) + MARGIN)
			: NULL;
	if (!thread)
		return fail_memory(err);
	/* A forked process has its parent's calls open, and one that was attached its own. */
	shadow_stack_restart(&thread->flow.stack,
			     told->creator ? tid != process->pid : !space->was_attached,
			     tasks->trace.snapshot_size);
	process->own_pid = told->pid;
	thread->own_tid = told->tid;
	thread->state = told->state;
	return 0;
}

/* Forks */

static int expect_fork(struct tasks *tasks, struct address_space *space,
		       const struct translated_thread *parent,
		       const struct process_message *message, struct hind_error *err)
{
	uint64_t tsc = date_fork(space, message->time);
	struct address_space *copy =
		add_space(tasks, space->channel, message->slot, space->base, tsc + MARGIN);
	if (!copy || !code_space_copy(&space->code, &copy->code))
		return fail_memory(err);
	copy->first_version = latest_version(space);
	copy->was_attached = space->was_attached;
	copy->moves_stacks = space->moves_stacks;
	copy->creator.pid = parent->trace.pid;
	copy->creator.tid = parent->trace.tid;
	copy->creator.since = monotonic_ns();
	trace_file_expect_fork(&tasks->trace, parent->trace.pid, tsc);
	return 0;
}

static void cancel_fork(struct tasks *tasks, const struct address_space *parent, uint32_t slot)
{
	vec_for_each(space, &tasks->spaces)
		if ((*space)->channel == parent->channel && (*space)->slot_number == slot)
			(*space)->is_unwanted = true;
}

/* The rest */

static void note_leaving(struct tasks *tasks, struct address_space *space,
			 const struct translated_thread *thread,
			 const struct process_message *message)
{
	const struct translated_process *process =
		thread ? thread->process : space->processes.items[0];
	uint32_t reason = message->leaving.reason;
	char name[NAME_SIZE];
	if (reason == LEAVE_DEBUGGED)
		name_debugged(process, process->parent_pid, name);
	else
		name_program(thread ? thread->trace.tid : process->pid, name);
	if (reason < LEAVE_REASON_COUNT && reasons[reason] && !space->detach_deadline)
		software_result_add_untraced(&tasks->result->software, name, reasons[reason],
					     thread ? UNTRACED_FROM_SOME_POINT : UNTRACED_WHOLLY);
	if (message->leaving.wants_detach)
		begin_detach(space);
	else
		space->has_left |= process == space->processes.items[0];
}

static int unmap_code(struct tasks *tasks, struct address_space *space,
		      const struct process_message *message, struct hind_error *err)
{
	return code_unmap(&tasks->code, &space->code, space->processes.items[0]->pid,
			  message->unmapped.start, message->unmapped.size,
			  max_u64(message->time, space->latest_time), err);
}

static int follow_message(struct tasks *tasks, struct address_space *space,
			  struct process_message *message, struct hind_error *err)
{
	struct translated_thread *sender = thread_in_slot(space, message->sender);
	if (message->type == TELL_THREAD)
		return start_thread(tasks, space, message, err);
	if (!space->processes.count)
		return 0;
	switch (message->type) {
	case TELL_FORK:
		return sender ? expect_fork(tasks, space, sender, message, err) : 0;
	case TELL_FORK_FAILED:
		cancel_fork(tasks, space, message->slot);
		return 0;
	case TELL_CODE:
	case TELL_PAGE:
		return add_generated_code(tasks, space, message, err);
	case TELL_VERSION:
		return start_version(space, message->time) ? 0 : fail_memory(err);
	case TELL_UNMAP:
		return unmap_code(tasks, space, message, err);
	case TELL_LEAVING:
		note_leaving(tasks, space, sender, message);
		return 0;
	case ASK_MAPPING:
		return answer_mapping(tasks, space, sender ? sender->trace.tid : 0, message, err);
	case ASK_OBSERVER:
		space->slot->observer_must_wait =
			sender && make_way_for_observer(tasks, sender, message);
		return 0;
	case ASK_EXEC:
		message->exec.path[sizeof(message->exec.path) - 1] = '\0';
		return sender ? begin_exec(tasks, sender->process, sender->trace.tid,
					   message->exec.folder, message->exec.path, err)
			      : 0;
	default:
		if (sender)
			cancel_exec(tasks, sender->process, sender->trace.tid);
		return 0;
	}
}

static void copy_from_ring(const struct process_slot *slot, uint32_t position, void *out,
			   size_t size)
{
	size_t at = position % MESSAGE_RING_SIZE, first = min_u64(size, MESSAGE_RING_SIZE - at);
	memcpy(out, slot->messages + at, first);
	memcpy((uint8_t *)out + first, slot->messages, size - first);
}

int read_messages(struct tasks *tasks, struct address_space *space, struct hind_error *err,
		  bool *any)
{
	enum { HEADER_SIZE = offsetof(struct process_message, thread) };
	struct process_slot *slot = space->slot;
	uint32_t head = slot->head, tail = slot->tail;
	if (head == tail)
		return 0;
	*any = true;
	for (struct process_message message; tail != head; tail += message.size) {
		copy_from_ring(slot, tail, &message, HEADER_SIZE);
		if (message.type > ASK_EXEC_FAILED || message.size < HEADER_SIZE ||
		    message.size > min_u64(head - tail, sizeof(message)))
			return fail(err, HIND_ERR_FORMAT,
				    "the program has overwritten the recorder's memory");
		copy_from_ring(slot, tail, &message, message.size);
		TRY(follow_message(tasks, space, &message, err));
	}
	slot->tail = tail;
	if (slot->process_waits && atomic_exchange(&slot->process_waits, 0))
		wake_futex(&slot->tail);
	return 0;
}
