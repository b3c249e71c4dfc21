#include "system/timeline.h"

void timeline_free(struct timeline *timeline)
{
	vec_free(&timeline->changes);
}

bool timeline_add(struct timeline *timeline, struct moment moment, const void *value)
{
	if (timeline->changes.count)
		moment.time = max_u64(moment.time, vec_last(&timeline->changes)->moment.time);
	return vec_push(&timeline->changes, (struct change){ .moment = moment, .value = value });
}

const void *timeline_latest(const struct timeline *timeline)
{
	return timeline->changes.count ? vec_last(&timeline->changes)->value : NULL;
}

/* The last change that is past @limit on neither scale, or else the first. */
static size_t last_within(const struct timeline *timeline, struct moment limit)
{
	size_t low = 0, high = timeline->changes.count;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		const struct moment *moment = &timeline->changes.items[middle].moment;
		if (moment->time <= limit.time && moment->sequence <= limit.sequence)
			low = middle;
		else
			high = middle;
	}
	return low;
}

size_t timeline_index(const struct timeline *timeline, uint64_t time)
{
	return last_within(timeline, (struct moment){ .time = time, .sequence = UINT64_MAX });
}

const void *timeline_at_time(const struct timeline *timeline, uint64_t time, uint64_t *until)
{
	if (!timeline->changes.count)
		return NULL;
	size_t at = timeline_index(timeline, time);
	if (at + 1 < timeline->changes.count)
		*until = min_u64(*until, timeline->changes.items[at + 1].moment.time);
	return timeline->changes.items[at].value;
}

const void *timeline_at_record(const struct timeline *timeline, uint64_t sequence)
{
	if (!timeline->changes.count)
		return NULL;
	size_t at =
		last_within(timeline, (struct moment){ .time = UINT64_MAX, .sequence = sequence });
	return timeline->changes.items[at].value;
}
