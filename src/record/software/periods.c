#include "record/software/periods.h"

#include "base/search.h"

bool periods_extend(period_list *list, struct period period)
{
	for (; list->count && vec_last(list)->until >= period.from; list->count--) {
		period.from = min_u64(period.from, vec_last(list)->from);
		period.until = max_u64(period.until, vec_last(list)->until);
		period.last_serial = max_u64(period.last_serial, vec_last(list)->last_serial);
	}
	return vec_push(list, period);
}

static int by_start(const void *left, const void *right)
{
	const struct period *a = left, *b = right;
	return compare_u64(a->from, b->from);
}

void periods_join(period_list *list)
{
	vec_sort(list, by_start);
	size_t count = 0;
	vec_for_each(period, list) {
		struct period *last = count ? &list->items[count - 1] : NULL;
		struct period next = *period;
		if (last) {
			next.until = max_u64(next.until, last->until);
			next.last_serial = max_u64(next.last_serial, last->last_serial);
		}
		bool overlaps = last && next.from <= last->until;
		if (overlaps &&
		    (next.from == last->from || next.last_serial == last->last_serial)) {
			last->until = next.until;
			last->last_serial = next.last_serial;
			continue;
		}
		/* What came later is not needed for the earlier part, which may be a long sleep. */
		if (overlaps)
			last->until = next.from - 1;
		list->items[count++] = next;
	}
	list->count = count;
}

static size_t count_ending_before(const period_list *list, uint64_t time)
{
	return PARTITION_POINT(at, list->count, list->items[at].until < time);
}

void periods_drop_before(period_list *list, uint64_t time)
{
	size_t dropped = count_ending_before(list, time);
	list->count -= dropped;
	if (!list->count)
		return;
	memmove(list->items, list->items + dropped, list->count * sizeof(*list->items));
	list->items[0].from = max_u64(list->items[0].from, time);
}

bool periods_meet(const period_list *list, struct period period)
{
	size_t index = count_ending_before(list, period.from);
	return index < list->count && list->items[index].from <= period.until;
}

uint64_t periods_last_serial(const period_list *list, uint64_t time)
{
	size_t count = count_ending_before(list, time);
	count += count < list->count && list->items[count].from <= time;
	return count ? list->items[count - 1].last_serial : 0;
}
