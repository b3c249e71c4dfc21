/* Queues of trace that wait for their turn, earliest first. Which of two equal times comes first
 * depends on how a heap moves its entries. This is the bottom-up kind, which gives perf's order. */
#ifndef DECODE_QUEUE_HEAP_H
#define DECODE_QUEUE_HEAP_H

#include "base/core.h"

struct queue_turn {
	uint64_t time;
	void *queue;
};

struct turns {
	struct queue_turn *heap; /* the caller gives it room for every queue */
	size_t count;
};

static inline void turns_sift_up(struct queue_turn *heap, size_t hole, struct queue_turn turn)
{
	for (; hole && heap[(hole - 1) / 2].time > turn.time; hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = turn;
}

static inline void turns_add(struct turns *turns, uint64_t time, void *queue)
{
	turns_sift_up(turns->heap, turns->count++,
		      (struct queue_turn){ .time = time, .queue = queue });
}

/* Takes the earliest queue if it is before *@limit, and lowers that to where its turn ends: it
 * keeps its turn through times that equal the next queue's. Else gives NULL. */
static inline void *turns_take(struct turns *turns, uint64_t *limit)
{
	struct queue_turn *heap = turns->heap;
	if (!turns->count || heap[0].time >= *limit)
		return NULL;

	void *earliest = heap[0].queue;
	size_t hole = 0, count = turns->count--;
	for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
		child += child + 1 < count && heap[child + 1].time <= heap[child].time;
		heap[hole] = heap[child];
	}
	if (hole < turns->count)
		turns_sift_up(heap, hole, heap[turns->count]);
	if (turns->count && heap[0].time < *limit)
		*limit = heap[0].time + 1;
	return earliest;
}

#endif
