#include "profile/waits/wakers.h"

/* Linux's own values, as on x86-64. */
enum {
	INTERRUPTED = -4,
	TRY_AGAIN = -11,
	TIMED_OUT = -110,
	FIRST_RESTART = -516,
	LAST_RESTART = -512
};
enum { SET_LOCK = 6, SET_LOCK_WAITING = 7, SET_OPEN_LOCK = 37, SET_OPEN_LOCK_WAITING = 38 };
enum { FLOCK_UNLOCK = 8, CLONE_LIKE_VFORK = 0x4000, LAST_STANDARD_FD = 2 };
/* What an eventfd takes. A program that only wants to wake a thread writes no more. */
enum { LONGEST_NUDGE = 8 };

void wakers_free(struct wakers *wakers)
{
	descriptors_free(&wakers->descriptors);
	wait_queues_free(&wakers->queues);
}

static struct awaited awaited_of(enum awaited_kind kind, uint64_t value)
{
	return (struct awaited){ .kind = value ? kind : AWAITS_NOTHING, .value = value };
}

static struct awaited futex_at(const struct caller_state *caller, uint64_t address)
{
	bool is_private = caller->call.arguments[1] & FUTEX_CALL_PRIVATE;
	return (struct awaited){ .kind = AWAITS_FUTEX,
				 .pid = is_private ? caller->thread->pid : 0,
				 .value = address };
}

static bool was_interrupted(const struct system_call *call)
{
	return call->result == INTERRUPTED ||
	       (call->result >= FIRST_RESTART && call->result <= LAST_RESTART);
}

static bool sets_file_lock(const struct system_call *call)
{
	uint32_t command = call->arguments[1];
	return command == SET_LOCK || command == SET_LOCK_WAITING || command == SET_OPEN_LOCK ||
	       command == SET_OPEN_LOCK_WAITING;
}

/* NULL if the recording has none with that id. */
static const struct thread *thread_with_id(const struct wakers *wakers, int32_t tid, uint64_t time)
{
	const struct thread *thread = system_thread(wakers->system, tid, time);
	return tid > 0 && thread->tid == tid ? thread : NULL;
}

/* The kernel clears a word that holds a thread's id when it ends, and wakes that futex. */
static bool joins_thread(const struct wakers *wakers, const struct caller_state *caller)
{
	const struct system_call *call = &caller->call;
	const struct thread *other =
		thread_with_id(wakers, (int32_t)call->arguments[2], call->start);

	return !(call->arguments[1] & FUTEX_CALL_PRIVATE) && other && other != caller->thread &&
	       other->pid == caller->thread->pid;
}

static enum hind_wait_reason begin_futex(struct wakers *wakers, struct caller_state *caller)
{
	const struct system_call *call = &caller->call;
	struct wait_queues *queues = &wakers->queues;
	struct awaited futex = futex_at(caller, call->address);
	uint32_t command = call->arguments[1] & FUTEX_CALL_COMMANDS;
	bool waits = command == FUTEX_CALL_WAIT || command == FUTEX_CALL_WAIT_BITSET;
	bool joins = waits && joins_thread(wakers, caller);
	bool gives_zero = call->has_result && !call->result;

	if (joins && gives_zero) {
		queues_await(queues, caller, awaited_of(AWAITS_THREAD_END, call->arguments[2]));
	} else if (waits || command == FUTEX_CALL_LOCK_PI || command == FUTEX_CALL_LOCK_PI2) {
		if (gives_zero)
			queues_await(queues, caller, futex);
	} else if (command == FUTEX_CALL_UNLOCK_PI && !call->result) {
		queues_wake_futex(queues, caller, futex, 1);
	} else if (futex_requeues(command) && call->result > 0) {
		uint32_t woken = min_u64(call->result, call->arguments[2]);
		queues_wake_futex(queues, caller, futex, woken);
		queues_requeue(queues, futex, futex_at(caller, call->detail), call->result - woken);
	} else if (call->result > 0) {
		queues_wake_futex(queues, caller, futex, call->result);
	} else if (!call->has_result &&
		   (command == FUTEX_CALL_WAKE || command == FUTEX_CALL_WAKE_BITSET)) {
		/* The thread that it woke may end the process before it returns. */
		queues_wake_futex(queues, caller, futex, call->arguments[2]);
	}
	return joins ? HIND_WAIT_JOIN : HIND_WAIT_FUTEX;
}

/* @ready has the READY_ bits with which the call has returned. */
static void await_descriptor(struct wakers *wakers, struct caller_state *caller,
			     struct known_fd descriptor, uint32_t ready)
{
	struct awaited awaited = awaited_of(AWAITS_CLOSE, descriptor.reads);

	if (!descriptor.reason && (ready & READY_TO_READ))
		awaited = awaited_of(AWAITS_UNKNOWN, 1);
	else if (ready & READY_TO_READ)
		awaited = awaited_of(AWAITS_DATA, descriptor.reads);
	else if (ready & READY_TO_WRITE)
		awaited = awaited_of(AWAITS_ROOM, descriptor.writes);
	caller->is_doubtful |= descriptor.is_doubtful;
	queues_await(&wakers->queues, caller, awaited);
}

static enum hind_wait_reason begin_transfer(struct wakers *wakers, struct caller_state *caller,
					    const struct known_syscall *role)
{
	const struct system_call *call = &caller->call;
	struct known_fd descriptor =
		descriptor_at(&wakers->descriptors, caller->thread->pid, call->arguments[0]);
	unsigned flags = OFFER_LASTS | (descriptor.is_doubtful ? OFFER_IS_GUESS : 0);
	bool reads = role->part == PART_READS;

	if (call->has_result && call->result >= 0)
		await_descriptor(wakers, caller, descriptor,
				 !reads		? READY_TO_WRITE
				 : call->result ? READY_TO_READ
						: READY_HUNG_UP);
	if (reads && call->result > 0)
		queues_offer(&wakers->queues, caller, awaited_of(AWAITS_ROOM, descriptor.reads),
			     flags, 0);
	else if (!reads && descriptor.reason && call->result >= 0)
		queues_offer(&wakers->queues, caller, awaited_of(AWAITS_DATA, descriptor.writes),
			     flags, 0);
	else if (!reads && call->arguments[0] > LAST_STANDARD_FD && call->result > 0 &&
		 call->result <= LONGEST_NUDGE)
		queues_offer(&wakers->queues, caller, awaited_of(AWAITS_UNKNOWN, 1),
			     OFFER_IS_GUESS | OFFER_OVERRIDES, 0);
	return descriptor.reason ? descriptor.reason : role->reason;
}

static void await_epoll(struct wakers *wakers, struct caller_state *caller)
{
	await_descriptor(
		wakers, caller,
		descriptor_in_epoll(&wakers->descriptors, caller->thread->pid, &caller->call),
		detail_second(caller->call.detail));
}

/* What ends an epoll_wait may have been added to the set while it was under way. */
static void revisit_epolls(struct wakers *wakers, const struct caller_state *adder)
{
	struct queue_link *first =
		queues_first_waiter(&wakers->queues, awaited_of(AWAITS_UNKNOWN, 1));

	for (struct queue_link *link = first; link;
	     link = link->next == first ? NULL : link->next) {
		struct caller_state *waiter = link->owner;
		if (syscall_role_of(wakers->roles, waiter->call.number)->part == PART_EPOLL_WAITS &&
		    waiter->thread->pid == adder->thread->pid &&
		    detail_first(waiter->call.detail) == detail_first(adder->call.detail)) {
			await_epoll(wakers, waiter);
			return;
		}
	}
}

/* Only the last close of a channel wakes its reader. To one that polls, that may look like data. */
static void offer_close(struct wakers *wakers, struct caller_state *caller,
			struct known_fd descriptor)
{
	if (!descriptor.writes)
		return;
	queues_offer(&wakers->queues, caller, awaited_of(AWAITS_CLOSE, descriptor.writes),
		     OFFER_OVERRIDES | (descriptor.is_doubtful ? OFFER_IS_GUESS : 0), 0);
	queues_offer(&wakers->queues, caller, awaited_of(AWAITS_DATA, descriptor.writes),
		     OFFER_IS_GUESS | OFFER_IS_WEAK, 0);
}

/* Which descriptors an exec closes is not known, so it is taken to close any. */
static void end_program(struct wakers *wakers, struct caller_state *caller, bool exits)
{
	const struct thread *thread = caller->thread;
	const descriptor_list *list = descriptors_of(&wakers->descriptors, thread->pid);
	struct wait_queues *queues = &wakers->queues;

	for (size_t fd = 0; list && fd < list->count; fd++) {
		if (exits)
			offer_close(wakers, caller, list->items[fd]);
		else if (fd > LAST_STANDARD_FD)
			queues_offer(queues, caller,
				     awaited_of(AWAITS_CLOSE, list->items[fd].writes),
				     OFFER_OVERRIDES, 0);
	}
	queues_offer(queues, caller, awaited_of(AWAITS_EXEC, thread->pid), exits ? 0 : OFFER_LASTS,
		     0);
	if (!exits)
		return;
	queues_offer(queues, caller, awaited_of(AWAITS_PROCESS_END, thread->pid), OFFER_LASTS, 0);
	const struct thread *leader = thread_with_id(wakers, thread->pid, caller->call.start);
	if (leader && leader->parent)
		queues_offer(queues, caller, awaited_of(AWAITS_SIGNAL, leader->parent->pid),
			     OFFER_IS_GUESS | OFFER_IS_WEAK, 0);
}

static enum hind_wait_reason begin_clone(struct wakers *wakers, struct caller_state *caller,
					 const struct known_syscall *role)
{
	const struct system_call *call = &caller->call;
	const struct thread *child = thread_with_id(wakers, call->result, call->end);
	uint64_t flags = !strcmp(role->name, "clone") ? call->arguments[0] : call->detail;
	if (!child || child->pid == caller->thread->pid)
		return role->reason;

	descriptors_fork(&wakers->descriptors, caller->thread->pid, child->pid);
	if (role->reason != HIND_WAIT_CHILD && !(flags & CLONE_LIKE_VFORK))
		return role->reason;
	queues_await(&wakers->queues, caller, awaited_of(AWAITS_EXEC, child->pid));
	return HIND_WAIT_CHILD;
}

static void send_signal(struct wakers *wakers, struct caller_state *caller,
			const struct known_syscall *role)
{
	const uint32_t *arguments = caller->call.arguments;
	/* tgkill has the process before the thread. */
	arguments += !strcmp(role->name, "tgkill");
	const struct thread *target =
		thread_with_id(wakers, (int32_t)arguments[0], caller->call.start);

	if (target && arguments[1])
		queues_offer(&wakers->queues, caller, awaited_of(AWAITS_SIGNAL, target->pid), 0,
			     role->part == PART_SIGNALS_THREAD ? target->tid : 0);
}

/* Which file it is, and whether fcntl locks or unlocks it, is not known. */
static void begin_file_lock(struct wakers *wakers, struct caller_state *caller, bool may_unlock)
{
	queues_await(&wakers->queues, caller, awaited_of(AWAITS_FILE_LOCK, 1));
	if (may_unlock)
		queues_offer(&wakers->queues, caller, awaited_of(AWAITS_FILE_LOCK, 1),
			     OFFER_IS_GUESS | OFFER_OVERRIDES, 0);
}

/* For a call that has not failed, and whose reason is that of its role. */
static void begin_other(struct wakers *wakers, struct caller_state *caller,
			const struct known_syscall *role)
{
	const struct system_call *call = &caller->call;
	const struct descriptors *descriptors = &wakers->descriptors;
	struct wait_queues *queues = &wakers->queues;
	int32_t pid = caller->thread->pid;

	switch (role->part) {
	case PART_POLLS:
		/* The first in the list need not have been the first to be ready. */
		caller->is_doubtful |= call->result > 1;
		if (call->detail)
			await_descriptor(
				wakers, caller,
				descriptor_at(descriptors, pid, detail_first(call->detail)),
				detail_second(call->detail));
		break;
	case PART_EPOLL_WAITS:
		if (call->detail)
			await_epoll(wakers, caller);
		break;
	case PART_ACCEPTS:
		if (call->has_result)
			queues_await(
				queues, caller,
				awaited_of(
					AWAITS_DATA,
					descriptor_at(descriptors, pid, call->arguments[0]).reads));
		break;
	case PART_REAPS:
		queues_await(queues, caller,
			     awaited_of(AWAITS_PROCESS_END,
					call->result ? (uint64_t)call->result : call->detail));
		break;
	case PART_AWAITS_SIGNAL:
		if (call->has_result)
			queues_await(queues, caller, awaited_of(AWAITS_SIGNAL, pid));
		break;
	case PART_SIGNALS_PROCESS:
	case PART_SIGNALS_THREAD:
		send_signal(wakers, caller, role);
		break;
	case PART_FLOCK:
		begin_file_lock(wakers, caller, call->arguments[1] & FLOCK_UNLOCK);
		break;
	case PART_FCNTL:
		if (sets_file_lock(call))
			begin_file_lock(wakers, caller, true);
		break;
	case PART_CLOSES:
	case PART_SHUTS_DOWN:
		offer_close(wakers, caller, descriptor_at(descriptors, pid, call->arguments[0]));
		break;
	case PART_ENDS_THREAD:
		queues_offer(queues, caller, awaited_of(AWAITS_THREAD_END, caller->thread->tid),
			     OFFER_LASTS, 0);
		break;
	case PART_EXECS:
	case PART_ENDS_PROCESS:
		end_program(wakers, caller, role->part == PART_ENDS_PROCESS);
		break;
	default:
		break;
	}
}

enum hind_wait_reason wakers_begin_call(struct wakers *wakers, struct caller_state *caller)
{
	const struct system_call *call = &caller->call;
	const struct known_syscall *role = syscall_role_of(wakers->roles, call->number);
	enum hind_wait_reason reason = role->reason;

	if (role->part == PART_FUTEX)
		reason = begin_futex(wakers, caller);
	else if (role->part == PART_READS || role->part == PART_WRITES)
		reason = begin_transfer(wakers, caller, role);
	else if (role->part == PART_CLONES)
		reason = begin_clone(wakers, caller, role);
	else if (role->part == PART_CONNECTS)
		queues_offer(&wakers->queues, caller,
			     awaited_of(AWAITS_DATA, channel_of_address(call->detail)), OFFER_LASTS,
			     0);
	else if (call->result >= 0)
		begin_other(wakers, caller, role);
	if (was_interrupted(call))
		queues_await(&wakers->queues, caller,
			     awaited_of(AWAITS_SIGNAL, caller->thread->pid));

	descriptors_begin_call(&wakers->descriptors, caller->thread->pid, role, call);
	if (role->part == PART_EPOLL_ADDS && call->detail)
		revisit_epolls(wakers, caller);
	return reason;
}

void wakers_end_call(struct wakers *wakers, struct caller_state *caller)
{
	queues_leave(&wakers->queues, caller);
	descriptors_end_call(&wakers->descriptors, caller->thread->pid,
			     syscall_role_of(wakers->roles, caller->call.number), &caller->call);
}

static bool has_timed_out(const struct known_syscall *role, const struct system_call *call)
{
	if (role->reason == HIND_WAIT_POLL || role->reason == HIND_WAIT_SLEEP)
		return call->has_result && !call->result;
	return call->result == TIMED_OUT || (call->result == TRY_AGAIN && role->part != PART_FUTEX);
}

void wakers_end_wait(struct wakers *wakers, struct caller_state *caller, struct wait *wait)
{
	const struct system_call *call = &caller->call;

	wait->waker = queues_unblock(&wakers->queues, caller, wait->real_start + wait_length(wait));
	if (!call->has_result)
		wait->flags |= HIND_WAIT_UNFINISHED;
	else if (has_timed_out(syscall_role_of(wakers->roles, call->number), call))
		wait->flags |= HIND_WAIT_TIMED_OUT;
}
