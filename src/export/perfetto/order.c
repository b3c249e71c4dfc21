#include "export/perfetto/order.h"

#include "export/perfetto/packets.h"

/* While the clock stands still, any number of calls can share one time. Past this many edges, those
 * that have no length appear just before their parent, and not inside it. */
enum { MOST_HELD = 1 << 16 };

static void join(struct slice_order *order, struct held_edges *list, const struct held_edges *more)
{
	if (!more->count)
		return;
	*(list->count ? &order->edges.items[list->last - 1].next : &list->first) = more->first;
	list->last = more->last;
	list->count += more->count;
}

/* There is room for it. */
static void hold(struct slice_order *order, struct held_edges *list, uint64_t name_id)
{
	uint32_t link = order->spare ? order->spare : ++order->edges.count;

	if (order->spare)
		order->spare = order->edges.items[link - 1].next;
	order->edges.items[link - 1] = (struct held_edge){ .name_id = name_id };
	join(order, list, &(struct held_edges){ .first = link, .last = link, .count = 1 });
}

static void release(struct slice_order *order, struct held_edges *list, struct text *out)
{
	for (; list->count; list->count--) {
		uint32_t link = list->first;
		struct held_edge *edge = &order->edges.items[link - 1];
		perfetto_add_edge(out, order->track_id, list->time, edge->name_id);
		list->first = edge->next;
		edge->next = order->spare;
		order->spare = link;
	}
}

/* Takes what was held for the children of @list's call. */
static void adopt_children(struct slice_order *order, struct held_edges *list, struct text *out)
{
	size_t first = order->held.count;

	while (first && order->held.items[first - 1].id > list->id)
		first--;
	for (size_t i = first; i < order->held.count; i++) {
		if (order->held.items[i].time == list->time)
			join(order, list, &order->held.items[i]);
		else
			release(order, &order->held.items[i], out);
	}
	order->held.count = first;
}

void slice_order_add(struct slice_order *order, const struct slice *slice, struct text *out)
{
	struct held_edges list = { .id = slice->id,
				   .parent_id = slice->parent_id,
				   .time = slice->start };

	if (!vec_reserve(&order->edges, 2) || !vec_reserve(&order->held, 1)) {
		out->failed = true;
		return;
	}
	hold(order, &list, slice->name_id);
	adopt_children(order, &list, out);
	if (slice->end == slice->start)
		hold(order, &list, 0);
	else
		perfetto_add_edge(out, order->track_id, slice->end, 0);

	if (!order->held.count || vec_last(&order->held)->parent_id != slice->parent_id) {
		order->held.items[order->held.count++] = list;
		return;
	}
	struct held_edges *elder = vec_last(&order->held);
	if (elder->time != list.time) {
		release(order, &list, out);
	} else {
		if (elder->count > MOST_HELD)
			release(order, elder, out);
		join(order, elder, &list);
	}
}

void slice_order_finish(struct slice_order *order, struct text *out)
{
	vec_for_each(list, &order->held)
		release(order, list, out);
}

void slice_order_free(struct slice_order *order)
{
	vec_free(&order->held);
	vec_free(&order->edges);
}
