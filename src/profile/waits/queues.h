/* Matches the threads that wait for something with the system calls that bring it about. Calls
 * come in the order in which they began, each with its result and its end already known. All times
 * are real ones. */
#ifndef PROFILE_WAITS_QUEUES_H
#define PROFILE_WAITS_QUEUES_H

#include "base/table.h"
#include "flow/system_call.h"
#include "profile/waits.h"

enum awaited_kind {
	AWAITS_NOTHING,
	AWAITS_FUTEX, /* an address; of one process, unless it is shared */
	AWAITS_DATA,  /* these three are of a channel */
	AWAITS_ROOM,
	AWAITS_CLOSE,
	AWAITS_THREAD_END,
	AWAITS_PROCESS_END,
	AWAITS_EXEC,
	AWAITS_SIGNAL,	/* to a process */
	AWAITS_UNKNOWN, /* a descriptor that was not seen to be made */
	AWAITS_FILE_LOCK,
};

struct awaited {
	uint8_t kind; /* enum awaited_kind */
	int32_t pid;  /* or 0 */
	uint64_t value;
};

/* A place in the ring of those who await, or who offer, one thing. */
struct queue_link {
	struct caller_state *owner; /* NULL if it is in none */
	struct queue_link *next, *previous;
	struct awaited awaited;
};

#define NOT_BLOCKED UINT64_MAX

/* A thread in a system call. */
struct caller_state {
	const struct thread *thread;
	struct system_call call;
	uint32_t stack;
	struct queue_link awaits, offers;
	uint32_t wakes_left; /* of the waiters that its futex call is known to have woken */

	uint64_t blocked_at;
	bool is_doubtful; /* any waker of it is a guess */
	struct wake_up waker;
	uint64_t waker_end; /* of that one's call */
	bool waker_is_weak; /* any other will take its place */
};

/* All zero has none. */
struct wait_queues {
	struct table waiters, offers; /* the first link of each ring */
	bool failed;		      /* for good, once an allocation has failed */
};

void wait_queues_free(struct wait_queues *queues);

/* In place of what it has awaited so far. */
void queues_await(struct wait_queues *queues, struct caller_state *waiter, struct awaited awaited);
/* The first link of those who do, or NULL. */
struct queue_link *queues_first_waiter(const struct wait_queues *queues, struct awaited awaited);
/* Its call has ended. */
void queues_leave(struct wait_queues *queues, struct caller_state *caller);

enum offer_flag {
	OFFER_LASTS = 1 << 0, /* also to those who block before its call ends; only one can */
	OFFER_IS_GUESS = 1 << 1,
	OFFER_IS_WEAK = 1 << 2,
	OFFER_OVERRIDES = 1 << 3, /* the last such call wakes, and not the first */
};

/* To all who await it, or only to thread @tid if that is not 0. */
void queues_offer(struct wait_queues *queues, struct caller_state *waker, struct awaited awaited,
		  unsigned flags, int32_t tid);
/* The kernel has said that the call woke @count waiters. */
void queues_wake_futex(struct wait_queues *queues, struct caller_state *waker, struct awaited futex,
		       uint32_t count);
/* Moves up to @count of those that are left. */
void queues_requeue(struct wait_queues *queues, struct awaited from, struct awaited to,
		    uint32_t count);

void queues_block(struct wait_queues *queues, struct caller_state *waiter, uint64_t time);
/* Gives its waker, which may be all zero. It may block again in the same call. */
struct wake_up queues_unblock(struct wait_queues *queues, struct caller_state *waiter,
			      uint64_t time);

#endif
