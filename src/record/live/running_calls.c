#include "record/live/running_calls.h"

#include "base/table.h"

LIST_HEAD(bucket, running_call);

struct running_calls {
	TAILQ_HEAD(, running_call) open; /* oldest first */
	struct bucket spare, buckets[MOST_OPEN_CALLS];
	size_t used; /* of the pool, which takes no memory until then */
	struct running_call pool[MOST_OPEN_CALLS];
};

struct running_calls *running_calls_create(void)
{
	struct running_calls *calls = calloc(1, sizeof(*calls));
	if (calls)
		TAILQ_INIT(&calls->open);
	return calls;
}

static struct bucket *bucket_of(struct running_calls *calls, struct call_key key)
{
	return &calls->buckets[hash_pair(key.frame + key.pid, key.return_address) %
			       MOST_OPEN_CALLS];
}

struct running_call *running_calls_find(struct running_calls *calls, struct call_key key)
{
	struct running_call *call = LIST_FIRST(bucket_of(calls, key));
	while (call && (call->key.pid != key.pid || call->key.frame != key.frame ||
			call->key.return_address != key.return_address))
		call = LIST_NEXT(call, in_bucket);
	return call;
}

void running_calls_add(struct running_calls *calls, struct call_key key, uint64_t start_ns)
{
	if (LIST_EMPTY(&calls->spare) && calls->used == MOST_OPEN_CALLS)
		running_calls_remove(calls, TAILQ_FIRST(&calls->open));
	struct running_call *call = LIST_FIRST(&calls->spare);
	if (call)
		LIST_REMOVE(call, in_bucket);
	else
		call = &calls->pool[calls->used++];
	*call = (struct running_call){ .key = key, .start_ns = start_ns };
	LIST_INSERT_HEAD(bucket_of(calls, key), call, in_bucket);
	TAILQ_INSERT_TAIL(&calls->open, call, by_age);
}

void running_calls_remove(struct running_calls *calls, struct running_call *call)
{
	TAILQ_REMOVE(&calls->open, call, by_age);
	LIST_REMOVE(call, in_bucket);
	LIST_INSERT_HEAD(&calls->spare, call, in_bucket);
}

void running_calls_clear(struct running_calls *calls)
{
	while (!TAILQ_EMPTY(&calls->open))
		running_calls_remove(calls, TAILQ_FIRST(&calls->open));
}
