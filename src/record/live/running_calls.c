#include "record/live/running_calls.h"

#include "base/table.h"

LIST_HEAD(bucket, open_call);

struct open_calls {
	TAILQ_HEAD(, open_call) open; /* oldest first */
	struct bucket spare, buckets[MOST_OPEN_CALLS];
	size_t used; /* of the pool, which takes no memory until then */
	struct open_call pool[MOST_OPEN_CALLS];
};

struct open_calls *open_calls_create(void)
{
	struct open_calls *calls = calloc(1, sizeof(*calls));
	if (calls)
		TAILQ_INIT(&calls->open);
	return calls;
}

static struct bucket *bucket_of(struct open_calls *calls, struct call_key key)
{
	return &calls->buckets[hash_pair(key.frame + key.pid, key.return_address) %
			       MOST_OPEN_CALLS];
}

struct open_call *open_calls_find(struct open_calls *calls, struct call_key key)
{
	struct open_call *call = LIST_FIRST(bucket_of(calls, key));
	while (call && (call->key.pid != key.pid || call->key.frame != key.frame ||
			call->key.return_address != key.return_address))
		call = LIST_NEXT(call, in_bucket);
	return call;
}

void open_calls_add(struct open_calls *calls, struct call_key key, uint64_t start_ns)
{
	if (LIST_EMPTY(&calls->spare) && calls->used == MOST_OPEN_CALLS)
		open_calls_remove(calls, TAILQ_FIRST(&calls->open));
	struct open_call *call = LIST_FIRST(&calls->spare);
	if (call)
		LIST_REMOVE(call, in_bucket);
	else
		call = &calls->pool[calls->used++];
	*call = (struct open_call){ .key = key, .start_ns = start_ns };
	LIST_INSERT_HEAD(bucket_of(calls, key), call, in_bucket);
	TAILQ_INSERT_TAIL(&calls->open, call, by_age);
}

void open_calls_remove(struct open_calls *calls, struct open_call *call)
{
	TAILQ_REMOVE(&calls->open, call, by_age);
	LIST_REMOVE(call, in_bucket);
	LIST_INSERT_HEAD(&calls->spare, call, in_bucket);
}

void open_calls_clear(struct open_calls *calls)
{
	while (!TAILQ_EMPTY(&calls->open))
		open_calls_remove(calls, TAILQ_FIRST(&calls->open));
}
