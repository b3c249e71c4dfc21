/* When threads were blocked or pre-empted, and who woke them.
 *
 * The times come from context switches, from samples of sched_switch, or from the system calls that
 * a software recorder has noted. The wakers come from samples of sched_waking, or are inferred from
 * those calls. None of that needs the trace to be decoded, so it is quick.
 *
 * For a timeline:
 *
 *	AUTO(longest_waits_free) struct longest_waits kept = { .most = 100000 };
 *	TRY(longest_waits_find(recording, filter, progress, err, &kept));
 *	vec_for_each(wait, &kept.waits)
 *		draw(wait->thread, wait->start, wait->end, wait_reason_name(wait->reason));
 *
 * In waits/, places.h adds them up by stack, causes.h says what a waker was doing, and
 * call_waits.h finds those within calls. */
#ifndef PROFILE_WAITS_H
#define PROFILE_WAITS_H

#include "samples/chains/chains.h"

struct wait_stacks;

/* A stack is a node of the tree in waits/stacks.h. */
enum { NO_STACK = 0 };

struct wake_up {
	const struct thread *thread; /* NULL if no thread is known to have done it */
	uint64_t time;		     /* on that thread's clock; 0 if it is not known */
	uint64_t real_time;
	uint32_t stack;
	uint8_t evidence; /* enum hind_waker_evidence. Say so wherever a guess is shown */
};

/* A thread's waits do not overlap. One that was blocked includes the time from its wake-up until
 * the thread got a processor.
 *
 * Each emulated thread has a clock of its own, so a waker's `time` may then lie outside the wait.
 * The real times are on one clock for all. In any other recording they equal the others. */
struct wait {
	const struct thread *thread;
	uint64_t start, end;
	uint64_t real_start;
	const char *system_call; /* its name, which is never freed; or NULL */
	uint64_t address;	 /* of a futex, or 0 */
	int32_t cpu;		 /* that it left, or -1 */
	uint32_t stack;
	uint8_t reason; /* enum hind_wait_reason */
	uint8_t flags;	/* enum hind_wait_flag */
	struct wake_up waker;
};

static inline uint64_t wait_length(const struct wait *wait)
{
	return wait->end - wait->start;
}

static inline bool wait_is_blocked(const struct wait *wait)
{
	return wait->reason != HIND_WAIT_PREEMPTED;
}

/* As in "futex" and "pre-empted". */
const char *wait_reason_name(enum hind_wait_reason reason);
/* Whether its thread and CPU pass, and any part of its time. @filter may be NULL. */
bool wait_passes(const struct recording *recording, const struct filter *filter,
		 const struct wait *wait);
/* How much of it lies in the filter's times. */
uint64_t wait_length_within(const struct filter *filter, const struct wait *wait);

/* What a recording has to go by. */
struct wait_sources {
	bool has_switches;	   /* records or samples; else no pre-emption shows */
	bool has_wakings;	   /* samples of sched_waking or sched_wakeup */
	bool has_system_calls;	   /* noted by a software recorder */
	bool has_own_clocks;	   /* for each thread */
	uint64_t open_preemptions; /* left out so far, since their ends were not recorded */
};

static inline bool wait_sources_tell(const struct wait_sources *sources)
{
	return sources->has_switches || sources->has_system_calls;
}

/* All zero is the default. */
struct wait_options {
	struct progress progress;
	struct chain_options chains;
	struct wait_stacks *stacks; /* NULL leaves out stacks, and the guesses that need them */
};

/* Gives every wait, in the order in which they were seen to end. Its memory follows the number of
 * threads and of open descriptors. */
struct wait_finder;

/* A recording that tells of no waits is no failure. */
int wait_finder_open(const struct recording *recording, const struct wait_options *options,
		     struct hind_error *err, struct wait_finder **out);
/* Accepts NULL. */
void wait_finder_close(struct wait_finder *finder);
const struct wait_sources *wait_finder_sources(const struct wait_finder *finder);
/* 1 and the next wait, 0 at the end, or a failure. */
int wait_finder_next(struct wait_finder *finder, struct hind_error *err, struct wait *out);

static inline void wait_finder_close_at_scope_end(struct wait_finder **finder)
{
	wait_finder_close(*finder);
}

#define AUTO_WAIT_FINDER AUTO(wait_finder_close_at_scope_end)

/* The longest of any number of waits. The caller sets the first two, and leaves the rest zero. */
struct longest_waits {
	size_t most;
	uint64_t shortest; /* that is of interest */
	VEC(struct wait) waits;
	uint64_t offered; /* how many were at least that long */
	uint64_t too_short;
	struct wait_sources sources;
};

int longest_waits_offer(struct longest_waits *longest, const struct wait *wait,
			struct hind_error *err);
/* Leaves at most `most`, by thread and then in order of time. */
void longest_waits_finish(struct longest_waits *longest);
/* Both, for all that pass @filter, which may be NULL. They have no stacks. Sets `sources`. */
int longest_waits_find(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct hind_error *err, struct longest_waits *out);
void longest_waits_free(struct longest_waits *longest);

#endif
