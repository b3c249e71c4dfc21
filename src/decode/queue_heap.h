/* Queues of trace that wait to be read, earliest first, as in perf's auxtrace_heap. */
#ifndef DECODE_QUEUE_HEAP_H
#define DECODE_QUEUE_HEAP_H

#include "base/heap.h"

static inline void queue_heap_add(min_heap *heap, uint64_t time, void *queue)
{
	heap_add(heap, (struct heap_entry){ .key = time, .pointer = queue });
}

/* Takes the earliest queue if it is before *@limit, and lowers that to where the next one is due:
 * a queue goes on through times that equal the next one's. Else gives NULL. */
static inline void *queue_heap_take(min_heap *heap, uint64_t *limit)
{
	if (!heap->count || heap->items[0].key >= *limit)
		return NULL;

	void *earliest = heap_take(heap).pointer;
	if (heap->count && heap->items[0].key < *limit)
		*limit = heap->items[0].key + 1;
	return earliest;
}

#endif
