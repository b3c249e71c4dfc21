#include "script/calls/order.h"

int call_order_take(void *context, const struct held_call *call, struct hind_error *err)
{
	struct call_order *order = context;
	if (!vec_extend_to(&order->tracks, call->track + 1ULL))
		return fail_memory(err);

	struct ordered_track *track = &order->tracks.items[call->track];
	if (!vec_push(&track->coming, *call) ||
	    (!track->is_busy && !vec_push(&order->busy, call->track)))
		return fail_memory(err);
	track->is_busy = true;
	return 0;
}

struct turn {
	const struct held_call *call; /* NULL if none is due */
	bool at_end;
	uint64_t time, id;
};

/* Within a thread, ids give the order, since many calls can have one time. */
static ALWAYS_INLINE struct turn next_turn(const struct ordered_track *track,
					   const struct batch_end *end)
{
	const struct held_call *top = track->open.count ? vec_last(&track->open) : NULL;
	const struct held_call *next =
		track->next < track->coming.count ? &track->coming.items[track->next] : NULL;
	struct turn turn = { 0 };

	if (top && top->gaps == track->gaps &&
	    (next ? held_is_gap(next) || next->id > top->last_id : top->last_id <= end->last_id))
		turn = (struct turn){
			.call = top, .at_end = true, .time = top->end_time, .id = top->last_id
		};
	else if (next)
		turn = (struct turn){ .call = next,
				      .at_end = held_is_gap(next),
				      .time = held_is_gap(next) ? next->end_time : next->start_time,
				      .id = next->id };
	return turn.time <= end->time ? turn : (struct turn){ 0 };
}

static int take_turn(struct call_order *order, struct ordered_track *track, const struct turn *turn,
		     struct hind_error *err)
{
	TRY(order->visit(order->context, turn->call, turn->at_end, err));
	if (held_is_gap(turn->call)) {
		track->next++;
		track->gaps++;
	} else if (turn->at_end) {
		track->open.count--;
	} else {
		track->next++;
		if (order->visits_ends && !vec_push(&track->open, *turn->call))
			return fail_memory(err);
	}
	return 0;
}

static void drop_what_is_done(struct call_order *order)
{
	size_t kept = 0;

	vec_for_each(number, &order->busy) {
		struct ordered_track *track = &order->tracks.items[*number];
		held_calls *coming = &track->coming;
		size_t left = coming->count - track->next;

		if (!left) {
			vec_free(coming);
			track->next = 0;
		} else if (left <= track->next) {
			memcpy(coming->items, coming->items + track->next,
			       left * sizeof(*coming->items));
			coming->count = left;
			track->next = 0;
		}
		track->is_busy = left || track->open.count;
		if (track->is_busy)
			order->busy.items[kept++] = *number;
		else
			vec_free(&track->open);
	}
	order->busy.count = kept;
}

int call_order_end_batch(void *context, const struct batch_end *end, struct hind_error *err)
{
	struct call_order *order = context;
	min_heap *due = &order->due;

	if (!vec_reserve(due, order->busy.count))
		return fail_memory(err);
	vec_for_each(number, &order->busy) {
		struct turn turn = next_turn(&order->tracks.items[*number], end);
		if (turn.call)
			heap_add(due, (struct heap_entry){ .key = turn.time,
							   .subkey = turn.id,
							   .number = *number });
	}

	while (due->count) {
		struct heap_entry least = heap_take(due);
		struct ordered_track *track = &order->tracks.items[least.number];

		for (struct turn turn; (turn = next_turn(track, end)).call;) {
			least.key = turn.time;
			least.subkey = turn.id;
			if (due->count && heap_is_less(due->items, &least)) {
				heap_add(due, least);
				break;
			}
			TRY(take_turn(order, track, &turn, err));
		}
	}
	drop_what_is_done(order);
	return 0;
}

void call_order_free(struct call_order *order)
{
	vec_for_each(track, &order->tracks) {
		vec_free(&track->coming);
		vec_free(&track->open);
	}
	vec_free(&order->tracks);
	vec_free(&order->busy);
	vec_free(&order->due);
}
