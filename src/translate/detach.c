#include "translate/detach.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "translate/inject.h"
#include "translate/rounds.h"

static const uint64_t patience_ns = 2ULL * NS_PER_SECOND;
/* An exec that has not failed by now has succeeded. */
static const uint64_t longest_failing_exec_ns = NS_PER_SECOND / 20;

void begin_detach(struct address_space *space)
{
	if (space->detach_deadline)
		return;
	space->detach_deadline = monotonic_ns() + patience_ns;
	uint32_t running = ORDER_RUN;
	atomic_compare_exchange_strong(&space->slot->order, &running, ORDER_PARK);
}

static bool makes_task(int64_t number)
{
	return number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
	       number == SYS_vfork;
}

/* Stopping all threads is dear, so the logs are asked first. One that runs is called in, since a
 * loop that logs nothing would never look at the order. */
static bool seems_ready(const struct translated_process *process)
{
	static const uint64_t no_limits[2];
	bool is_ready = true;
	vec_for_each(each, &process->threads) {
		const struct translated_thread *thread = *each;
		if (!thread->slot)
			continue;
		(void)!tracee_write(thread->trace.tid, thread->state + THREAD_NEXT_STAMP, no_limits,
				    sizeof(no_limits));
		is_ready &= (thread->flow.is_in_syscall ? !makes_task(thread->flow.syscall.number)
							: !thread->trace.encoder.enabled) &&
			    thread->slot->head == thread->position;
	}
	return is_ready;
}

static bool has_started(const struct address_space *space, const struct tracee *tracee)
{
	return tracee->registers.rip != space->base + runtime_header().start;
}

/* Gives @tracee the state that it will have natively. False if it is not at a place for that. */
static bool make_native(const struct address_space *space, struct tracee *tracee)
{
	struct user_regs_struct *registers = &tracee->registers;
	uint64_t instruction = space->base + runtime_header().syscall;
	struct runtime_thread state;
	if (!tracee_read(tracee->tid, registers->gs_base, &state, sizeof(state)) ||
	    state.signal_frame)
		return false;

	if (state.is_parked) {
		for (size_t i = 0; i < REGISTER_COUNT; i++)
			*register_in(registers, i) = state.registers[i];
		registers->rip = state.ip;
		registers->orig_rax = -1;
		tracee->signal_mask = state.signal_mask;
	} else if (registers->rip == instruction ||
		   registers->rip == instruction + SYSCALL_LENGTH) {
		/* The kernel restarts a call by stepping back, now onto the
		 * program's instruction. */
		registers->rip += state.ip - (instruction + SYSCALL_LENGTH);
		registers->rcx = state.ip;
		registers->r11 = state.flags;
	} else if (tracee->is_in_group_stop && !has_started(space, tracee)) {
		/* Its other registers are still those that the injection found. */
		registers->rip = state.ip + (state.restart_result ? SYSCALL_LENGTH : 0);
		registers->orig_rax = state.restart_result ? state.registers[RAX] : UINT64_MAX;
		tracee->signal_mask = state.signal_mask;
	} else {
		return false;
	}
	registers->eflags = state.flags;
	registers->gs_base = 0;
	return true;
}

static bool restore_handlers(const struct address_space *space, const struct tracee *tracee)
{
	uint64_t instruction = space->base + runtime_header().syscall;
	uint64_t address = space->base + PROCESS_OFFSET + offsetof(struct runtime_process, actions);
	struct signal_actions actions;
	bool is_done = tracee_read(tracee->tid, address, &actions, sizeof(actions));
	for (int signal = 1; is_done && signal <= LAST_SIGNAL; signal++) {
		uint64_t action = address + offsetof(struct signal_actions, of) +
				  signal * sizeof(*actions.of);
		uint64_t call[5] = { SYS_rt_sigaction, signal, action, 0,
				     sizeof(actions.of->mask) };
		is_done = !(actions.wrapped & signal_bit(signal)) ||
			  tracee_syscall(tracee, instruction, call);
	}
	return is_done;
}

static bool has_any_started(const struct address_space *space, const tracee_list *threads)
{
	vec_for_each(thread, threads)
		if (has_started(space, thread))
			return true;
	return false;
}

/* The first thread to start does that. */
static bool close_channel(const struct address_space *space, const struct tracee *tracee)
{
	struct runtime_start start;
	return tracee_read(tracee->tid, space->base + PROCESS_OFFSET, &start, sizeof(start)) &&
	       tracee_syscall(tracee, space->base + runtime_header().syscall,
			      (uint64_t[5]){ SYS_close, start.channel_fd });
}

/* Only a thread that has been killed can make a step fail, and then the rest die too. */
static void remove_runtime(const struct address_space *space, const tracee_list *stopped,
			   const tracee_list *native)
{
	uint64_t instruction = space->base + runtime_header().syscall;
	uint64_t unmap[5] = { SYS_munmap, space->base - SIZE_BELOW_BASE,
			      SIZE_BELOW_BASE + SIZE_ABOVE_BASE };
	bool is_alive = has_any_started(space, stopped) ? restore_handlers(space, stopped->items)
							: close_channel(space, stopped->items);
	for (size_t i = stopped->count; is_alive && i--;) {
		const struct tracee *thread = &stopped->items[i];
		uint64_t stack =
			thread->registers.gs_base + offsetof(struct runtime_thread, signal_stack);
		uint64_t set_stack[5] = { SYS_sigaltstack, stack };
		is_alive = (!has_started(space, thread) ||
			    tracee_syscall(thread, instruction, set_stack)) &&
			   (i || tracee_syscall(thread, instruction, unmap)) &&
			   tracee_store(&native->items[i]) && tracee_interrupt_again(thread->tid);
	}
}

/* A thread that has only just been made still has the %gs of its creator. */
static bool have_own_states(const tracee_list *threads)
{
	struct table states = { 0 };
	bool are_distinct = true;
	for (size_t i = 0; are_distinct && i < threads->count; i++)
		are_distinct =
			table_intern(&states, threads->items[i].registers.gs_base, 0) == i + 1;
	table_free(&states);
	return are_distinct;
}

static void warn_of_idleness(struct tasks *tasks, int32_t pid)
{
	char name[NAME_SIZE];
	name_program(pid, name);
	add_warning(tasks,
		    "nothing was recorded of process %d (%s): it stayed stopped; let it go on "
		    "during the recording, with kill -CONT",
		    pid, name);
}

static int try_detach(struct tasks *tasks, struct translated_process *process,
		      struct hind_error *err)
{
	const struct address_space *space = process->space;
	tracee_list stopped = { 0 }, native = { 0 };
	if (!tracees_stop(process->pid, &stopped)) {
		process->space->detach_deadline = 1;
		return 0;
	}
	/* In /proc it seems to run just after an attempt, on its way back to that stop. */
	process->space->was_stopped |= stopped.items[0].is_in_group_stop;
	bool is_ready = have_own_states(&stopped);
	vec_for_each(thread, &stopped)
		is_ready = is_ready && vec_push(&native, *thread) &&
			   make_native(space, vec_last(&native));
	if (!is_ready) {
		vec_free(&native);
		tracees_release(&stopped);
		return 0;
	}
	if (space->was_attached && !has_any_started(space, &stopped))
		warn_of_idleness(tasks, process->pid);
	remove_runtime(space, &stopped, &native);
	vec_free(&stopped);
	tracees_release(&native);

	int status = read_last_logs(tasks, process, LOGS_STOPPED, err);
	process->space->has_left = true;
	leave_space(tasks, process, true);
	return status;
}

static bool is_making_exec(const struct tasks *tasks, const struct translated_process *process)
{
	vec_for_each(exec, &tasks->execs)
		if (exec->process == process)
			return true;
	return process->exec_since;
}

/* What its threads have not published by now is left out. */
static int give_up(struct tasks *tasks, struct address_space *space, struct hind_error *err)
{
	int status = 0;
	space->has_left = true;
	for (size_t i = space->processes.count; i--;) {
		struct translated_process *process = space->processes.items[i];
		status = status ? status : read_last_logs(tasks, process, LOGS_STOPPED, err);
		leave_space(tasks, process, false);
	}
	return status;
}

static bool is_another_program(const struct translated_process *process, uint64_t now)
{
	return process->exec_since && now > process->exec_since + longest_failing_exec_ns;
}

/* Its leader may have ended before the other threads. */
static bool has_memory(const struct translated_process *process)
{
	vec_for_each(thread, &process->threads)
		if (!is_ending((*thread)->trace.tid))
			return true;
	return false;
}

static void warn_of_giving_up(struct tasks *tasks, const struct translated_process *process)
{
	char name[NAME_SIZE];
	if (process->has_died || !has_memory(process))
		return;
	name_program(process->pid, name);
	bool is_stopped = process->space->was_stopped || is_stopped_by_signal(process->pid);
	add_warning(tasks,
		    "could not detach from process %d (%s): %s. Each of its threads goes native by "
		    "itself when it next runs, but the translator's memory stays mapped",
		    process->pid, name,
		    is_stopped ? "it is stopped"
		    : status_number(process->pid, "TracerPid", NULL)
			    ? "a debugger holds it"
			    : "its threads did not all stop in time");
}

static int go_on_detaching(struct tasks *tasks, struct address_space *space, struct hind_error *err)
{
	uint64_t now = monotonic_ns();
	for (size_t i = space->processes.count; --i;) {
		struct translated_process *child = space->processes.items[i];
		if (is_another_program(child, now)) {
			TRY(read_last_logs(tasks, child, LOGS_STOPPED, err));
			leave_space(tasks, child, false);
		}
	}
	struct translated_process *process = space->processes.items[0];
	if (space->has_left || (space->processes.count == 1 && is_another_program(process, now)))
		return give_up(tasks, space, err);
	if (now > space->detach_deadline) {
		warn_of_giving_up(tasks, process);
		return give_up(tasks, space, err);
	}
	if (seems_ready(process) && space->processes.count == 1 &&
	    !is_making_exec(tasks, process) && !process->has_died)
		return try_detach(tasks, process, err);
	return 0;
}

int serve_detaches(struct tasks *tasks, struct hind_error *err, bool *any_left)
{
	*any_left = false;
	for (size_t i = tasks->spaces.count; i--;) {
		struct address_space *space = tasks->spaces.items[i];
		*any_left |= space->detach_deadline != 0;
		if (space->detach_deadline && space->processes.count)
			TRY(go_on_detaching(tasks, space, err));
	}
	return 0;
}
