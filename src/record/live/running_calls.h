/* The calls that have begun and not returned, in bounded memory.
 *
 * A call is known by where its return address is, and not by its thread or its depth. So a return
 * finds its own entry through recursion, after a longjmp or an exception has abandoned others, and
 * in a coroutine that has moved to another thread. */
#ifndef RECORD_LIVE_RUNNING_CALLS_H
#define RECORD_LIVE_RUNNING_CALLS_H

#include <sys/queue.h>

#include "base/core.h"

enum { MOST_OPEN_CALLS = 1 << 16 };

struct call_key {
	int32_t pid;
	uint64_t frame; /* the stack pointer at its entry, or Go's goroutine */
	uint64_t return_address;
};

struct running_call {
	struct call_key key;
	uint64_t start_ns;
	bool loops; /* it may be about to jump to its entry */
	LIST_ENTRY(running_call) in_bucket;
	TAILQ_ENTRY(running_call) by_age;
};

struct running_calls;

/* NULL when out of memory. Release it with free(). */
struct running_calls *running_calls_create(void);

/* The newest with @key, or NULL. */
struct running_call *running_calls_find(struct running_calls *calls, struct call_key key);
/* Past MOST_OPEN_CALLS, the oldest is forgotten. */
void running_calls_add(struct running_calls *calls, struct call_key key, uint64_t start_ns);
void running_calls_remove(struct running_calls *calls, struct running_call *call);
void running_calls_clear(struct running_calls *calls);

#endif
