#include "profile/waits/queues.h"

enum {
	/* Of two threads that act within this time, either may have been first in the kernel. */
	TOO_CLOSE_NS = 10 * 1000,
	/* A call that is tied to a wait by nothing but time has to be this near to its end. */
	NEAR_NS = 200 * 1000,
	/* A process can take this long to close its descriptors, once it has begun to exit. */
	EXIT_NS = 5 * 1000 * 1000,
};

#define for_each_link(link, first)                                          \
	for (struct queue_link *first_ = (first), *(link) = first_; (link); \
	     (link) = (link)->next == first_ ? NULL : (link)->next)

static uint64_t subkey_of(struct awaited awaited)
{
	return (uint64_t)awaited.kind << 32 | (uint32_t)awaited.pid;
}

static struct queue_link *first_in(const struct table *rings, struct awaited awaited)
{
	return table_pointer(rings, awaited.value, subkey_of(awaited));
}

struct queue_link *queues_first_waiter(const struct wait_queues *queues, struct awaited awaited)
{
	return first_in(&queues->waiters, awaited);
}

static void leave_ring(struct table *rings, struct queue_link *link)
{
	if (!link->owner)
		return;
	uint64_t key = link->awaited.value, subkey = subkey_of(link->awaited);
	if (link->next == link)
		table_remove(rings, key, subkey);
	else if (table_pointer(rings, key, subkey) == link)
		table_probe(rings, key, subkey)->pointer = link->next;
	link->previous->next = link->next;
	link->next->previous = link->previous;
	*link = (struct queue_link){ 0 };
}

/* At its end. False when out of memory. */
static bool join_ring(struct table *rings, struct queue_link *link, struct caller_state *owner,
		      struct awaited awaited)
{
	leave_ring(rings, link);
	if (awaited.kind == AWAITS_NOTHING)
		return true;
	struct table_entry *entry = table_insert(rings, awaited.value, subkey_of(awaited));
	if (!entry)
		return false;

	struct queue_link *first = entry->pointer;
	*link = (struct queue_link){ .owner = owner,
				     .next = first ? first : link,
				     .previous = first ? first->previous : link,
				     .awaited = awaited };
	link->previous->next = link->next->previous = link;
	entry->pointer = link->next;
	return true;
}

void queues_leave(struct wait_queues *queues, struct caller_state *caller)
{
	leave_ring(&queues->waiters, &caller->awaits);
	leave_ring(&queues->offers, &caller->offers);
}

void wait_queues_free(struct wait_queues *queues)
{
	table_free(&queues->waiters);
	table_free(&queues->offers);
}

static void assign(struct caller_state *waiter, const struct caller_state *waker, bool is_guess,
		   bool is_weak)
{
	waiter->waker = (struct wake_up){ .thread = waker->thread,
					  .time = waker->call.start,
					  .real_time = waker->call.real_start,
					  .stack = waker->stack,
					  .evidence = is_guess || waiter->is_doubtful
							      ? HIND_WAKER_GUESSED
							      : HIND_WAKER_INFERRED };
	waiter->waker_end = system_call_real_end(&waker->call);
	waiter->waker_is_weak = is_weak;
}

void queues_await(struct wait_queues *queues, struct caller_state *waiter, struct awaited awaited)
{
	queues->failed |= !join_ring(&queues->waiters, &waiter->awaits, waiter, awaited);
	waiter->waker = (struct wake_up){ 0 };
	if (awaited.kind != AWAITS_FUTEX)
		return;

	/* It may yet overtake a call that is on its way to wake somebody. */
	for_each_link(link, first_in(&queues->offers, awaited)) {
		if (link->owner->wakes_left) {
			link->owner->wakes_left--;
			assign(waiter, link->owner, true, true);
			break;
		}
	}
}

/* Everything but futexes. */

static void offer_to(struct caller_state *waiter, const struct caller_state *waker, unsigned flags)
{
	uint64_t now = waker->call.real_start;
	bool is_guess = flags & OFFER_IS_GUESS, is_weak = flags & OFFER_IS_WEAK;
	bool has_waker = waiter->waker.thread && waiter->waker_end >= waiter->blocked_at;
	bool has_rival = has_waker && waiter->waker.thread != waker->thread;
	bool has_exited = waiter->waker_end == END_OF_TIME;
	bool races = has_rival &&
		     (has_exited ? waiter->waker.real_time + EXIT_NS : waiter->waker_end) > now;

	if (!has_waker || waiter->waker_is_weak)
		assign(waiter, waker, is_guess || has_rival, is_weak);
	else if (flags & OFFER_OVERRIDES)
		assign(waiter, waker, is_guess || races, is_weak);
	else if (races && !is_weak)
		waiter->waker.evidence = HIND_WAKER_GUESSED;
}

/* The kernel may wake only one of those who await the same data or room. */
static bool has_rival_waiters(const struct queue_link *link)
{
	return link->next != link &&
	       (link->awaited.kind == AWAITS_DATA || link->awaited.kind == AWAITS_ROOM);
}

void queues_offer(struct wait_queues *queues, struct caller_state *waker, struct awaited awaited,
		  unsigned flags, int32_t tid)
{
	if (flags & OFFER_LASTS)
		queues->failed |= !join_ring(&queues->offers, &waker->offers, waker, awaited);
	for_each_link(link, first_in(&queues->waiters, awaited)) {
		if (link->owner == waker || (tid && link->owner->thread->tid != tid))
			continue;
		offer_to(link->owner, waker,
			 has_rival_waiters(link) ? flags | OFFER_IS_GUESS | OFFER_OVERRIDES
						 : flags);
	}
}

void queues_block(struct wait_queues *queues, struct caller_state *waiter, uint64_t time)
{
	waiter->blocked_at = time;
	if (!waiter->awaits.owner || waiter->awaits.awaited.kind == AWAITS_FUTEX)
		return;
	/* A thread can be woken on its way off the processor, but not long before. */
	if (waiter->waker.thread && waiter->waker_end >= time - min_u64(time, TOO_CLOSE_NS))
		return;

	waiter->waker = (struct wake_up){ 0 };
	const struct queue_link *first = first_in(&queues->offers, waiter->awaits.awaited);
	if (first && first->previous->owner != waiter)
		assign(waiter, first->previous->owner,
		       first->next != first || has_rival_waiters(&waiter->awaits), true);
}

/* Futexes, whose waiters are woken in the order in which they came. */

static uint64_t queued_at(const struct caller_state *waiter, uint64_t now)
{
	return min_u64(waiter->blocked_at, now);
}

/* NULL if all have their wakers. A waiter joins the kernel's queue at some point between the start
 * of its call and its switch. Where that leaves the order open, the first to return is taken. */
static struct caller_state *next_in_line(struct queue_link *waiters, uint64_t now)
{
	struct caller_state *first = NULL;

	for_each_link(link, waiters)
		if (!link->owner->waker.thread &&
		    (!first || queued_at(link->owner, now) < queued_at(first, now)))
			first = link->owner;
	struct caller_state *chosen = first;
	for_each_link(link, first ? waiters : NULL) {
		struct caller_state *rival = link->owner;
		uint64_t queued = queued_at(first, now);
		bool switch_is_seen = first->blocked_at != first->call.real_start;
		if (rival == first || rival->waker.thread ||
		    rival->call.real_start > queued + (switch_is_seen ? 0 : TOO_CLOSE_NS))
			continue;
		first->is_doubtful = rival->is_doubtful = true;
		if (switch_is_seen &&
		    system_call_real_end(&rival->call) < system_call_real_end(&chosen->call))
			chosen = rival;
	}
	return chosen;
}

/* The call that was taken to have woken @waiter has woken somebody else, or is about to. */
static void give_back(const struct wait_queues *queues, const struct caller_state *waiter)
{
	for_each_link(link, first_in(&queues->offers, waiter->awaits.awaited))
		link->owner->wakes_left += link->owner->thread == waiter->waker.thread;
}

void queues_wake_futex(struct wait_queues *queues, struct caller_state *waker, struct awaited futex,
		       uint32_t count)
{
	struct queue_link *waiters = first_in(&queues->waiters, futex);
	uint64_t now = waker->call.real_start;
	uint32_t asleep = 0;
	bool races = false;

	for_each_link(link, waiters) {
		struct caller_state *waiter = link->owner;
		asleep += !waiter->waker.thread;
		/* This call may overtake that one's waker. */
		if (waiter->waker.thread && waiter->waker_end > now) {
			waiter->waker.evidence = HIND_WAKER_GUESSED;
			races = true;
		}
	}
	for (; count && count < asleep; count--, asleep--) {
		struct caller_state *waiter = next_in_line(waiters, now);
		if (waiter)
			assign(waiter, waker, races, false);
	}
	for_each_link(link, waiters) {
		if (count && !link->owner->waker.thread) {
			assign(link->owner, waker, races, false);
			count--;
		}
	}
	for_each_link(link, waiters) {
		struct caller_state *waiter = link->owner;
		if (count && waiter->waker.thread != waker->thread &&
		    (waiter->waker_is_weak || waiter->waker_end > now)) {
			give_back(queues, waiter);
			assign(waiter, waker, true, false);
			count--;
		}
	}
	waker->wakes_left = count;
	queues->failed |= !join_ring(&queues->offers, &waker->offers, waker, futex);
}

void queues_requeue(struct wait_queues *queues, struct awaited from, struct awaited to,
		    uint32_t count)
{
	for (; count && from.value != to.value; count--) {
		struct caller_state *waiter =
			next_in_line(first_in(&queues->waiters, from), END_OF_TIME - TOO_CLOSE_NS);
		if (waiter)
			queues_await(queues, waiter, to);
		else
			break;
	}
}

/* @waiter was woken out of turn, so its waker has been given to one who is still asleep. */
static void take_waker_from_another(struct caller_state *waiter)
{
	struct caller_state *sleeper = NULL;

	for_each_link(link, &waiter->awaits) {
		struct caller_state *other = link->owner;
		if (other->waker.thread && other->waker_end >= waiter->call.real_start &&
		    (!sleeper ||
		     system_call_real_end(&other->call) > system_call_real_end(&sleeper->call)))
			sleeper = other;
	}
	if (!sleeper)
		return;
	waiter->waker = sleeper->waker;
	waiter->waker.evidence = HIND_WAKER_GUESSED;
	waiter->waker_end = sleeper->waker_end;
	sleeper->waker = (struct wake_up){ 0 };
	sleeper->is_doubtful = true;
}

struct wake_up queues_unblock(struct wait_queues *queues, struct caller_state *waiter,
			      uint64_t time)
{
	uint8_t kind = waiter->awaits.awaited.kind;
	if (kind == AWAITS_FUTEX && !waiter->waker.thread)
		take_waker_from_another(waiter);

	struct wake_up waker = waiter->waker;
	if ((kind == AWAITS_UNKNOWN || kind == AWAITS_FILE_LOCK) &&
	    waiter->waker_end < time - min_u64(time, NEAR_NS))
		waker = (struct wake_up){ 0 };
	/* A call that was under way before did its part at some later point. */
	if (waker.thread && waker.real_time < waiter->blocked_at) {
		uint64_t later = max_u64(min_u64(waiter->waker_end, time), waiter->blocked_at);
		waker.time += later - waker.real_time;
		waker.real_time = later;
	}
	/* A futex wakes a waiter once. */
	if (kind == AWAITS_FUTEX && waker.thread)
		leave_ring(&queues->waiters, &waiter->awaits);
	waiter->waker = (struct wake_up){ 0 };
	waiter->blocked_at = NOT_BLOCKED;
	return waker;
}
