/* A thread's visit to the runtime, from handle_exit() to resume(). */
#include "translate/runtime/alignment.h"
#include "translate/runtime/bad_target.h"
#include "translate/runtime/fragment.h"
#include "translate/runtime/gates.h"
#include "translate/runtime/generated.h"
#include "translate/runtime/leave.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/regions.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/syscalls.h"
#include "translate/runtime/trigger.h"

static void step_out_of_cache(struct runtime_thread *thread)
{
	atomic_store_explicit(&thread->is_in_cache, false, memory_order_release);
}

/* Finds or makes the fragment for the thread's `ip`, and has the branch that came here by @exit,
 * or by an indirect one if that is NULL, go there by itself the next time. */
static void find_code(struct runtime_thread *thread, const struct cache_exit *exit,
		      uint32_t generation)
{
	struct runtime_process *process = thread->process;
	if (!cache_make_room(thread)) {
		thread->reason = LEAVE_NO_MEMORY;
		return;
	}
	bool is_changed = exit && exit->kind == EXIT_CHANGED_CODE;
	if (is_changed)
		drop_changed_code(thread, thread->ip);

	/* The trigger's address is known only once its region is. */
	struct fragment *fragment = cache_find(process, thread->ip);
	if (!fragment && !find_region(thread, thread->ip))
		return;
	bool is_branch = !exit || exit->kind == EXIT_BRANCH;
	bool links = !is_changed && !(is_branch && pass_trigger(thread, !exit));
	bool must_check = exit && !is_changed && exit->detail;
	if (fragment && (!fragment->is_live || (must_check && !fragment->checks_first)))
		fragment = NULL;

	if (!fragment)
		fragment = translate_fragment(thread, links && !exit, must_check);
	else if (links && !exit)
		make_fragment_a_target(process, fragment);
	if (!fragment)
		return;
	if (links && exit && generation == process->generation)
		cache_link(process, exit->site, fragment);
	thread->destination = address_of(fragment_entry(process, fragment));
	thread->changes = process->changes;
}

static void follow_branch(struct runtime_thread *thread, const struct cache_exit *exit,
			  uint32_t generation)
{
	pause_tracing(thread);
	lock_process(thread);
	if (!thread->process->has_left)
		find_code(thread, exit, generation);
	unlock_process(thread);
}

static void follow_indirect_branch(struct runtime_thread *thread)
{
	step_out_of_cache(thread);
	cancel_start_of_tracing(thread);
	if (!refuse_target(thread) && thread->exit == MISSING_TARGET)
		follow_branch(thread, NULL, 0);
}

static void follow_exit(struct runtime_thread *thread)
{
	/* The cache may be emptied as soon as the thread is out of it. */
	struct runtime_process *process = thread->process;
	struct cache_exit exit = *exit_at(process, thread->exit);
	uint32_t generation = process->generation;
	step_out_of_cache(thread);

	thread->ip = exit.ip;
	switch (exit.kind) {
	case EXIT_LAP:
		pause_tracing(thread);
		/* fall through */
	case EXIT_CHECK:
		thread->destination = address_of(cache_code(process, exit.site));
		break;
	case EXIT_POP_FLAGS:
		if (can_pop_flags(thread))
			thread->destination = address_of(cache_code(process, exit.site));
		else
			thread->reason = LEAVE_SINGLE_STEP;
		break;
	case EXIT_SYSCALL:
		handle_syscall(thread, exit.detail);
		break;
	case EXIT_LEAVE:
		thread->reason = exit.detail;
		break;
	default:
		follow_branch(thread, &exit, generation);
	}
}

void handle_exit(struct runtime_thread *thread)
{
	thread->destination = 0;
	if (thread->exit >= STAMP_AT_TARGET)
		follow_indirect_branch(thread);
	else
		follow_exit(thread);
	resume(thread);
}

/* Does one thing that stands between the thread and the cache. False if there is none. */
static bool clear_the_way(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	if (thread->signal_frame) {
		deliver_signal(thread);
	} else if (!process->has_left && is_to_park(thread)) {
		park(thread);
	} else if (process->has_left || thread->reason || recorder_is_gone(process)) {
		leave(thread);
	} else if (thread->fault.code) {
		raise_fault();
	} else if (make_log_room(thread)) {
		/* Either this sees the flag, or the thread that set it sees this one. */
		thread->is_in_cache = true;
		if (!process->keeps_threads_out)
			return false;
		step_out_of_cache(thread);
		pause_tracing(thread);
		lock_process(thread);
		unlock_process(thread);
	}
	return true;
}

/* Either way the log then says where the thread is, and when. */
static void set_log_limits(struct runtime_thread *thread)
{
	if (thread->is_traced)
		log_stamp(thread);
	else
		start_tracing(thread);
	uint64_t next_stamp =
		address_of(thread->log) + (thread->stamps_at_once ? -1 : LOG_STAMP_PERIOD);
	thread->table_bias =
		address_of(target_bucket(thread->process, 0)) / 8 + TARGET_BUCKETS - next_stamp;
	atomic_store_explicit(&thread->log_limit, thread->room_end, memory_order_relaxed);
	atomic_store_explicit(&thread->next_stamp, next_stamp, memory_order_relaxed);
	thread->stamps_at_once = false;
}

void resume(struct runtime_thread *thread)
{
	step_out_of_cache(thread);
	while (clear_the_way(thread))
		continue;

	uint64_t changes = thread->process->changes;
	if (changes != thread->changes)
		thread->destination = 0;
	thread->changes = changes;
	if (code_version(changes) != thread->version) {
		pause_tracing(thread);
		thread->version = code_version(changes);
	}
	set_log_limits(thread);

	/* With no fragment at hand, it goes on as an indirect branch would, which needs no lock. */
	thread->target = thread->destination ? thread->registers[RAX] : thread->ip;
	if (!thread->destination)
		thread->destination = *target_bucket(thread->process, thread->ip);
	enter_cache();
}
