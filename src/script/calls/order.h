/* Puts the starts and ends of calls, and the gaps, of all threads in order of time. */
#ifndef SCRIPT_CALLS_ORDER_H
#define SCRIPT_CALLS_ORDER_H

#include "base/heap.h"
#include "script/calls/entries.h"

struct ordered_track {
	held_calls coming; /* from `next` on */
	size_t next;
	held_calls open; /* outermost first */
	uint32_t gaps;	 /* that have had their turn */
	bool is_busy;
};

/* The caller sets the first three, and leaves the rest zero. */
struct call_order {
	/* A gap has its turn once, at its end: only then is it known. */
	int (*visit)(void *context, const struct held_call *call, bool at_end,
		     struct hind_error *err);
	void *context;
	bool visits_ends; /* of calls */

	VEC(struct ordered_track) tracks;
	VEC(uint32_t) busy; /* the tracks that hold anything */
	min_heap due;
};

/* These two are for struct call_entries. @context is a struct call_order. */
int call_order_take(void *context, const struct held_call *call, struct hind_error *err);
int call_order_end_batch(void *context, const struct batch_end *end, struct hind_error *err);
void call_order_free(struct call_order *order);

#endif
