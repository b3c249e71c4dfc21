/* Calls arrive children first, but where a child begins at the same time as its parent, Perfetto
 * must be given the parent first. This holds back the beginning of each first child until its
 * parent has come, so memory follows the depth of the stack. */
#ifndef EXPORT_PERFETTO_ORDER_H
#define EXPORT_PERFETTO_ORDER_H

#include "base/text.h"
#include "base/vec.h"

struct slice {
	uint64_t id, parent_id; /* as in struct call */
	uint64_t start, end;
	uint64_t name_id;
};

struct held_edge {
	uint64_t name_id; /* 0 for an end */
	uint32_t next;
};

/* Edges that have one time, in their right order. */
struct held_edges {
	uint64_t id, parent_id; /* of the first child */
	uint64_t time;
	uint32_t first, last, count;
};

/* One track's. The caller sets `track_id`, and leaves the rest zero. */
struct slice_order {
	uint64_t track_id;
	VEC(struct held_edges) held; /* for each unfinished call that has had a child */
	VEC(struct held_edge) edges; /* in lists, which are linked by one more than an index */
	uint32_t spare;		     /* the list of unused edges */
};

/* Sets `failed` in @out when out of memory. */
void slice_order_add(struct slice_order *order, const struct slice *slice, struct text *out);
/* Writes what is still held. */
void slice_order_finish(struct slice_order *order, struct text *out);
void slice_order_free(struct slice_order *order);

#endif
