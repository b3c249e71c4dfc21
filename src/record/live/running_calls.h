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

struct open_call {
	struct call_key key;
	uint64_t start_ns;
	bool loops; /* it may be about to jump to its entry */
	LIST_ENTRY(open_call) in_bucket;
	TAILQ_ENTRY(open_call) by_age;
};

struct open_calls;

/* NULL when out of memory. Release it with free(). */
struct open_calls *open_calls_create(void);

/* The newest with @key, or NULL. */
struct open_call *open_calls_find(struct open_calls *calls, struct call_key key);
/* Past MOST_OPEN_CALLS, the oldest is forgotten. */
void open_calls_add(struct open_calls *calls, struct call_key key, uint64_t start_ns);
void open_calls_remove(struct open_calls *calls, struct open_call *call);
void open_calls_clear(struct open_calls *calls);

#endif
