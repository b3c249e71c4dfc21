#include "profile/waits.h"

#include "recording/thread_filter.h"

const char *wait_reason_name(enum hind_wait_reason reason)
{
	static const char *const names[] = {
		[HIND_WAIT_PREEMPTED] = "pre-empted",  [HIND_WAIT_OTHER] = "other",
		[HIND_WAIT_FUTEX] = "futex",	       [HIND_WAIT_JOIN] = "join",
		[HIND_WAIT_CHILD] = "child",	       [HIND_WAIT_PIPE] = "pipe",
		[HIND_WAIT_SOCKET] = "socket",	       [HIND_WAIT_POLL] = "poll",
		[HIND_WAIT_SLEEP] = "sleep",	       [HIND_WAIT_SIGNAL] = "signal",
		[HIND_WAIT_FILE_LOCK] = "file lock",   [HIND_WAIT_IO] = "I/O",
		[HIND_WAIT_PAGE_FAULT] = "page fault",
	};
	return names[reason];
}

uint64_t wait_length_within(const struct filter *filter, const struct wait *wait)
{
	uint64_t length = 0;
	if (!filter || !filter->times.ranges.count)
		return wait_length(wait);

	vec_for_each(range, &filter->times.ranges) {
		uint64_t end = min_u64(range->last, wait->end);
		length += end - min_u64(end, max_u64(range->first, wait->start));
	}
	return length;
}

bool wait_passes(const struct recording *recording, const struct filter *filter,
		 const struct wait *wait)
{
	if (!filter)
		return true;

	bool is_in_time = !filter->times.ranges.count;
	vec_for_each(range, &filter->times.ranges)
		is_in_time |= range->first <= wait->end && range->last >= wait->start;
	return is_in_time && filter_accepts_cpu(filter, wait->cpu) &&
	       filter_accepts_thread_at(recording, filter, wait->thread, wait->start);
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	int order = compare_u64(a->thread->index, b->thread->index);
	order = order ? order : compare_u64(a->start, b->start);
	return order ? order : compare_u64(a->end, b->end);
}

static int by_falling_length(const void *left, const void *right)
{
	int order = compare_u64(wait_length(right), wait_length(left));
	return order ? order : by_thread_and_time(left, right);
}

static void drop_shortest(struct longest_waits *longest)
{
	if (longest->waits.count <= longest->most)
		return;
	vec_sort(&longest->waits, by_falling_length);
	longest->too_short = wait_length(&longest->waits.items[longest->most]);
	longest->waits.count = longest->most;
}

int longest_waits_offer(struct longest_waits *longest, const struct wait *wait,
			struct hind_error *err)
{
	if (wait_length(wait) < longest->shortest)
		return 0;
	longest->offered++;
	if (wait_length(wait) < longest->too_short)
		return 0;
	if (longest->waits.count / 2 >= longest->most)
		drop_shortest(longest);
	return vec_push(&longest->waits, *wait) ? 0 : fail_memory(err);
}

void longest_waits_finish(struct longest_waits *longest)
{
	drop_shortest(longest);
	vec_sort(&longest->waits, by_thread_and_time);
}

int longest_waits_find(const struct recording *recording, const struct filter *filter,
		       struct progress progress, struct hind_error *err, struct longest_waits *out)
{
	AUTO_WAIT_FINDER struct wait_finder *finder = NULL;
	struct wait wait;
	int status;

	TRY(wait_finder_open(recording, &(struct wait_options){ .progress = progress }, err,
			     &finder));
	while ((status = wait_finder_next(finder, err, &wait)) > 0)
		if (wait_passes(recording, filter, &wait))
			TRY(longest_waits_offer(out, &wait, err));
	longest_waits_finish(out);
	out->sources = *wait_finder_sources(finder);
	return status;
}

void longest_waits_free(struct longest_waits *longest)
{
	vec_free(&longest->waits);
	longest->offered = longest->too_short = 0;
}
