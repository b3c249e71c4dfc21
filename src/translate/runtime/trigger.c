#include "translate/runtime/trigger.h"

#include "translate/runtime/cache.h"
#include "translate/runtime/log.h"

/* In a watched address: a resolver returns there. */
#define AFTER_RESOLVER (1ULL << 63)

static void add_trigger(struct runtime_process *process, struct trigger_range trigger)
{
	if (process->trigger_count < MOST_TRIGGERS && !trigger_at(process, trigger.start))
		process->triggers[process->trigger_count++] = trigger;
}

void add_triggers(struct runtime_process *process, const struct mapping_answer *answer)
{
	for (uint32_t i = process->trigger_count; answer->had_other_code && i--;)
		if (answer->kind == MAPPING_FILE &&
		    process->triggers[i].start - answer->start < answer->end - answer->start)
			process->triggers[i] = process->triggers[--process->trigger_count];
	for (uint32_t i = 0; i < min_u64(answer->trigger_count, MOST_TRIGGERS); i++)
		add_trigger(process, answer->triggers[i]);
}

/* The entry that holds @address, or the empty one where it belongs. */
static uint64_t *watched_entry(struct runtime_process *process, uint64_t address)
{
	for (uint64_t at = address * 0x9e3779b97f4a7c15 >> 40;; at++) {
		uint64_t *entry = &process->watched_returns[at % WATCHED_RETURNS];
		if (!*entry || *entry == address)
			return entry;
	}
}

static bool is_watched(struct runtime_process *process, uint64_t address)
{
	return process->watched_count && *watched_entry(process, address);
}

static void watch(struct runtime_process *process, uint64_t address)
{
	if (!address || is_watched(process, address))
		return;
	/* Calls that are open now are lost then, but each later one is seen. */
	if (process->watched_count == WATCHED_RETURNS / 4 * 3) {
		memset(process->watched_returns, 0, sizeof(process->watched_returns));
		process->watched_count = 0;
	}
	*watched_entry(process, address) = address;
	process->watched_count++;
	cache_forget_target(process, address);
}

static void log_call(struct runtime_thread *thread, enum log_event_type type,
		     uint64_t return_address, uint64_t stack)
{
	uint64_t data[] = { return_address, stack, thread->registers[R14] };
	log_event(thread, type, 0, data, COUNT_OF(data));
	/* Another thread may go on with this call, and its return must not be seen first. */
	publish_log(thread);
}

static void enter_trigger(struct runtime_thread *thread, const struct trigger_range *trigger)
{
	struct runtime_process *process = thread->process;
	uint64_t stack = thread->registers[RSP];
	uint64_t return_address = *(const uint64_t *)pointer_to(stack);
	if (trigger->is_resolver) {
		watch(process, return_address | AFTER_RESOLVER);
		thread->resolver_stack = stack + sizeof(uint64_t);
		return;
	}
	log_call(thread, EVENT_TRIGGER_CALL, return_address, stack + sizeof(uint64_t));
	if (process->channel->times_trigger) {
		watch(process, return_address);
	} else {
		process->trigger_count = 0;
		thread->stamps_at_once = true;
	}
}

/* Its size is not known, so a jump back to its very start would count as a call. */
static void take_chosen_routine(struct runtime_thread *thread)
{
	uint64_t routine = thread->registers[RAX];
	thread->resolver_stack = 0;
	if (trigger_at(thread->process, routine))
		return;
	add_trigger(thread->process, (struct trigger_range){ .start = routine, .end = routine });
	cache_drop_range(thread, routine, routine + 1);
}

bool pass_trigger(struct runtime_thread *thread, bool is_indirect)
{
	struct runtime_process *process = thread->process;
	const struct trigger_range *trigger = trigger_at(process, thread->ip);
	bool is_return = is_indirect && is_watched(process, thread->ip);
	bool is_resolved = is_indirect && is_watched(process, thread->ip | AFTER_RESOLVER);

	if (is_return)
		log_call(thread, EVENT_TRIGGER_RETURN, thread->ip, thread->registers[RSP]);
	if (trigger)
		enter_trigger(thread, trigger);
	if (is_resolved && thread->resolver_stack == thread->registers[RSP])
		take_chosen_routine(thread);
	return trigger || is_return || is_resolved;
}
