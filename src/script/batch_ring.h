/* Prints on all cores: one thread fills batches, any worker turns a batch into text, and the texts
 * are written in order. */
#ifndef SCRIPT_BATCH_RING_H
#define SCRIPT_BATCH_RING_H

#include "base/output.h"
#include "base/thread_pool.h"
#include "script/text_cache.h"

enum { MOST_BATCHES = 64 };

/* Each kind of batch embeds this at the start of its own structure, which starts as all zero. */
struct batch {
	struct task task;
	/* How much is in it, and how much should be, in any unit that its text grows with. */
	uint64_t weight, wanted_weight;
	struct text lines;
	size_t wanted_size; /* of `lines` */

	/* The rest is the ring's own. */
	const struct batch_ring *ring;
	int status;
	struct hind_error err;
};

/* Whether it has given so much more text than expected that the rest should wait. */
static inline bool batch_overflows(const struct batch *batch)
{
	return batch->lines.size > 2 * batch->wanted_size;
}

struct batch_kind {
	size_t size;
	uint64_t first_weight, most_weight;

	/* Fills an empty batch. 1 if there is more, 0 at the end, or a failure. */
	int (*fill)(void *context, struct batch *batch, struct hind_error *err);
	/* The only one that runs on any worker. Appends to `lines`. May give 1 if the batch
	 * overflows, and is then called again once those lines are written. */
	int (*format)(void *context, struct batch *batch, unsigned worker, struct hind_error *err);
	/* Makes a batch that has been written an empty one. */
	void (*empty)(struct batch *batch);
	void (*free)(struct batch *batch);
};

struct batch_ring {
	const struct batch_kind *kind;
	void *context;
	struct thread_pool *pool;
	unsigned workers;	  /* of the pool. With one, batches are formatted in order */
	struct text_cache *texts; /* that the workers use, to be cleared when full; may be NULL */
	struct output *output;
};

/* Leaves no task in the pool, even if it fails. */
int batch_ring_write(const struct batch_ring *ring, struct hind_error *err);

#endif
